"""The work of each kind of job, named after it. It runs in a child and touches no database.

A task returns its outcome as JSON text, and the checksum of any artifact that it wrote to `draft`.
The server that forks the children imports this module once, so each of them starts warm.
"""

from pathlib import Path
from typing import Any

import orjson
from threadpoolctl import threadpool_limits

from engine import artifact, training
from engine.comparison import ComparisonOptions, Contest, compare
from engine.options import TrainingOptions
from engine.parallel import CORES
from engine.parameters import parse
from engine.progress import Progress
from engine.tables import Dataset
from engine.warmup import warm_up
from service.processes import tell


def model(upload: Path, options: dict[str, Any], draft: Path) -> tuple[bytes, str | None]:
    with upload.open("rb") as file:
        data = artifact.read(Dataset, file)
    trained = training.fit(data, parse(TrainingOptions, options), Progress(tell))
    return orjson.dumps(trained.outcome), artifact.save(trained, draft)


def comparison(upload: Path, options: dict[str, Any], draft: Path) -> tuple[bytes, str | None]:
    with upload.open("rb") as file:
        contest = artifact.read(Contest, file)
    return orjson.dumps(compare(contest, parse(ComparisonOptions, options), Progress(tell))), None


threadpool_limits(max(1, CORES // 2), "blas")
warm_up()
