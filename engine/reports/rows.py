"""A model's rows, a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.inference.fields import Fields, field_reader
from engine.model import Trained
from engine.tables import Label, find_labels, respelled


@dataclass(frozen=True)
class RowSummary:
    row: int
    line: int | None
    id: Label | None
    label: Label
    group: Label | None
    fields: Fields | None = None


@dataclass(frozen=True)
class RowPage:
    """Rows in the order of their numbers. `next` is the cursor of the page that follows."""

    rows: list[RowSummary]
    next: str | None

    @classmethod
    def of(
        cls,
        model: Trained,
        first: int,
        limit: int,
        label: str | None,
        name: str | None,
        fields: Sequence[str] = (),
    ) -> Self:
        data = model.rows(features=bool(fields))
        read = field_reader(data, [*fields])
        wanted = data.numbers >= first
        if label is not None:
            model.task.require("classes", "The filter `label`")
            known = data.target.labels
            wanted &= data.target.codes == find_labels(respelled([label], known), known)[0]
        if name is not None:
            wanted &= data.ids is not None and data.ids.matching([name])[data.numbers] >= 0
        found, groups = np.flatnonzero(wanted)[: limit + 1], data.group_names
        columns = data.numbers[found].tolist(), data.target.labels_at(found)
        rows = [
            RowSummary(
                row,
                data.line_of(row),
                data.id_of(row),
                own,
                groups[row] if groups else None,
                read(at),
            )
            for at, row, own in zip(found, *columns, strict=True)
        ]
        return cls(rows[:limit], str(rows[limit].row) if rows[limit:] else None)
