"""The work of each kind of job, as its record names it. It runs in a child and touches no database.

A task returns its outcome as JSON text, and the checksum of any artifact that it wrote to `draft`.
The server that forks the children imports this module once, so each of them starts warm.
"""

from pathlib import Path
from typing import Any, TypeVar

import orjson
from threadpoolctl import threadpool_limits

from engine import artifact, training
from engine.comparison import ComparisonOptions, Contest, compare
from engine.model import Model
from engine.options import TrainingOptions
from engine.parallel import CORES
from engine.parameters import parse
from engine.progress import Progress
from engine.revision import Revision
from engine.tables import Dataset
from engine.warmup import warm_up
from service.processes import tell

Stored = TypeVar("Stored")


def model(upload: Path, options: dict[str, Any], draft: Path) -> tuple[bytes, str | None]:
    trained = training.fit(_open(Dataset, upload), parse(TrainingOptions, options), Progress(tell))
    return orjson.dumps(trained.outcome), artifact.save(trained, draft)


def revision(upload: Path, options: dict[str, Any], draft: Path) -> tuple[bytes, str | None]:
    revised = _open(Revision, upload).finished()
    return orjson.dumps(revised.outcome), artifact.save(revised, draft)


def comparison(upload: Path, options: dict[str, Any], draft: Path) -> tuple[bytes, str | None]:
    contest = _open(Contest, upload)
    return orjson.dumps(compare(contest, parse(ComparisonOptions, options), Progress(tell))), None


def _open(kind: type[Stored], upload: Path) -> Stored:
    with upload.open("rb") as file:
        return artifact.read(kind, file, mapped=True)


threadpool_limits(max(1, CORES // 2), "blas")
warm_up()
artifact.prepare(Dataset, Revision, Contest, Model)
