"""Records added, replaced and removed, and pairs marked."""

import reprlib
from dataclasses import replace

import numpy as np

from engine.errors import InvalidData
from engine.tables import Dataset
from engine.tasks.matching.marks import name_of, places_named, with_later_marks
from engine.tasks.matching.records import sources_of
from engine.tasks.matching.target import entities_of
from engine.updates import Edit


def edited(before: Dataset, edit: Edit) -> Dataset:
    """A record that replaces another takes over its marks."""
    if len(before) - len(edit.gone) + len(edit.added) < 2:
        raise InvalidData("These changes would leave fewer than two records.")
    rows = edit.applied_to(before)
    if len(edit.replaced):
        places = np.full(len(before), -1)
        kept = np.delete(np.arange(len(before)), edit.gone)
        places[kept] = np.arange(len(kept))
        names = [name_of(before, row) for row in edit.replaced]
        places[edit.replaced] = len(kept) + places_named(edit.added, names)
        _refuse_other_sources(before.take(edit.replaced), rows.at(places[edit.replaced]))
        marks = entities_of(before).marks_at(places)
        rows = replace(rows, target=entities_of(rows).with_marks(*marks))
    if edit.pairs or len(edit.replaced) or rows.schema.entity_column in edit.added.cells:
        return with_later_marks(before, rows, edit.pairs)
    return rows


def _refuse_other_sources(old: Dataset, new: Dataset) -> None:
    """Each source may number its own records, so this is more likely another record."""
    was, now = (sources_of(each.schema, each.values) for each in (old, new))
    if len(moved := np.flatnonzero((was != now) & (was >= 0) & (now >= 0))):
        raise InvalidData(
            f"The id {reprlib.repr(name_of(old, moved[0]))} is that of a record of another source. "
            "Give the new record an id of its own, or name the old one in `remove_ids`."
        )
