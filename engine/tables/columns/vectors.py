"""A column of vectors, such as embeddings, is a column for each of their entries."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from engine.tables.cells.forms import as_floats, as_text
from engine.tables.cells.table import Refusals, Table, as_list

_ENTRY = re.compile(r"(.*)\[([0-9]{1,6})\]")


def lengths_of(names: Iterable[str]) -> dict[str, int]:
    """The length of each vector that has entries among these columns."""
    entries = sorted((m[1], int(m[2])) for m in map(_ENTRY.fullmatch, names) if m)
    return {name: at + 1 for name, at in entries}


def with_lengths(table: Table, lengths: dict[str, int], refusals: Refusals) -> Table:
    """Refuse each vector that is not of its length in training. A reader spreads a column only if
    its vectors are alike, so the sound ones of any other column are spread here."""
    for name, length in lengths.items() if table.names else ():
        at, first = table.find([name, f"{name}[0]"])
        complaint = f"the model needs a vector of {length} numbers."
        if first is not None and table.vectors.get(name, length) != length:
            given = np.flatnonzero(as_text(table.columns[first]).is_valid().to_numpy())
            refusals.add(given, name, f"it has {table.vectors[name]} entries, but {complaint}")
        elif first is None and at is not None:
            cells = as_list(table.columns[at])
            sound = [row for row, cell in enumerate(cells) if _is_vector(cell, length)]
            given = np.flatnonzero([cell is not None for cell in cells])
            refusals.add(np.setdiff1d(given, sound), name, complaint)
            entries = np.full((table.rows, length), np.nan)
            entries[sound] = as_floats([cells[row] for row in sound]).reshape(-1, length)
            names = [*(table.names or ()), *(f"{name}[{entry}]" for entry in range(length))]
            table = replace(table, columns=[*table.columns, *entries.T], names=names)
    return table


def _is_vector(cell: Any, length: int) -> bool:
    sized = isinstance(cell, list) and len(cell) == length
    return sized and set(map(type, cell)) <= {int, float, type(None)}
