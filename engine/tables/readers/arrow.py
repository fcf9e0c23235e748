"""Parquet, and Arrow's own file and stream formats."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from engine.tables.cells.table import Column, Format, Table
from engine.tables.readers.arrow_types import simplified
from engine.tables.readers.request import Request

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def read_parquet(file: IO[bytes], request: Request) -> Table:
    parquet = pyarrow.parquet.ParquetFile(file)
    request.check_shape(parquet.metadata.num_rows, parquet.metadata.num_columns)
    return _gather(parquet.iter_batches(4096), parquet.schema_arrow, "parquet", request)


def read_file(file: IO[bytes], request: Request) -> Table:
    reader = pa.ipc.open_file(file)
    batches = map(reader.get_batch, range(reader.num_record_batches))
    return _gather(batches, reader.schema, "arrow", request)


def read_stream(file: IO[bytes], request: Request) -> Table:
    reader = pa.ipc.open_stream(file)
    return _gather(reader, reader.schema, "arrow", request)


def from_columns(columns: Sequence[Column], names: list[str], rows: int) -> Table:
    """A column of vectors of one length becomes that many columns."""
    spread: list[tuple[str, Column]] = []
    vectors = {}
    for name, column in zip(names, columns, strict=True):
        column = simplified(column) if isinstance(column, pa.ChunkedArray) else column
        if size := _vector_size(column):
            vectors[name] = size
            spread += [(f"{name}[{at}]", pc.list_element(column, at)) for at in range(size)]
        else:
            spread.append((name.strip(), column))
    names = [name for name, _ in spread]
    return Table([column for _, column in spread], rows, names, vectors=vectors)


def from_arrow(cells: pa.Table) -> Table:
    index = (cells.schema.pandas_metadata or {}).get("index_columns", [])
    table = from_columns(cells.columns, cells.column_names, cells.num_rows)
    return replace(table, index=[name for name in index if isinstance(name, str)])


def _vector_size(column: Column) -> int:
    if not (isinstance(column, pa.ChunkedArray) and isinstance(column.type, _LISTS)):
        return 0
    sizes = pc.unique(pc.list_value_length(column).drop_null()).to_pylist()
    entry = column.type.value_type
    numeric = pa.types.is_floating(entry) or pa.types.is_integer(entry)
    return sizes[0] if numeric and len(sizes) == 1 and sizes[0] <= 100_000 else 0


def _gather(
    batches: Iterable[pa.RecordBatch], schema: pa.Schema, kind: str, request: Request
) -> Table:
    kept, rows, size = [], 0, 0
    for batch in batches:
        rows, size = rows + batch.num_rows, size + batch.nbytes
        request.check_shape(rows, batch.num_columns)
        request.limits.enforce("max_file_bytes", size)
        batch.validate(full=True)  # the kernels trust its offsets
        kept.append(batch)
    return replace(from_arrow(pa.Table.from_batches(kept, schema)), format=Format(kind))
