"""Tables that are already in memory: matrices, lists, records and data frames."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from engine.errors import InvalidData
from engine.tables.cells.forms import as_floats
from engine.tables.cells.table import Column, Refusals, Table, as_list, fold
from engine.tables.readers.arrow import from_arrow, from_columns


def from_python(rows: Any, labels: Any = None, groups: Any = None) -> Table:
    rows = rows.collect() if hasattr(rows, "collect_schema") and hasattr(rows, "collect") else rows
    if hasattr(rows, "to_frame") and not hasattr(rows, "columns"):  # a series, as of messages
        rows = as_list(rows)
    if hasattr(rows, "iloc") and hasattr(rows, "columns"):
        table = _from_frame(rows)
    elif hasattr(rows, "columns"):  # polars and the like export Arrow
        table = from_arrow(pa.table(rows))
    elif hasattr(rows, "toarray"):  # scipy's sparse matrices
        table = from_rows(rows.toarray())
    elif len(rows) and isinstance(rows[0], Mapping):
        table = from_records(rows)
    else:
        table = from_rows(rows)
    return table.with_beside(y=labels, groups=groups)


def from_rows(rows: Any, names: list[str] | None = None) -> Table:
    """From a matrix, a list of lists, or a list of texts."""
    rows = _in_rows(rows)
    if not isinstance(rows, np.ndarray):
        kinds = _cell_types(rows)
        matrix = as_floats(rows) if kinds <= {float, int, bool, type(None)} else None
        if matrix is None or (int in kinds and (np.abs(matrix) >= 2**53).any()):  # digits lost
            return Table(list(zip(*rows, strict=True)), len(rows), names, features_only=True)
        rows = matrix.reshape(len(rows), -1 if rows else 0)
    if rows.ndim != 2:
        raise InvalidData(f"X must have rows and columns, but its shape is {rows.shape}.")
    if rows.dtype.kind in "biuf":
        return Table(rows.astype(np.float64, copy=False).T, len(rows), names, features_only=True)
    return Table(rows.T.tolist(), len(rows), names, features_only=True)


def from_uneven_rows(rows: list[Any], names: list[str] | None, widths: Sequence[int]) -> Table:
    """From a list in which what is no row of the commonest of these widths is skipped."""
    rows = _in_rows(rows)
    found = Counter(len(row) for row in rows if isinstance(row, list))
    width = len(names) if names else max(widths, key=found.__getitem__)

    def is_row(row: Any) -> bool:
        sized = isinstance(row, list) and len(row) == width
        return sized and not any(isinstance(cell, list | dict) for cell in row)

    refusals, sound = Refusals(skip=True), list(map(is_row, rows))
    odd = [number for number, fits in enumerate(sound) if not fits]
    refusals.add(odd, None, lambda row: f"Row {row} of X is not a list of {width} single values.")
    even = [row if fits else [None] * width for row, fits in zip(rows, sound, strict=True)]
    return replace(from_rows(even, names), errors=refusals.by_row())


def from_records(records: Sequence[Any], *, skip_errors: bool = False) -> Table:
    """From one mapping per row. A key that a record lacks is a missing value."""
    refusals = Refusals(skip=skip_errors)
    odd = [row for row, record in enumerate(records) if not isinstance(record, Mapping)]
    refusals.add(odd, None, "Row {} of the records is not an object of named values.".format)
    records = _alike([record if isinstance(record, Mapping) else {} for record in records])
    names: dict[str, Any] = {}
    for record in records:
        names.update(record)
    # The fullest record sets the order, so that a key which the first one lacks is not taken for
    # the last column, and so for the label.
    fullest: Mapping[str, Any] = max(records, key=len, default={})
    names = {**fullest, **names}
    if len(names) * len(records) > 100 * sum(map(len, records)) + 10**6:
        raise InvalidData("The records share almost no keys. Give each the same columns.")
    columns = [_vectors([record.get(name) for record in records]) for name in names]
    table = from_columns(columns, list(map(str, names)), len(records))
    omitted = {}
    if any(len(record) < len(names) for record in records):
        omitted = {str(name): np.array([name not in each for each in records]) for name in names}
    return replace(table, of_records=True, omitted=omitted, errors=refusals.by_row())


def _in_rows(rows: Any) -> Any:
    """Each of a list of texts is a row of one cell."""
    if getattr(rows, "ndim", 1) != 1 or not all(isinstance(row, str | None) for row in rows):
        return rows
    return [[row] for row in rows] if any(row is not None for row in rows) else rows


def _alike(records: list[Mapping[Any, Any]]) -> list[Mapping[Any, Any]]:
    """With one spelling for keys that differ only in case or spacing, unless a record has both."""
    if len(records) < 2:
        return records
    first: dict[str, Any] = {}
    keys = dict.fromkeys(itertools.chain.from_iterable(records))
    usual = {key: first.setdefault(fold(str(key)), key) for key in keys}
    if len(first) == len(usual):
        return records
    renamed = [{usual[key]: cell for key, cell in record.items()} for record in records]
    return list(renamed) if sum(map(len, renamed)) == sum(map(len, records)) else records


def _cell_types(rows: Sequence[Any]) -> set[type]:
    kinds: set[type] = set()
    for number, row in enumerate(rows):
        if not isinstance(row, list | tuple | np.ndarray):
            raise InvalidData(
                f"Row {number} of X is not a list. Send even one row as [[…]].", row=number
            )
        if len(row) != len(rows[0]):
            raise InvalidData(
                f"The rows are ragged: row {number} has {len(row)} values, "
                f"but row 0 has {len(rows[0])}."
            )
        kinds.update(map(type, row))
        if list in kinds or dict in kinds:
            at = next(at for at, cell in enumerate(row) if isinstance(cell, list | dict))
            raise InvalidData(
                f"Row {number}, column 'x{at}': a cell of X must be a single value.", row=number
            )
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
