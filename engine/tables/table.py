"""Cells as a reader found them, before anything is decided about their meaning."""

import difflib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa

from engine.arrays import Floats
from engine.errors import InvalidData, InvalidOption

Column: TypeAlias = pa.ChunkedArray | Floats | Sequence[Any]


@dataclass(frozen=True, eq=False)
class Table:
    columns: Sequence[Column] | Floats
    """One entry per column. Rows that are all numbers stay one matrix, transposed."""
    rows: int
    names: list[str] | None = None
    labels: Column | None = None
    """The `y` that came beside the rows, if any."""
    features_only: bool = False
    """True of an `X`, in which no column is taken for a label unless the caller says so."""
    groups: Column | None = None

    def __post_init__(self) -> None:
        for key, beside in (("y", self.labels), ("groups", self.groups)):
            if beside is not None and len(beside) != self.rows:
                raise InvalidData(
                    f"X has {self.rows} rows but {key} has {len(beside)}. Send one for each row."
                )
        if self.names is not None:
            if self.rows and len(self.names) != self.width:
                raise InvalidData(
                    f"`feature_names` has {len(self.names)} names but X has {self.width} columns."
                )
            for name, count in Counter(self.names).items():
                if count > 1:
                    raise InvalidData(f"{count} columns are named {name!r}. Rename all but one.")

    @property
    def width(self) -> int:
        return len(self.columns)

    def name(self, position: int) -> str:
        return f"x{position}" if self.names is None else self.names[position]

    def position(self, wanted: str | int, option: str) -> int:
        """The column that an option names. Where a name and a position both fit, the name wins."""
        text, names = str(wanted), self.names or []
        if text in names:
            return names.index(text)
        if text.isascii() and text.isdigit() and len(text) < 10 and int(text) < self.width:
            return int(text)
        close = difflib.get_close_matches(text[:100], names, n=1)
        hint = (
            f"Did you mean {close[0]!r}?" if close else f"There are {self.width}, counted from 0."
        )
        raise InvalidOption(f"`{option}` names {text[:100]!r}, but there is no such column. {hint}")

    @classmethod
    def from_python(cls, rows: Any, labels: Any = None, groups: Any = None) -> Self:
        """From a data frame, a matrix, a list of lists or a list of records."""
        if hasattr(rows, "columns"):
            table = cls.from_rows(np.asarray(rows), None, list(map(str, rows.columns)))
        elif len(rows) and isinstance(rows[0], Mapping):
            table = cls.from_records(rows)
        else:
            table = cls.from_rows(rows)
        labels, groups = (None if cells is None else list(cells) for cells in (labels, groups))
        return replace(table, labels=labels, groups=groups)

    @classmethod
    def from_rows(cls, rows: Any, labels: Any = None, names: list[str] | None = None) -> Self:
        """From a matrix, or a list of lists."""
        if not isinstance(rows, np.ndarray):
            _check_rectangular(rows)
            if _all_numbers(rows):
                rows = np.array(rows, dtype=np.float64).reshape(len(rows), -1 if rows else 0)
            else:
                return cls(list(zip(*rows, strict=True)), len(rows), names, labels, True)
        if rows.ndim != 2:
            raise InvalidData(f"X must have rows and columns, but its shape is {rows.shape}.")
        if rows.dtype.kind in "biuf":
            return cls(rows.astype(np.float64, copy=False).T, len(rows), names, labels, True)
        return cls(rows.T.tolist(), len(rows), names, labels, True)

    @classmethod
    def from_records(cls, records: Sequence[Any], labels: Any = None) -> Self:
        """From one mapping per row. A key that a record lacks is a missing value."""
        names: dict[str, Any] = {}
        for row, record in enumerate(records):
            if not isinstance(record, Mapping):
                raise InvalidData(f"Row {row} of the records is not an object of named values.")
            names.update(record)
        if len(names) * len(records) > 100 * sum(map(len, records)) + 10**6:
            raise InvalidData("The records share almost no keys. Give each the same columns.")
        columns = [[record.get(name) for record in records] for name in names]
        return cls(columns, len(records), list(names), labels)


def _check_rectangular(rows: Sequence[Any]) -> None:
    for number, row in enumerate(rows):
        if not isinstance(row, list | tuple | np.ndarray):
            raise InvalidData(f"Row {number} of X is not a list. Send even one row as [[…]].")
        if len(row) != len(rows[0]):
            raise InvalidData(
                f"The rows are ragged: row {number} has {len(row)} values, "
                f"but row 0 has {len(rows[0])}."
            )


def _all_numbers(rows: Sequence[Any]) -> bool:
    kinds: set[type] = set()
    for row in rows:
        kinds.update(map(type, row))
    return kinds <= {float, int, bool, type(None)}
