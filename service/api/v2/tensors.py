"""A tensor's elements, from and to JSON lists and little-endian bytes."""

import reprlib
import struct
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.errors import InvalidData, Unreadable
from service.api.v2.schemas import Datatype

DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype("?"),
    "BYTES": np.dtype(object),
    "BF16": np.dtype("<u2"),  # numpy has none: it is the upper half of an FP32
    **{f"FP{bits}": np.dtype(f"<f{bits // 8}") for bits in (16, 32, 64)},
    **{f"INT{bits}": np.dtype(f"<i{bits // 8}") for bits in (8, 16, 32, 64)},
    **{f"UINT{bits}": np.dtype(f"<u{bits // 8}") for bits in (8, 16, 32, 64)},
}
_JSON_TYPES: dict[str, set[type]] = {
    "BOOL": {bool},
    "BYTES": {str, float, int, bool},  # a row with categories may hold its numbers as they are
    **{name: {float, int} for name in DTYPES if name.startswith(("FP", "BF"))},
    **{name: {int} for name in DTYPES if "INT" in name},
}
_LENGTH = struct.Struct("<I")  # before each element of BYTES


def from_json(data: Any, datatype: Datatype, rows: int, width: int) -> NDArray[Any]:
    """The elements, flat."""
    if not isinstance(data, list):
        raise InvalidData("The input needs `data`, a list, or the parameter `binary_data_size`.")
    if data and isinstance(data[0], list):
        for number, row in enumerate(data):
            if not isinstance(row, list) or len(row) != width:
                raise InvalidData(
                    f"Row {number} of `data` is not a list of {width}, as in `shape`."
                )
        data = list(chain.from_iterable(data))
    _check_amount(rows * width, len(data), "elements")
    allowed = _JSON_TYPES[datatype] | {type(None)}
    if not set(map(type, data)) <= allowed:
        at = next(at for at, element in enumerate(data) if type(element) not in allowed)
        where = f"Row {at // width}, column {at % width}"
        raise InvalidData(f"{where}: {reprlib.repr(data[at])} is not of the datatype {datatype}.")
    return np.array(data, object if datatype == "BYTES" else np.float64)


def from_bytes(data: bytes, datatype: Datatype, rows: int, width: int) -> NDArray[Any]:
    """The elements, flat."""
    if datatype == "BYTES":
        return np.array(_texts(data, rows * width), object)
    _check_amount(rows * width * DTYPES[datatype].itemsize, len(data), "bytes")
    elements = np.frombuffer(data, DTYPES[datatype])
    return (elements.astype(np.uint32) << 16).view(np.float32) if datatype == "BF16" else elements


def to_bytes(elements: NDArray[Any]) -> bytes:
    if elements.dtype != object:
        return elements.tobytes()
    return b"".join(_LENGTH.pack(len(text)) + text for text in map(str.encode, elements))


def _texts(data: bytes, count: int) -> list[str]:
    texts: list[str] = []
    end = 0
    while len(texts) < count and (start := end + _LENGTH.size) <= len(data):
        if (end := start + _LENGTH.unpack_from(data, end)[0]) > len(data):
            raise Unreadable(f"Element {len(texts)} of the input runs past the end of the body.")
        try:
            texts.append(data[start:end].decode())
        except UnicodeDecodeError:
            raise InvalidData(f"Element {len(texts)} of the input is not UTF-8 text.") from None
    _check_amount(count, len(texts), "elements")
    _check_amount(end, len(data), "bytes")
    return texts


def _check_amount(needed: int, sent: int, what: str) -> None:
    if needed != sent:
        raise InvalidData(f"The input's `shape` needs {needed:,} {what}, but it has {sent:,}.")
