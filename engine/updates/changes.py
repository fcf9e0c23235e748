"""A model's rows with some added, removed or relabelled, checked and ready to learn from."""

import reprlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from engine._compute.arrays import Ints
from engine.errors import InvalidData, InvalidOption
from engine.model import Trained, TrainingOptions
from engine.options import Limits
from engine.spaces.encoders import Encoder
from engine.tables import Dataset, Label, MarkedPair, encoded_width, find_labels, spelling
from engine.updates.examples import Examples
from engine.updates.options import RevisionOptions
from engine.updates.rows import (
    Named,
    edited,
    relabelled,
    rows_named,
    rows_numbered,
    sharing_ids,
    tail,
    tidied,
)


@dataclass(frozen=True, eq=False)
class Edit:
    """One request's changes, by the places of the rows that it names."""

    removed: Ints
    replaced: Ints  # by an added row of the same id
    relabelled: Ints
    labels: list[Label]  # for each of those
    added: Dataset
    pairs: list[MarkedPair]  # which may name the added rows too
    unknown_ids: list[Label]  # which were skipped

    @classmethod
    def of(
        cls,
        data: Dataset,
        examples: Examples | None,
        asked: RevisionOptions,
        removed_elsewhere: Collection[str] = (),
    ) -> Self:
        """It refuses what names no row, but for the spellings in `removed_elsewhere`."""
        if asked.relabel:
            data.task.require("predictions", "A new label")
        for option in ("pairs", "entity_column"):
            if getattr(asked, option) not in (None, []):
                data.task.require(option)
        if examples is None and not (asked.names_rows or asked.relearn):
            raise InvalidOption(
                "Nothing would change. Send rows to add, or set `remove_rows`, `remove_ids`, "
                "`remove_groups`, `relabel` or `relearn`.",
                option="remove_rows",
            )
        unknown: list[Label] = []

        def named(names: list[Label], option: str, excused: Collection[str] = ()) -> Named:
            is_group = option == "remove_groups"
            found = rows_named(data, names, groups=is_group)
            strangers = [name for name in found.unknown if spelling(name) not in excused]
            if strangers and (is_group or not asked.skips_unknown_ids):
                raise InvalidOption(
                    f"`{option}` names the {'group' if is_group else 'id'} "
                    f"{reprlib.repr(strangers[0])}, which no row of the model has.",
                    option=option,
                )
            unknown.extend(strangers)
            return found

        removals = (
            rows_numbered(data, asked.remove_rows, "remove_rows"),
            named(asked.remove_ids, "remove_ids", removed_elsewhere).rows,
            named(asked.remove_groups, "remove_groups", removed_elsewhere).rows,
        )
        removed = np.unique(np.concatenate(removals))

        numbered = [each for each in asked.relabel if each.row is not None]
        with_ids = [each for each in asked.relabel if each.id is not None][::-1]  # the last stands
        by_number = rows_numbered(data, [each.row or 0 for each in numbered], "relabel")
        by_id = named([each.id for each in with_ids if each.id is not None], "relabel")

        replaced, added = removed[:0], replace(tail(data, data.rows_sent), warnings=[])
        if examples is not None:
            # A row that is removed by name leaves nothing to the one that takes its id.
            replaced = np.setdiff1d(sharing_ids(data, examples.rows), removed)
            held = data.take(replaced)
            added, skipped = examples.completed(held, skip_unknown=asked.skips_unknown_ids)
            replaced = replaced[sharing_ids(held, added)]
            unknown += skipped
        return cls(
            removed=removed,
            replaced=replaced,
            relabelled=np.concatenate([by_number, by_id.rows]),
            labels=[each.label for each in (*numbered, *(with_ids[at] for at in by_id.places))],
            added=added,
            pairs=asked.pairs,
            unknown_ids=unknown,
        )

    @property
    def gone(self) -> Ints:
        return np.union1d(self.removed, self.replaced)

    @property
    def counts(self) -> dict[str, int]:
        """Of the rows, by what is done to them."""
        return {
            "added": len(self.added) - len(self.replaced),
            "replaced": len(self.replaced),
            "relabelled": len(self.relabelled),
            "removed": len(self.removed),
            "marked as the same or different": len(self.pairs),
        }

    def applied_to(self, data: Dataset) -> Dataset:
        """A change of label, by `relabel` or by a replacement, is marked as a correction."""
        data = relabelled(data, self.relabelled, self.labels)
        data = replace(data, corrected=np.union1d(data.corrected, data.numbers[self.relabelled]))
        corrections = _corrections(data.take(self.gone), self.added)
        return edited(data, self.gone, replace(self.added, corrected=corrections))


class ChangedRows(NamedTuple):
    rows: Dataset  # numbers and ids are the parent's
    options: TrainingOptions

    @classmethod
    def of(
        cls, parent: Trained, examples: Examples | None, asked: RevisionOptions, limits: Limits
    ) -> "ChangedRows":
        rows, encoders = parent.rows(), [] if asked.relearn else parent.encoders
        return cls(rows, parent.options).after(Edit.of(rows, examples, asked), encoders, limits)

    def after(self, edit: Edit, encoders: list[Encoder], limits: Limits) -> "ChangedRows":
        """The categories that the `encoders` know keep their names, even with no row left."""
        rows = tidied(self.rows.task.edited(self.rows, edit), encoders)
        limits.enforce("max_training_rows", len(rows))
        limits.enforce("max_classes", len(rows.target.labels))
        limits.enforce("max_features", encoded_width(rows.schema.features))
        return ChangedRows(rows, _inherited(self.options, rows))

    def rows_to_relearn(self) -> Dataset:
        """Without the categories that only the old model's encoders needed."""
        return tidied(self.rows, [])


def check_voters(data: Dataset) -> None:
    if not data.target.varies:
        raise InvalidData("These changes would leave fewer than two classes among the voting rows.")
    if np.ptp(data.groups) == 0:
        raise InvalidData("These changes would leave all the voting rows in one group.")


def _corrections(gone: Dataset, added: Dataset) -> Ints:
    """The numbers of the added rows that give an old row's id another label, or that repeat its
    correction."""

    def by_id(rows: Dataset) -> dict[str, int]:
        names = enumerate(map(rows.id_of, rows.numbers))
        return {spelling(name): at for at, name in names if name is not None}

    old, new, corrected = by_id(gone), by_id(added), {*gone.corrected.tolist()}
    places = [
        new[name]
        for name in old.keys() & new.keys()
        if gone.numbers[old[name]] in corrected
        or gone.label_of(old[name]) != added.label_of(new[name])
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
