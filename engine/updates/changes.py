"""A model's rows with some added, removed or relabelled, checked and ready to learn from."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from engine.errors import InvalidData, InvalidOption
from engine.model import Model, TrainingOptions
from engine.options import Limits
from engine.tables import Dataset, Label, Notice, Pairs
from engine.tables.feature import encoded_width
from engine.tables.labels import find_labels
from engine.updates.options import RevisionOptions
from engine.updates.rows import extended, relabelled, rows_named, rows_numbered, tidied


class ChangedRows(NamedTuple):
    rows: Dataset  # numbers and ids are the parent's
    options: TrainingOptions

    @classmethod
    def of(
        cls, parent: Model, added: Dataset | None, asked: RevisionOptions, limits: Limits
    ) -> "ChangedRows":
        check_voters(rows := _changed(parent, added, asked))
        fits = [parent.predictor.fit, *(trial.fit for trial in parent.holdout.trials)]
        rows = tidied(rows, [fit.space.encoder for fit in fits if fit and not asked.relearn])
        limits.enforce("max_training_rows", len(rows))
        limits.enforce("max_classes", len(rows.target.labels))
        limits.enforce("max_features", encoded_width(rows.schema.features))
        return cls(rows, _inherited(parent.options, rows))


def check_voters(data: Dataset) -> None:
    if not data.teaches:
        raise InvalidData("These changes would leave fewer than two classes among the voting rows.")
    if np.ptp(data.groups) == 0:
        raise InvalidData("These changes would leave all the voting rows in one group.")


def _changed(model: Model, added: Dataset | None, asked: RevisionOptions) -> Dataset:
    data = replace(model.rows(), warnings=[])
    if isinstance(data.target, Pairs) and (added is not None or asked.relabel):
        raise InvalidOption("A model of pairs has no labels. To add rows to it, train it again.")
    numbered = [each for each in asked.relabel if each.row is not None]
    named = [each for each in asked.relabel if each.id is not None][::-1]  # the last one stands
    by_number = rows_numbered(data, [each.row or 0 for each in numbered], "relabel")
    by_id, places = rows_named(data, [e.id for e in named if e.id is not None], "relabel")
    removed = np.union1d(
        rows_numbered(data, asked.remove_rows, "remove_rows"),
        rows_named(data, asked.remove_ids, "remove_ids")[0],
    )
    if added is None and not (asked.relabel or len(removed) or asked.relearn):
        raise InvalidOption(
            "Nothing would change. Send rows to add, or set `remove_rows`, `remove_ids`, "
            "`relabel` or `relearn`."
        )
    if added is not None:
        data = extended(data, added)
        if data.grouped and not added.grouped:
            detail = "The added rows have no group, so each is a group of its own."
            data.warnings.append(Notice("ungrouped_rows", detail))
    labels = [each.label for each in (*numbered, *(named[place] for place in places))]
    data = relabelled(data, np.concatenate([by_number, by_id]), labels)
    return data.take(np.delete(np.arange(len(data)), removed))


def _inherited(options: TrainingOptions, data: Dataset) -> TrainingOptions:
    """The parent's options, less what they say of classes that have gone."""

    def stays(label: Label | None) -> bool:
        return label is not None and find_labels([label], data.target.labels) != [None]

    kept: dict[str, Any] = {"positive": options.positive if stays(options.positive) else None}
    if isinstance(weights := options.class_weight, dict):
        kept["class_weight"] = {label: weights[label] for label in filter(stays, weights)}
    return options.model_copy(update=kept)
