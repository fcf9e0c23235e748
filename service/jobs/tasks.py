"""The work of each kind of job. It runs in a child process, and touches no database."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from engine import artifact, training
from engine.options import TrainingOptions
from engine.parameters import parse
from engine.progress import Progress
from engine.tables import Dataset
from service.processes import tell


class Product(NamedTuple):
    outcome: Any
    checksum: str | None  # of the artifact written to the draft's path, if the job makes one


def train_model(upload: Path, options: dict[str, Any], draft: Path) -> Product:
    data = artifact.read(Dataset, upload)
    model = training.fit(data, parse(TrainingOptions, options), Progress(tell))
    return Product(model.outcome, artifact.save(model, draft))


TASKS: dict[str, Callable[[Path, dict[str, Any], Path], Product]] = {"model": train_model}
