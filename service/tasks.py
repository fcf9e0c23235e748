"""The work of each kind of job, as its record names it. It runs in a child and touches no database.

A task returns its outcome as JSON text, and the checksum of any artifact that it wrote to `draft`.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson

from engine._compute.arrays import slices
from engine.inference import Answer, PredictOptions, predict_in_parts
from engine.model import Trained, TrainingOptions
from engine.notices import merged
from engine.options import Limits, parse
from engine.reports.checks import table_warnings
from engine.stored import artifact
from engine.tables import renumbered
from engine.training import Progress
from engine.training.comparison import ComparisonOptions, ComparisonRows, compare
from engine.updates import rebuilt
from engine.updates.deltas import rows_after
from service.parts import Answers, Part, write_entries
from service.processes import tell
from service.registry.log import entries_of

_UNLIMITED = Limits(max_answer_values=sys.maxsize)  # a part never holds its answer whole
_LOGGED_ROWS = 5000  # in one transaction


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
    rows, asked = ComparisonRows(**_open(upload)), parse(ComparisonOptions, options)
    warnings = [*rows.data.warnings, *table_warnings(rows.data, asked)]
    return orjson.dumps(vars(compare(rows, asked, Progress(tell))) | {"warnings": warnings}), None


def part(
    upload: Path, options: dict[str, Any], draft: Path, base: Path
) -> tuple[bytes, str | None]:
    given, answers = Part.of(_open(upload)), Answers()
    scorer, rows, model = given.scorer, given.rows, _open(base)["model"]
    if scorer.delta is not None:
        model = model.task.revised(model, *rows_after(model, scorer.delta))

    def take(answer: Answer) -> None:
        answers.take(answer)
        tell(answers.rows / max(len(rows.values), 1), "scoring")

    with renumbered(rows=given.first_row):
        whole = predict_in_parts(model, rows, parse(PredictOptions, options), _UNLIMITED, take)
    if scorer.is_logged:
        runs = ((rows.part(at), whole.predictions[at]) for at in slices(answers.rows, _LOGGED_ROWS))
        write_entries(draft, ([*entries_of(scorer.id, model.schema, *run)] for run in runs))
    outcome = {"types": answers.types, "warnings": merged([(given.first_row, whole.warnings)])}
    return orjson.dumps(outcome), answers.write(draft)


def _open(upload: Path) -> dict[str, Any]:
    with upload.open("rb") as file:
        return artifact.read(file, mapped=True)


def _version(upload: Path, base: Path) -> Trained:
    full = _open(base)["model"]
    return full.task.revised(full, *rows_after(full, _open(upload)["delta"]))


def _saved(trained: Trained, draft: Path) -> tuple[bytes, str]:
    trained = trained.task.with_warnings(trained)
    return orjson.dumps(trained.outcome), artifact.save(trained, draft)
