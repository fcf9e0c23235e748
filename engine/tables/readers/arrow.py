"""Parquet, and Arrow's own file and stream formats."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import IO, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from engine._compute.arrays import slices
from engine.tables.cells.table import Column, Format, Table
from engine.tables.readers.arrow_types import simplified
from engine.tables.readers.request import Request

Batch = TypeVar("Batch", pa.RecordBatch, pa.Table)

SIGNATURES = _PARQUET, _FILE, _STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"
_BATCH_ROWS = 4096
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


class _Opened(NamedTuple):
    kind: str
    schema: pa.Schema
    batches: Iterable[pa.RecordBatch]


def read(file: IO[bytes], request: Request) -> Table:
    return _gather(_open(file, request), request)


def read_in_pieces(file: IO[bytes], request: Request, size: int) -> Iterator[Table]:
    """Each of about `size` bytes in memory. There is at least one."""
    with request.decoding("file"):
        opened, rows = _open(file, request), 0
        small = (each[at] for each in opened.batches for at in slices(len(each), _BATCH_ROWS))
        for run in runs_of(small, size):
            request.check_shape(rows := rows + sum(map(len, run)), len(opened.schema))
            yield _gather(opened._replace(batches=run), request)


def runs_of(batches: Iterable[Batch], size: int) -> Iterator[list[Batch]]:
    """Consecutive batches or tables, of about `size` bytes together. With none, one empty run."""
    run, held = list[Batch](), 0
    for batch in batches:
        if held >= size:
            yield run
            run, held = [], 0
        run.append(batch)
        held += batch.nbytes
    yield run


def _open(file: IO[bytes], request: Request) -> _Opened:
    magic = file.read(4)
    file.seek(0)
    if magic == _PARQUET:
        parquet = pyarrow.parquet.ParquetFile(file, pre_buffer=False, buffer_size=2**20)
        request.check_shape(parquet.metadata.num_rows, parquet.metadata.num_columns)
        return _Opened("parquet", parquet.schema_arrow, parquet.iter_batches(_BATCH_ROWS))
    if magic == _STREAM:
        stream = pa.ipc.open_stream(file)
        return _Opened("arrow", stream.schema, stream)
    reader = pa.ipc.open_file(file)
    return _Opened("arrow", reader.schema, map(reader.get_batch, range(reader.num_record_batches)))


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


def _gather(opened: _Opened, request: Request) -> Table:
    kept, rows, size = [], 0, 0
    for batch in opened.batches:
        rows, size = rows + batch.num_rows, size + batch.nbytes
        request.check_shape(rows, batch.num_columns)
        request.limits.enforce("max_file_bytes", size)
        batch.validate(full=True)  # the kernels trust its offsets
        kept.append(batch)
    cells = pa.Table.from_batches(kept, opened.schema)
    return replace(from_arrow(cells), format=Format(opened.kind))
