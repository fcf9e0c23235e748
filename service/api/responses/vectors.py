"""Points in the learned space, streamed as a file."""

import csv
import io
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from fastapi.responses import StreamingResponse

from engine._compute.arrays import Floats, Ints, chunks
from engine.inference.table import typed_column
from engine.tables import Ids
from service.api.responses import downloads
from service.api.responses.spreadsheets import safe_cell

NPY = "application/x-npy"
CONTENT = downloads.CONTENT | {NPY: downloads.FILE}


def wanted(accept: str) -> str | None:
    """None for JSON, or for no preference."""
    kind = downloads.wanted(accept, NPY, "application/npy")
    return NPY if kind == "application/npy" else kind


def streamed(kind: str, points: Floats, numbers: Ints, ids: Ids | None) -> StreamingResponse:
    write = {downloads.PARQUET: _parquet, NPY: _npy}.get(kind, _csv)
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
    names = typed_column([ids and ids[number] for number in numbers.tolist()])
    vectors = pa.FixedSizeListArray.from_arrays(points.ravel(), points.shape[1])
    table = pa.table({"row": numbers, "id": names, "vector": vectors})
    yield from downloads.parquet_bytes(table.schema, (table[at] for at in chunks(points)))
