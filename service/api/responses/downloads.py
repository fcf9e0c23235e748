"""Whole tables, streamed as CSV or Parquet."""

import io
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet
from fastapi.responses import StreamingResponse

from engine._compute.arrays import Ints, slices
from engine.tables import spell
from service.api.openapi.operations import CSV
from service.api.responses.answers import preferred
from service.api.responses.spreadsheets import csv_text

Columns = Callable[[Ints], dict[str, list[Any]]]  # of some rows

PARQUET = "application/vnd.apache.parquet"
FILE = {"schema": {"type": "string", "format": "binary"}}
CONTENT = CSV | {PARQUET: FILE}
_PARQUET_ALIASES = "application/x-parquet", "application/parquet"
_ROWS_AT_ONCE = 20_000


def wanted(accept: str, *others: str) -> str | None:
    """None for JSON, or for no preference."""
    kind = preferred(accept, [*CONTENT, *_PARQUET_ALIASES, *others])
    return PARQUET if kind in _PARQUET_ALIASES else kind


def streamed(kind: str, columns: Columns, rows: Ints) -> StreamingResponse:
    write = _parquet if kind == PARQUET else _csv
    return StreamingResponse(write(columns, rows), media_type=kind)


def typed_column(cells: list[Any]) -> pa.Array:
    """A column has one type, so its cells are text unless all are numbers."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {int} and all(abs(cell or 0) < 2**63 for cell in cells):
        return pa.array(cells, pa.int64())
    if kinds == {float}:
        return pa.array(cells, pa.float64())
    return pa.array(map(spell, cells), pa.string())


def parquet_bytes(table: pa.Table, parts: Iterable[slice]) -> Iterator[bytes]:
    sink = io.BytesIO()

    def drained() -> bytes:
        written = sink.getvalue()
        sink.truncate(sink.seek(0))
        return written

    with pyarrow.parquet.ParquetWriter(sink, table.schema, use_dictionary=False) as writer:
        for at in parts:
            writer.write_table(table[at])
            yield drained()
    yield drained()


def _csv(columns: Columns, rows: Ints) -> Iterator[bytes]:
    yield csv_text([[name] for name in columns(rows[:0])]).encode()
    for at in slices(len(rows), _ROWS_AT_ONCE):
        yield csv_text(columns(rows[at]).values()).encode()


def _parquet(columns: Columns, rows: Ints) -> Iterator[bytes]:
    table = pa.table({name: typed_column(cells) for name, cells in columns(rows).items()})
    yield from parquet_bytes(table, slices(len(rows), 10 * _ROWS_AT_ONCE))
