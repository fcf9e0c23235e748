"""The work of each kind of job, as its record names it. It runs in a child and touches no database.

A task returns its outcome as JSON text, and the checksum of any artifact that it wrote to `draft`.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson

from engine.model import Trained, TrainingOptions
from engine.options import parse
from engine.stored import artifact
from engine.training import Progress
from engine.training.comparison import ComparisonOptions, ComparisonRows, compare
from engine.updates import rebuilt
from engine.updates.deltas import rows_after
from service.processes import tell


def model(upload: Path, options: dict[str, Any], draft: Path) -> tuple[bytes, str | None]:
    data = _open(upload)["data"]
    return _saved(data.task.train(data, parse(TrainingOptions, options), Progress(tell)), draft)


def revision(upload: Path, options: dict[str, Any], draft: Path) -> tuple[bytes, str | None]:
    """Nothing queues this any longer, but a stored queue may hold one."""
    full = rebuilt(_open(upload)["model"])
    return _saved(replace(full, options=parse(TrainingOptions, options)), draft)


def delta(upload: Path, options: dict[str, Any], draft: Path) -> tuple[bytes, str | None]:
    """Its work was done when the request was checked. Its outcome is in its record already, or
    else in its upload."""
    parts = _open(upload)
    return orjson.dumps(parts.get("outcome", {})), artifact.write(draft, delta=parts["delta"])


def fold(upload: Path, _: dict[str, Any], draft: Path, base: Path) -> tuple[bytes, str | None]:
    version = _version(upload, base)
    return _saved(version.task.rebuilt(version), draft)


def relearn(upload: Path, _: dict[str, Any], draft: Path, base: Path) -> tuple[bytes, str | None]:
    changed = rows_after(_open(base)["model"], _open(upload)["delta"])
    rows = changed.rows_to_relearn()
    rows.task.validate(rows, changed.options)
    return _saved(rows.task.train(rows, changed.options, Progress(tell)), draft)


def challenge(upload: Path, _: dict[str, Any], draft: Path, base: Path) -> tuple[bytes, str | None]:
    version = _version(upload, base)
    return _saved(version.task.challenger(version, Progress(tell)), draft)


def comparison(upload: Path, options: dict[str, Any], draft: Path) -> tuple[bytes, str | None]:
    rows = ComparisonRows(**_open(upload))
    return orjson.dumps(compare(rows, parse(ComparisonOptions, options), Progress(tell))), None


def _open(upload: Path) -> dict[str, Any]:
    with upload.open("rb") as file:
        return artifact.read(file, mapped=True)


def _version(upload: Path, base: Path) -> Trained:
    full = _open(base)["model"]
    return full.task.revised(full, *rows_after(full, _open(upload)["delta"]))


def _saved(trained: Trained, draft: Path) -> tuple[bytes, str]:
    trained = trained.task.with_warnings(trained)
    return orjson.dumps(trained.outcome), artifact.save(trained, draft)
