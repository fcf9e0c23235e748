"""The one path from rows to an answer."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from engine._compute.arrays import slices
from engine.errors import InvalidData
from engine.inference.evidence import EVIDENCE
from engine.inference.evidence.base import Query
from engine.inference.evidence.novelty import Novelty
from engine.inference.evidence.reasons import shortened
from engine.inference.options import PredictOptions
from engine.inference.overrides import calibrated, policy_under, rule_under
from engine.inference.unfamiliar import unfamiliar_columns, unfamiliar_rows
from engine.model import Model, Trained
from engine.notices import on_lines
from engine.options import Limits
from engine.tables import Label, Notice, RowError, Rows

_PART_VALUES, _PART_ROWS = 2**18, 2**12
_FEW_ROWS = 8


@dataclass(frozen=True)
class Answer:
    """Each list has one entry for each row, but for `classes`, `warnings` and `row_errors`."""

    predictions: list[Label | None]  # None where the model declined
    evidence: dict[str, list[Any]] = field(default_factory=dict)  # by its name in `include`
    classes: list[Label] | None = None
    guaranteed: bool | None = None
    ids: list[Label | None] | None = None
    lines: list[int] | None = None  # in the file that was sent
    warnings: list[Notice] = field(default_factory=list)
    row_errors: Sequence[RowError] | None = None  # under `errors=skip`
    novel: int = 0  # rows, where novelty was asked for
    unfamiliar: dict[int, str] = field(default_factory=dict)  # the column to blame, by row
    size: int = 1  # the most values in one row's entries

    def part(self, start: int, end: int) -> "Answer":
        """Of labels alone: what some of the rows would have been told by themselves."""
        own = {row - start: name for row, name in self.unfamiliar.items() if start <= row < end}
        return Answer(self.predictions[start:end], warnings=unfamiliar_rows(own), unfamiliar=own)

    def as_dict(self) -> dict[str, Any]:
        optional: dict[str, Any] = {
            "classes": self.classes,
            "guaranteed": self.guaranteed,
            "ids": self.ids,
            "lines": self.lines,
        }
        optional["row_errors"] = self.row_errors
        said = {key: value for key, value in optional.items() if value is not None}
        warnings = {"warnings": self.warnings} if self.warnings else {}
        return {"predictions": self.predictions} | self.evidence | said | warnings


def predict(model: Trained, rows: Rows, options: PredictOptions, limits: Limits) -> Answer:
    return _warned(_answer(model, rows, options, limits))


def predict_in_parts(
    model: Trained,
    rows: Rows,
    options: PredictOptions,
    limits: Limits,
    take: Callable[[Answer], object],
) -> Answer:
    """The same answer without its evidence, which is never all in memory. `take` gets the answers
    to consecutive parts of the rows instead, of which there is at least one."""
    predictions: list[Label | None] = []
    warnings, unfamiliar, novel = list(rows.warnings), dict[int, str](), 0
    ids, lines = rows.listed_ids, rows.listed_lines
    for at, own in _parts(model, rows, options, limits):
        try:
            part = _answer(model, own, options, limits)
        except InvalidData:
            if at.start:  # it counts rows from the part's start, so it is raised again on them all
                _answer(model, rows, options.model_copy(update={"include": []}), limits)
            raise
        take(replace(part, ids=ids and ids[at], lines=lines and lines[at]))
        predictions += part.predictions
        warnings += [each for each in part.warnings if each not in warnings]
        unfamiliar |= {at.start + row: column for row, column in part.unfamiliar.items()}
        novel += part.novel
    whole = Answer(
        predictions,
        classes=part.classes,
        guaranteed=part.guaranteed,
        ids=ids,
        lines=lines,
        warnings=warnings,
        row_errors=None if part.row_errors is None else rows.errors,
        novel=novel,
        unfamiliar=unfamiliar,
    )
    return _warned(whole)


def _parts(
    model: Trained, rows: Rows, options: PredictOptions, limits: Limits
) -> Iterator[tuple[slice, Rows]]:
    count = len(rows.values)
    if count <= _FEW_ROWS:
        yield slice(0, count), Rows(rows.values, None, [], rows.errors)
        return
    size = model.task.answer(model, Rows(rows.values[:0], None, []), options, limits).size
    limits.enforce("max_answer_values", (count - len(rows.errors)) * size)
    skipped = np.array([error.row for error in rows.errors], np.int64)
    for at in slices(count, min(_PART_VALUES // size + 1, _PART_ROWS)):
        own = rows.errors[slice(*skipped.searchsorted([at.start, at.stop]))]
        errors = [replace(error, row=error.row - at.start) for error in own]
        yield at, Rows(rows.values[at], None, [], errors)


def _answer(model: Trained, rows: Rows, options: PredictOptions, limits: Limits) -> Answer:
    if options.errors == "refuse":
        return _of_readable(model, rows, options, limits)
    skipped = {error.row for error in rows.errors}
    kept = np.delete(np.arange(len(rows.values)), [*skipped])
    readable = Rows(rows.values[kept], None, rows.warnings)
    answer = _of_readable(model, readable, options, limits)

    def with_gaps(entries: list[Any]) -> list[Any]:
        given = iter(entries)
        return [None if row in skipped else next(given) for row in range(len(rows.values))]

    return replace(
        answer,
        predictions=with_gaps(answer.predictions),
        evidence={name: with_gaps(entries) for name, entries in answer.evidence.items()},
        ids=rows.listed_ids,
        lines=rows.listed_lines,
        row_errors=rows.errors,
        unfamiliar={int(kept[row]): column for row, column in answer.unfamiliar.items()},
    )


def _of_readable(model: Trained, rows: Rows, options: PredictOptions, limits: Limits) -> Answer:
    answer = model.task.answer(model, rows, options, limits)
    if options.max_reasons and (reasons := answer.evidence.get("reasons")):
        reasons[:] = [shortened(reason, options.max_reasons) for reason in reasons]
    return answer


def _warned(answer: Answer) -> Answer:
    notices, lines = unfamiliar_rows(answer.unfamiliar), answer.lines
    answer.warnings.extend(on_lines(notices, lines.__getitem__) if lines else notices)
    return answer


def voted(model: Model, rows: Rows, options: PredictOptions, limits: Limits) -> Answer:
    """What the rows that are near in the learned space, and any trend, say."""
    model.task.require("predictions", "A prediction")
    rule, policy, classes = rule_under(model, options), policy_under(model, options), model.classes
    query = Query(model, rows.values, rule, policy, options, list(rows.warnings))
    # Evidence that is not to be shown may still be the ground for declining a row.
    asked = [
        name for name in EVIDENCE if name in options.include or EVIDENCE[name].screens(options)
    ]
    for name in asked:
        model.task.require(name)
    kinds = {name: EVIDENCE[name](query) for name in asked}
    evidence: dict[str, list[Any]] = {name: [] for name in options.include}
    size = 1 + sum(kinds[name].size for name in evidence)
    limits.enforce("max_answer_values", len(rows.values) * size)
    calibrate = any(kind.needs_calibration for kind in kinds.values())
    if calibrate or policy.needs_probabilities:
        rule = calibrated(model, rule)
    predictions: list[Label | None] = []
    unfamiliar: dict[int, str] = {}
    shown = {name: kinds[name] for name in evidence}
    for decision in model.predictor.decide(rows.values, rule, policy, calibrated=calibrate):
        labels: list[Label | None] = [*model.predictor.data.y.named(decision.winners)]
        for kind in kinds.values():
            for row in np.flatnonzero(kind.declines(decision)):
                labels[row] = None
        predictions += labels
        unfamiliar |= unfamiliar_columns(model.predictor, rows.values, decision)
        for name, kind in shown.items():
            for key, entries in ({name: kind.of(decision)} | kind.beside(decision)).items():
                evidence.setdefault(key, []).extend(entries)
    promises = [kind.guaranteed for kind in shown.values() if kind.guaranteed is not None]
    by_class = not evidence.keys().isdisjoint({"probabilities", "trend", "other_neighbors"})
    return Answer(
        predictions,
        evidence,
        classes=classes if by_class and classes else None,
        guaranteed=all(promises) if promises else None,
        ids=rows.listed_ids,
        lines=rows.listed_lines,
        warnings=query.warnings,
        novel=sum(kind.count() for kind in kinds.values() if isinstance(kind, Novelty)),
        size=size,
        unfamiliar=unfamiliar,
    )
