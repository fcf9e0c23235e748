"""Tables that are already in memory: matrices, lists, records and data frames."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from engine.errors import InvalidData
from engine.tables.cells import as_floats
from engine.tables.readers.arrow import from_columns
from engine.tables.table import Column, Table


def from_python(rows: Any, labels: Any = None, groups: Any = None) -> Table:
    if hasattr(rows, "columns"):
        table = _from_frame(rows)
    elif len(rows) and isinstance(rows[0], Mapping):
        table = from_records(rows)
    else:
        table = from_rows(rows)
    return table.with_beside(y=labels, groups=groups)


def from_rows(rows: Any, names: list[str] | None = None) -> Table:
    """From a matrix, or a list of lists."""
    if not isinstance(rows, np.ndarray):
        if not _cell_types(rows) <= {float, int, bool, type(None)}:
            return Table(list(zip(*rows, strict=True)), len(rows), names, features_only=True)
        rows = as_floats(rows).reshape(len(rows), -1 if rows else 0)
    if rows.ndim != 2:
        raise InvalidData(f"X must have rows and columns, but its shape is {rows.shape}.")
    if rows.dtype.kind in "biuf":
        return Table(rows.astype(np.float64, copy=False).T, len(rows), names, features_only=True)
    return Table(rows.T.tolist(), len(rows), names, features_only=True)


def from_records(records: Sequence[Any]) -> Table:
    """From one mapping per row. A key that a record lacks is a missing value."""
    names: dict[str, Any] = {}
    for row, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise InvalidData(f"Row {row} of the records is not an object of named values.")
        names.update(record)
    # The fullest record sets the order, so that a key which the first one lacks is not taken for
    # the last column, and so for the label.
    names = {**max(records, key=len, default={}), **names}
    if len(names) * len(records) > 100 * sum(map(len, records)) + 10**6:
        raise InvalidData("The records share almost no keys. Give each the same columns.")
    columns = [_vectors([record.get(name) for record in records]) for name in names]
    return from_columns(columns, list(map(str, names)), len(records))


def _cell_types(rows: Sequence[Any]) -> set[type]:
    kinds: set[type] = set()
    for number, row in enumerate(rows):
        if not isinstance(row, list | tuple | np.ndarray):
            raise InvalidData(f"Row {number} of X is not a list. Send even one row as [[…]].")
        if len(row) != len(rows[0]):
            raise InvalidData(
                f"The rows are ragged: row {number} has {len(row)} values, "
                f"but row 0 has {len(rows[0])}."
            )
        kinds.update(map(type, row))
        if list in kinds or dict in kinds:
            at = next(at for at, cell in enumerate(row) if isinstance(cell, list | dict))
            raise InvalidData(f"Row {number}, column 'x{at}': a cell of X must be a single value.")
    return kinds


def _vectors(cells: list[Any]) -> Column:
    """A column of lists, such as embeddings, as Arrow would hold it."""
    if isinstance(next((cell for cell in cells if cell is not None), None), list):
        with suppress(pa.ArrowException, OverflowError):
            return pa.chunked_array([pa.array(cells, pa.list_(pa.float64()))])
    return cells


def _from_frame(frame: Any) -> Table:
    def column(series: Any) -> Column:
        try:
            return pa.table([pa.array(series, from_pandas=True)], ["cells"])[0]
        except (pa.ArrowException, OverflowError):  # of mixed types, or past 64 bits
            return series.astype(object).where(series.notna(), None).tolist()

    columns = [column(frame.iloc[:, at]) for at in range(frame.shape[1])]
    return from_columns(columns, list(map(str, frame.columns)), len(frame))
