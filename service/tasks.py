"""The work of each kind of job, as its record names it. It runs in a child and touches no database.

A task returns its outcome as JSON text, and the checksum of any artifact that it wrote to `draft`.
The server that forks the children imports this module once, so each of them starts warm.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import lightgbm  # noqa: F401 (so that no job waits for its import)
import orjson
from threadpoolctl import threadpool_limits

from engine import training
from engine._compute.threads import CORES
from engine.model import Model, TrainingOptions
from engine.model.stored import artifact
from engine.options import parse
from engine.reports.checks import with_warnings
from engine.training import Progress
from engine.training.comparison import ComparisonOptions, ComparisonRows, compare
from engine.updates import Revision
from engine.warmup import warm_up
from service.processes import tell


def model(upload: Path, options: dict[str, Any], draft: Path) -> tuple[bytes, str | None]:
    data = _open(upload)["data"]
    return _saved(training.fit(data, parse(TrainingOptions, options), Progress(tell)), draft)


def revision(upload: Path, options: dict[str, Any], draft: Path) -> tuple[bytes, str | None]:
    revised = Revision(**_open(upload)).finished()
    return _saved(replace(revised, options=parse(TrainingOptions, options)), draft)


def comparison(upload: Path, options: dict[str, Any], draft: Path) -> tuple[bytes, str | None]:
    rows = ComparisonRows(**_open(upload))
    return orjson.dumps(compare(rows, parse(ComparisonOptions, options), Progress(tell))), None


def _open(upload: Path) -> dict[str, Any]:
    with upload.open("rb") as file:
        return artifact.read(file, mapped=True)


def _saved(trained: Model, draft: Path) -> tuple[bytes, str]:
    trained = with_warnings(trained)
    return orjson.dumps(trained.outcome), artifact.save(trained, draft)


threadpool_limits(max(1, CORES // 2), "blas")
warm_up()
