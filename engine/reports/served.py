"""Answers that were served and whose outcomes are known: by segment, and against another model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from engine._compute.arrays import Bools, Floats, Ints
from engine.errors import InvalidOption
from engine.inference.overrides import named_positive
from engine.model import Model
from engine.reports.own_rows import seen
from engine.reports.segments import Segment, Segmentation
from engine.tables import (
    Dataset,
    FileOptions,
    Ids,
    Label,
    Labels,
    Notice,
    Record,
    Table,
    dataset_of,
    from_records,
)
from engine.training.significance import paired_difference
from engine.updates.outcomes import held_places, labels_like, same_cells

_FEWEST_TIMES = 8  # with fewer, nothing can be said of how they differ
_SAME_OUTCOMES = 0.99  # the share of equal labels from which shared ids mean the very same rows


@dataclass(frozen=True)
class Trial:
    """Another model's `error` or `rmse` on the scored `rows` that it has not learned, beside that
    of the answers that were `served` for them. `difference` is its figure less theirs, with a 95%
    `interval`. `better` is null unless that leaves out 0."""

    rows: int
    learned_rows: int
    verdict: str
    warnings: list[Notice]
    error: float | None = None
    rmse: float | None = None
    served: float | None = None
    difference: float | None = None
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    better: Literal["against", "served"] | None = None


@dataclass(frozen=True, eq=False)
class ServedRows:
    """Each list has one entry for each row."""

    live: Model
    ids: list[Label | None]
    records: list[Record]
    predictions: list[Label]
    outcomes: list[Label]

    def segments(self, column: str) -> list[Segment]:
        if not self.records:
            return []
        model, (y, predicted) = self.live, self._labels(self.live)
        named = column == model.schema.label
        table = Table([self.outcomes], len(y), [column]) if named else self._table
        by = Segmentation.of(table, FileOptions(), model.schema, column)
        positive = named_positive(model, model.options)
        return by.scores(model.task, np.arange(len(y)), y, predicted.truth, positive)

    def against(self, candidate: Model) -> Trial:
        if candidate.task is not self.live.task:
            raise InvalidOption(
                f"`against` names {candidate.task.description}, but the alias serves "
                f"{self.live.task.description}.",
                option="against",
            )
        if not self.records:
            return Trial(0, 0, "No outcome has been scored yet.", [])
        y, predicted = self._labels(candidate)
        data = self._read_by(candidate, y)
        is_learned = _learned(data, candidate.rows())
        new, learned = data.take(np.flatnonzero(~is_learned)), int(is_learned.sum())
        if len(new) < 2:
            verdict = "Too few of the scored rows are new to that model. Wait for more outcomes."
            return Trial(len(new), learned, verdict, data.warnings)
        loss = candidate.task.loss
        theirs = loss.errors(candidate.predictor.predict(new.values), new.y.truth)
        ours = loss.errors(predicted.truth[new.numbers], new.y.truth)
        trial = self._compared(theirs, ours, self._clusters(candidate, new.numbers))
        return replace(trial, learned_rows=learned, warnings=data.warnings)

    def _compared(self, theirs: Floats, ours: Floats, clusters: list[Ints]) -> Trial:
        loss, found = self.live.task.loss, paired_difference(theirs - ours, clusters)
        figure, served = loss.figure(theirs), loss.figure(ours)
        # From the mean of the losses to the unit of the figure, which for an RMSE is their root.
        scale = (figure - served) / found.mean if found.mean else loss.slope(float(ours.mean()))
        low, high = (scale * (found.mean + side * found.margin) for side in (-1, 1))
        better = "against" if high < 0 else "served" if low > 0 else None
        finding = {
            "against": "That model is better than the answers that were served.",
            "served": "That model is worse than the answers that were served.",
            None: "Neither is clearly better.",
        }[better]
        verdict = (
            f"{finding} On {len(ours):,} rows that neither had learned, its {loss.title} is "
            f"{loss.worded(figure)}, and theirs {loss.worded(served)}."
        )
        trial = Trial(
            rows=len(ours),
            learned_rows=0,
            verdict=verdict,
            warnings=[],
            served=served,
            difference=figure - served,
            interval=(low, high),
            p_value=found.p_value,
            better=better,  # type: ignore[arg-type]
        )
        return replace(trial, **{loss.field: figure})  # type: ignore[arg-type]

    @cached_property
    def _table(self) -> Table:
        return from_records(self.records).with_beside(ids=self.ids)

    def _labels(self, model: Model) -> tuple[Labels, Labels]:
        """The outcomes and the predictions, with classes that are numbered as the model's are."""
        both = labels_like(model.predictor.data.y, [*self.outcomes, *self.predictions])
        rows = np.arange(len(self.outcomes))
        return both.take(rows), both.take(len(rows) + rows)

    def _read_by(self, model: Model, y: Labels) -> Dataset:
        rows = model.schema.read(self._table, skip_errors=True)
        if rows.errors:
            detail = f"Rows that it cannot read were left out: {len(rows.errors):,}."
            rows.warnings.append(Notice("unread_rows", f"{detail} {rows.errors[0].detail}"))
        data = dataset_of(self._table, model.schema, rows, y, None)
        return data.among(np.array([error.row for error in rows.errors]), invert=True)

    def _clusters(self, candidate: Model, rows: Ints) -> list[Ints]:
        """Each way in which these rows may not be independent: by subject, and by time."""
        clusters, table = [], self._table
        for schema in (self.live.schema, candidate.schema):
            for name, fewest in (schema.group_column, 2), (schema.time_column, _FEWEST_TIMES):
                if name is not None and (at := table.find([name])[0]) is not None:
                    codes = Ids.of(table.columns[at]).codes()[rows]
                    clusters += [codes] * (len(np.unique(codes)) >= fewest)
        return clusters


def _learned(data: Dataset, held: Dataset) -> Bools:
    """A customer's id may recur each month, so a shared id is not always the same row. No row is
    judged by its own label, which would bias the score."""
    if not len(data):
        return np.zeros(0, bool)
    places = held_places(data, held)
    shared = places >= 0
    agree = data.y.truth_as_in(held.target)[shared] == held.y.truth[places[shared]]
    are_the_same = agree.sum() >= _SAME_OUTCOMES * len(agree)
    return seen(data, held) | (shared if are_the_same else same_cells(data, held, places))
