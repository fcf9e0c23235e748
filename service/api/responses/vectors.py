"""Points in the learned space, streamed as a file."""

import csv
import io
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from fastapi.responses import StreamingResponse

from engine._compute.arrays import Floats, Ints, chunks
from engine.tables import Ids, spell
from service.api.openapi.operations import CSV
from service.api.responses.answers import preferred
from service.api.responses.spreadsheets import safe_cell

PARQUET, NPY = "application/vnd.apache.parquet", "application/x-npy"
CONTENT = CSV | {
    kind: {"schema": {"type": "string", "format": "binary"}} for kind in (PARQUET, NPY)
}
_ALIASES = {
    "application/x-parquet": PARQUET,
    "application/parquet": PARQUET,
    "application/npy": NPY,
}


def wanted(accept: str) -> str | None:
    """None for JSON, or for no preference."""
    kind = preferred(accept, [*CONTENT, *_ALIASES])
    return _ALIASES.get(kind or "", kind)


def streamed(kind: str, points: Floats, numbers: Ints, ids: Ids | None) -> StreamingResponse:
    write = {PARQUET: _parquet, NPY: _npy}.get(kind, _csv)
    return StreamingResponse(write(points, numbers, ids), media_type=kind)


def _npy(points: Floats, numbers: Ints, ids: Ids | None) -> Iterator[bytes]:
    """The matrix alone, in the order of the rows' numbers."""
    header = {"descr": "<f8", "fortran_order": False, "shape": points.shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    yield file.getvalue()
    yield from (points[at].astype("<f8").tobytes() for at in chunks(points))


def _csv(points: Floats, numbers: Ints, ids: Ids | None) -> Iterator[bytes]:
    yield (
        ",".join(["row", "id", *(f"z{axis}" for axis in range(points.shape[1]))]).encode() + b"\r\n"
    )
    for at in chunks(points):
        rows = zip(numbers[at].tolist(), points[at].tolist(), strict=True)
        csv.writer(text := io.StringIO()).writerows(
            [n, safe_cell(ids and ids[n]), *z] for n, z in rows
        )
        yield text.getvalue().encode()


def _parquet(points: Floats, numbers: Ints, ids: Ids | None) -> Iterator[bytes]:
    """A column has one type, so ids are text unless all are whole numbers."""
    names = [ids and ids[number] for number in numbers.tolist()]
    whole = all(name is None or (type(name) is int and abs(name) < 2**63) for name in names)
    column = pa.array(names, pa.int64()) if whole else pa.array(map(spell, names), pa.string())
    vectors = pa.FixedSizeListArray.from_arrays(points.ravel(), points.shape[1])
    table, sink = pa.table({"row": numbers, "id": column, "vector": vectors}), io.BytesIO()

    def drained() -> bytes:
        written = sink.getvalue()
        sink.truncate(sink.seek(0))
        return written

    with pyarrow.parquet.ParquetWriter(sink, table.schema, use_dictionary=False) as writer:
        for at in chunks(points):
            writer.write_table(table[at])
            yield drained()
    yield drained()
