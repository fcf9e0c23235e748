"""Finding rows that are to be erased among those of other models.

Another model may have been trained apart, with other columns, another label or no ids. So a row is
known by its id and by its cells, in whatever columns the two models share.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine._compute.arrays import Ints
from engine.inference.fields import Fields, field_reader
from engine.tables import Dataset, Label, Values, cell_of, spell, spelling


@dataclass(frozen=True)
class ErasedRow:
    id: Label | None
    cells: Fields  # of its features and its carried columns


@dataclass(frozen=True)
class ErasedRows:
    rows: list[ErasedRow]

    @classmethod
    def of(cls, data: Dataset) -> Self:
        names, places = [*data.schema.names, *data.schema.carried], np.arange(len(data))
        columns = [_cells(data, name, places) for name in names]
        return cls(
            [
                ErasedRow(data.id_of(number), dict(zip(names, cells, strict=True)))
                for number, *cells in zip(data.numbers, *columns, strict=True)
            ]
        )

    def share_ids_with(self, data: Dataset) -> bool:
        """Whether a row with like columns has one of their ids. In an unrelated table, that may be
        chance."""
        return bool(self._shared_columns(data)) and len(self._namesakes(data)[0]) > 0

    def are_among(self, data: Dataset) -> bool:
        """Whether a row has all the cells of one of them, or its id and half of its cells."""
        if not (columns := self._shared_columns(data)):
            return False
        places, namesakes = self._namesakes(data)
        theirs = _spelled(data, columns, places)
        for row, cells in zip(namesakes, theirs, strict=True):
            ours = _spelled_row(row, columns)
            if 2 * sum(a == b for a, b in zip(ours, cells, strict=True)) >= len(columns):
                return True
        wanted = {_spelled_row(row, columns) for row in self.rows}
        return not wanted.isdisjoint(_spelled(data, columns, self._candidates(data, columns)))

    def _shared_columns(self, data: Dataset) -> list[str]:
        """None unless they are at least half of either table's."""
        schema, ours = data.schema, self.rows[0].cells if self.rows else {}
        theirs = {*schema.names, *schema.carried, schema.label}
        shared = [name for name in ours if name in theirs]
        return shared if 2 * len(shared) >= min(len(ours), len(schema.names)) else []

    def _namesakes(self, data: Dataset) -> tuple[Ints, list[ErasedRow]]:
        """The places of the rows that have one of their ids, and for each the row of that id."""
        named = [row for row in self.rows if row.id is not None]
        if data.ids is None or not named:
            return data.numbers[:0], []
        found = data.ids.matching(row.id for row in named if row.id is not None)[data.numbers]
        return np.flatnonzero(found >= 0), [named[at] for at in found[found >= 0]]

    def _candidates(self, data: Dataset, columns: list[str]) -> Ints:
        """The rows that their numbers and strings do not rule out, which is quick to tell."""
        places = np.arange(len(data))
        for at, feature in enumerate(data.schema.features):
            if feature.type == "number" and feature.name in columns:
                cells = [row.cells[feature.name] for row in self.rows]
                if all(type(cell) in (int, float) for cell in cells):
                    places = places[np.isin(data.values.dense[places, at], np.array(cells, float))]
            elif feature.type == "string" and feature.name in columns:
                wanted = pa.array([spell(row.cells[feature.name]) or "" for row in self.rows])
                own = data.values.strings(at).take(places).to_arrow()
                places = places[pc.is_in(own, wanted).to_numpy(zero_copy_only=False)]
        return places


def _cells(data: Dataset, name: str, places: Ints) -> list[Label | None]:
    """A feature's are as they were read, so that the file's own way of writing does not count."""
    if name in data.schema.names:
        at = data.schema.names.index(name)
        # Models agree on a time's instant, though not all keep its zone.
        is_date = data.schema.features[at].type == "date"
        values = Values(data.values.dense) if is_date else data.values
        return [cell_of(data.schema.features[at], values.cell(row, at)) for row in places]
    read = field_reader(data, [name])
    return [(read(place) or {})[name] for place in places]


def _spelled(data: Dataset, columns: list[str], places: Ints) -> list[tuple[str, ...]]:
    cells = [map(_spelling, _cells(data, name, places)) for name in columns]
    return list(zip(*cells, strict=True))


def _spelled_row(row: ErasedRow, columns: list[str]) -> tuple[str, ...]:
    return tuple(_spelling(row.cells.get(name)) for name in columns)


def _spelling(cell: Label | None) -> str:
    return "" if cell is None else spelling(cell)
