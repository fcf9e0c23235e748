"""Arrow's many types, each brought to one of the few that columns are read from."""

from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import InvalidData

_TEXT = (pa.large_string(), pa.string_view())
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())
_SPARK_VECTOR = ["type", "size", "indices", "values"]
_MAX_ENTRIES = 2**26  # that sparse vectors may expand to


def simplified(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if kind == pa.uuid():
        return _text([cell and str(cell) for cell in column.to_pylist()])
    if kind == pa.bool8():
        return column.cast(pa.int8()).cast(pa.bool_())
    if isinstance(kind, pa.FixedShapeTensorType):
        return pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
    if kind in _TEXT:
        return column.cast(pa.string())
    if kind in _BYTES or pa.types.is_fixed_size_binary(kind):
        return _text([None if cell is None else _decoded(cell) for cell in column.to_pylist()])
    if pa.types.is_decimal(kind):
        return _from_decimals(column)
    if pa.types.is_dictionary(kind) and kind.value_type != pa.string():
        values = [
            simplified(pa.chunked_array([c.dictionary])).take(c.indices) for c in column.chunks
        ]
        if values and len({each.type for each in values}) == 1:
            return pa.chunked_array([c for v in values for c in v.chunks]).dictionary_encode()
    if pa.types.is_struct(kind) and kind.names == _SPARK_VECTOR:
        return _from_spark(column)
    return column


def _text(cells: list[str | None]) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(cells, pa.string())])


def _decoded(cell: bytes) -> str:
    """Older writers store text as bytes. Any other bytes, such as a hash, are given in hex."""
    with suppress(UnicodeDecodeError):
        if b"\0" not in cell:
            return cell.decode()
    return cell.hex()


def _from_decimals(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Whole ones may be ids or classes, so they keep every digit."""
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return column.cast(pa.int64())
    text = column.cast(pa.string())  # a direct cast does not give the nearest float
    return text if column.type.scale == 0 else text.cast(pa.float64())


def _from_spark(column: pa.ChunkedArray) -> pa.ChunkedArray:
    sizes = pc.struct_field(column, "size").cast(pa.int64())
    if (pc.sum(pc.abs(sizes)).as_py() or 0) > _MAX_ENTRIES:
        raise InvalidData(f"The sparse vectors have over {_MAX_ENTRIES:,} entries. Send fewer.")

    def dense(vector: dict[str, Any]) -> list[float]:
        if vector["type"] == 1:
            return vector["values"]
        entries = [0.0] * vector["size"]
        for index, value in zip(vector["indices"], vector["values"], strict=True):
            entries[index] = value
        return entries

    vectors = [vector and dense(vector) for vector in column.to_pylist()]
    return pa.chunked_array([pa.array(vectors, pa.list_(pa.float64()))])
