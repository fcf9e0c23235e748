"""NumPy's npy and npz. Nothing in them is ever unpickled."""

import math
import zipfile
from dataclasses import replace
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from engine.errors import InvalidData
from engine.tables.cells.table import Format, Table
from engine.tables.readers.arrow import from_columns
from engine.tables.readers.python import from_rows
from engine.tables.readers.request import Request


def is_npz(file: IO[bytes]) -> bool:
    with zipfile.ZipFile(file) as archive:
        return any(name.endswith(".npy") for name in archive.namelist())


def read_npy(file: IO[bytes], request: Request) -> Table:
    """A bare matrix has no `y` beside it, so it is a table whose label is one of its columns."""
    return replace(_table(_array(file, request)), features_only=False, format=Format("npy"))


def read_npz(file: IO[bytes], request: Request) -> Table:
    with zipfile.ZipFile(file) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist()}
        if len(members) == 1:  # `np.savez(file, X)` calls it arr_0
            members = {"X": next(iter(members.values()))}
        elif "X" not in members and "x" in members:
            members["X"] = members["x"]
        if "X" not in members:
            raise InvalidData(
                f"The npz file needs an array `X`, but has {', '.join(members)[:200]}."
            )
        found = {}
        for key in {"X", "y", "groups", "ids", "feature_names"} & members.keys():
            with archive.open(members[key]) as member:
                found[key] = _array(member, request)
    lists = {key: array.ravel().tolist() for key, array in found.items() if key != "X"}
    names = lists.pop("feature_names", None)
    table = _table(found["X"], None if names is None else list(map(str, names)))
    return replace(table.with_beside(**lists), format=Format("npz"))


def _array(file: IO[bytes], request: Request) -> NDArray[Any]:
    read_header = (
        npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    )
    shape, _, kind = read_header(file)
    if kind.hasobject:
        raise InvalidData(
            "An array holds Python objects, which are not safe to read. Save labels as "
            "`y.astype(str)`, and features as `X.astype(float)`."
        )
    request.check_shape(shape[0] if shape else 0, math.prod(shape[1:]))
    request.limits.enforce("max_file_bytes", math.prod(shape) * kind.itemsize)
    file.seek(0)
    array = npy.read_array(file, allow_pickle=False)
    return np.char.decode(array) if kind.kind == "S" else array


def _table(array: NDArray[Any], names: list[str] | None = None) -> Table:
    if fields := array.dtype.names:
        return from_columns([array[name].tolist() for name in fields], list(fields), len(array))
    return from_rows(array, names)
