"""A model's rows with some added, removed or relabelled, checked and ready to learn from."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from engine._compute.arrays import Ints
from engine.errors import InvalidData, InvalidOption
from engine.model import Model, TrainingOptions
from engine.options import Limits
from engine.spaces.encoders import Encoder
from engine.tables import Dataset, Label, Notice, Pairs
from engine.tables.feature import encoded_width
from engine.tables.ids import spelling
from engine.tables.labels import find_labels
from engine.updates.options import RevisionOptions
from engine.updates.rows import (
    edited,
    relabelled,
    rows_named,
    rows_numbered,
    sharing_ids,
    tail,
    tidied,
)


class ChangedRows(NamedTuple):
    rows: Dataset  # numbers and ids are the parent's
    options: TrainingOptions

    @classmethod
    def of(
        cls, parent: Model, added: Dataset | None, asked: RevisionOptions, limits: Limits
    ) -> "ChangedRows":
        encoders = [] if asked.relearn else encoders_of(parent)
        return cls(parent.rows(), parent.options).then(added, asked, encoders, limits)

    def then(
        self,
        added: Dataset | None,
        asked: RevisionOptions,
        encoders: list[Encoder],
        limits: Limits,
        *,
        replacing: bool = False,
    ) -> "ChangedRows":
        """One more change. With `replacing`, a row takes the place of any that has its id, and a
        change of label is marked as a correction."""
        check_voters(rows := _changed(self.rows, added, asked, replacing))
        rows = tidied(rows, encoders)
        limits.enforce("max_training_rows", len(rows))
        limits.enforce("max_classes", len(rows.target.labels))
        limits.enforce("max_features", encoded_width(rows.schema.features))
        return ChangedRows(rows, _inherited(self.options, rows))


def encoders_of(model: Model) -> list[Encoder]:
    fits = [model.predictor.fit, *(trial.fit for trial in model.holdout.trials)]
    return [fit.space.encoder for fit in fits if fit]


def check_voters(data: Dataset) -> None:
    if not data.teaches:
        raise InvalidData("These changes would leave fewer than two classes among the voting rows.")
    if np.ptp(data.groups) == 0:
        raise InvalidData("These changes would leave all the voting rows in one group.")


def targets(
    data: Dataset, added: Dataset | None, asked: RevisionOptions
) -> tuple[Ints, Ints, list[Label]]:
    """The rows to remove, the rows to relabel, and their labels. It refuses what names no row."""
    if isinstance(data.target, Pairs) and (added is not None or asked.relabel):
        raise InvalidOption("A model of pairs has no labels. To add rows to it, train it again.")
    numbered = [each for each in asked.relabel if each.row is not None]
    named = [each for each in asked.relabel if each.id is not None][::-1]  # the last one stands
    by_number = rows_numbered(data, [each.row or 0 for each in numbered], "relabel")
    by_id, places = rows_named(data, [e.id for e in named if e.id is not None], "relabel")
    removals = (
        rows_numbered(data, asked.remove_rows, "remove_rows"),
        rows_named(data, asked.remove_ids, "remove_ids")[0],
        rows_named(data, asked.remove_groups, "remove_groups", groups=True)[0],
    )
    if added is None and not (asked.relabel or asked.removes or asked.relearn):
        raise InvalidOption(
            "Nothing would change. Send rows to add, or set `remove_rows`, `remove_ids`, "
            "`remove_groups`, `relabel` or `relearn`."
        )
    labels = [each.label for each in (*numbered, *(named[place] for place in places))]
    return np.unique(np.concatenate(removals)), np.concatenate([by_number, by_id]), labels


def _changed(
    data: Dataset, added: Dataset | None, asked: RevisionOptions, replacing: bool
) -> Dataset:
    removed, rows, labels = targets(data, added, asked)
    data = relabelled(data, rows, labels)
    if replacing:
        data = replace(data, corrected=np.union1d(data.corrected, data.numbers[rows]))
    if added is None:
        return edited(data, removed, replace(tail(data, data.rows_sent), warnings=[]))
    warnings, shared = [*added.warnings], sharing_ids(data, added)
    if replacing and added.ids is not None:
        codes, removed = added.ids.codes()[added.numbers], np.union1d(removed, shared)
        added = added.take(np.sort(len(codes) - 1 - np.unique(codes[::-1], return_index=True)[1]))
        added = replace(added, corrected=_corrections(data, shared, added))
    elif len(known := np.setdiff1d(shared, removed)):
        detail = (
            f"Rows that the model already has share an id with added ones: {len(known):,}, such as "
            f"row {data.numbers[known[0]]}. Both are kept, and both vote. To replace them, name "
            "them in `remove_ids` too, or send the rows to an alias."
        )
        warnings.append(Notice("repeated_id", detail))
    if data.grouped and not added.grouped:
        detail = "The added rows have no group, so each is a group of its own."
        warnings.append(Notice("ungrouped_rows", detail))
    return edited(data, removed, replace(added, warnings=warnings))


def _corrections(data: Dataset, shared: Ints, added: Dataset) -> Ints:
    """The numbers of the added rows that give the id of a `shared` row another label, or repeat
    its correction."""

    def by_id(rows: Dataset, among: Ints) -> dict[str, int]:
        names = map(rows.id_of, rows.numbers[among])
        return {spelling(n): at for n, at in zip(names, among, strict=True) if n is not None}

    old, new = by_id(data, shared), by_id(added, np.arange(len(added)))
    corrected = {*data.corrected.tolist()}
    places = [
        new[name]
        for name, at in old.items()
        if data.numbers[at] in corrected or data.label_of(at) != added.label_of(new[name])
    ]
    return added.numbers[sorted(places)]


def _inherited(options: TrainingOptions, data: Dataset) -> TrainingOptions:
    """The parent's options, less what they say of classes that have gone."""

    def stays(label: Label | None) -> bool:
        return label is not None and find_labels([label], data.target.labels) != [None]

    kept: dict[str, Any] = {"positive": options.positive if stays(options.positive) else None}
    if isinstance(weights := options.class_weight, dict):
        kept["class_weight"] = {label: weights[label] for label in filter(stays, weights)}
    return options.model_copy(update=kept)
