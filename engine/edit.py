"""A model's rows with some added, removed or relabelled, checked and ready to learn from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.arrays import Ints
from engine.errors import InvalidData, InvalidOption
from engine.limits import Limits
from engine.model import Model
from engine.options import RevisionOptions, TrainingOptions
from engine.outcome import DataSummary
from engine.predictor import Fit
from engine.tables import Dataset, Encoder, Notice, editing
from engine.tables.encoder import encoded_width
from engine.tables.labels import find_labels


@dataclass(frozen=True, eq=False)
class Edit:
    rows: Dataset  # numbers and ids are the parent's
    summary: DataSummary
    options: TrainingOptions
    survivors: Ints  # the number of each row that voted, or -1 if it has gone or has another label
    encoders: dict[Fit, Encoder]  # what each of the parent's becomes, if its metric is kept

    @classmethod
    def of(
        cls,
        parent: Model,
        options: TrainingOptions,
        added: Dataset | None,
        asked: RevisionOptions,
        limits: Limits,
    ) -> Self:
        rows = _changed(parent, added, asked)
        check_voters(rows)
        survivors = _survivors(parent.data, rows)
        fits = [] if asked.relearn else [parent.fit, *(t.fit for t in parent.trials if t.fit)]
        rows, encoders = editing.tidied(rows, [fit.space.encoder for fit in fits])
        limits.enforce("max_training_rows", len(rows))
        limits.enforce("max_classes", len(rows.classes))
        limits.enforce("max_features", encoded_width(rows.schema.features))
        by_fit = dict(zip(fits, encoders, strict=True))
        return cls(rows, DataSummary.of(rows), _inherited(options, rows), survivors, by_fit)


def check_voters(data: Dataset) -> None:
    if np.count_nonzero(data.class_sizes) < 2:
        raise InvalidData("These changes would leave fewer than two classes among the voting rows.")
    if np.ptp(data.groups) == 0:
        raise InvalidData("These changes would leave all the voting rows in one group.")


def _changed(model: Model, added: Dataset | None, asked: RevisionOptions) -> Dataset:
    data = replace(model.rows, warnings=[])
    numbered = [each for each in asked.relabel if each.row is not None]
    named = [each for each in asked.relabel if each.id is not None][::-1]  # the last one stands
    by_number = editing.rows_numbered(data, [each.row or 0 for each in numbered], "relabel")
    by_id, places = editing.rows_named(data, [e.id for e in named if e.id is not None], "relabel")
    removed = np.union1d(
        editing.rows_numbered(data, asked.remove_rows, "remove_rows"),
        editing.rows_named(data, asked.remove_ids, "remove_ids")[0],
    )
    if added is None and not (asked.relabel or len(removed) or asked.relearn):
        raise InvalidOption(
            "Nothing would change. Send rows to add, or set `remove_rows`, `remove_ids`, "
            "`relabel` or `relearn`."
        )
    if added is not None:
        data = editing.extended(data, added)
        if data.grouped and not added.grouped:
            detail = "The added rows have no group, so each is a group of its own."
            data.warnings.append(Notice("ungrouped_rows", detail))
    labels = [each.label for each in (*numbered, *(named[place] for place in places))]
    data = editing.relabelled(data, np.concatenate([by_number, by_id]), labels)
    return data.take(np.delete(np.arange(len(data)), removed))


def _survivors(before: Dataset, after: Dataset) -> Ints:
    rows = np.searchsorted(after.numbers, before.numbers).clip(max=len(after) - 1)
    same = (after.numbers[rows] == before.numbers) & (after.labels[rows] == before.labels)
    return np.where(same, before.numbers, -1)


def _inherited(options: TrainingOptions, data: Dataset) -> TrainingOptions:
    """The parent's options, less the weights of classes that have gone."""
    if not isinstance(weights := options.class_weight, dict):
        return options
    codes = dict(zip(weights, find_labels(list(weights), data.classes), strict=True))
    kept = {label: weight for label, weight in weights.items() if codes[label] is not None}
    return options.model_copy(update={"class_weight": kept})
