"""Whole tables, streamed as CSV or Parquet."""

import io
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet
from fastapi.responses import StreamingResponse

from engine._compute.arrays import Ints, slices
from engine.inference.table import typed_column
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


def parquet_bytes(schema: pa.Schema, parts: Iterable[pa.Table]) -> Iterator[bytes]:
    sink = io.BytesIO()

    def drained() -> bytes:
        written = sink.getvalue()
        sink.truncate(sink.seek(0))
        return written

    with pyarrow.parquet.ParquetWriter(sink, schema, use_dictionary=False) as writer:
        for part in parts:
            writer.write_table(part)
            yield drained()
    yield drained()


def csv_bytes(names: Iterable[str], parts: Iterable[Iterable[list[Any]]]) -> Iterator[bytes]:
    yield csv_text([[name] for name in names]).encode()
    yield from (csv_text(columns).encode() for columns in parts)


def _csv(columns: Columns, rows: Ints) -> Iterator[bytes]:
    parts = (columns(rows[at]).values() for at in slices(len(rows), _ROWS_AT_ONCE))
    yield from csv_bytes(columns(rows[:0]), parts)


def _parquet(columns: Columns, rows: Ints) -> Iterator[bytes]:
    table = pa.table({name: typed_column(cells) for name, cells in columns(rows).items()})
    parts = (table[at] for at in slices(len(rows), 10 * _ROWS_AT_ONCE))
    yield from parquet_bytes(table.schema, parts)
