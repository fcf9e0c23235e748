"""Names for the kinds of array that the engine passes around."""

import ctypes
import mmap
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import ArrayLike, DTypeLike, NDArray

from engine._compute.supervision import checkpoint

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

# Past this, a sum of squares could overflow float64.
LARGEST_VALUE = 1e150


def frozen(values: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """A contiguous read-only view. numba compiles once for each type of array, and read-only is a
    type of its own, so every kernel takes its inputs in this one form."""
    view = np.ascontiguousarray(values, dtype=dtype).view(np.ndarray)
    view.flags.writeable = False
    return view


def slices(count: int, size: int) -> Iterator[slice]:
    """Cover `count` items in slices of at most `size`."""
    for start in range(0, count, size):
        checkpoint()
        yield slice(start, min(start + size, count))


def chunks(rows: NDArray[Any], cells: int = 2**20) -> Iterator[slice]:
    """Slices of a matrix's rows that are small enough to copy freely. A large mapped matrix is
    never all in memory at once."""
    for at in slices(len(rows), cells // rows.shape[1] + 1):
        yield at
        if len(rows) * rows.shape[1] > 16 * cells:
            release(rows[at])


def gathered(matrix: NDArray[Any], rows: Ints) -> NDArray[Any]:
    """`matrix[rows]`. Even a few rows from all over a mapped file would bring in all its pages."""
    if matrix.size <= 2**24 or np.any(rows[1:] < rows[:-1]):
        return matrix[rows]
    taken = np.empty((len(rows), matrix.shape[1]), matrix.dtype)
    for at in chunks(matrix):
        own = slice(*np.searchsorted(rows, [at.start, at.stop]))
        taken[own] = matrix[rows[own]]
    return taken


def codes_by_first_appearance(values: ArrayLike) -> Ints:
    """Number distinct values in the order met, so that renaming them changes nothing."""
    _, first, codes = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]


def release(array: NDArray[Any]) -> None:
    """If an array is part of a mapped file, give its pages back until they are next read."""
    owner: Any = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, memoryview) and owner.readonly and isinstance(owner.obj, mmap.mmap):
        start, stop = np.subtract(
            byte_bounds(array), np.frombuffer(owner.obj, np.uint8).ctypes.data
        )
        start -= start % mmap.PAGESIZE
        owner.obj.madvise(mmap.MADV_DONTNEED, start, stop - start)


def release_freed() -> None:
    """Give back the memory that glibc keeps of freed arrays. The large ones that come next get
    new mappings, and would never reuse it."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def sample(rows: int, most: int, seed: int = 0) -> Ints:
    """At most `most` of that many rows, in their own order."""
    return np.arange(rows) if rows <= most else np.sort(shuffled(rows, seed)[:most])


def shuffled(rows: int, seed: int = 0) -> Ints:
    """The rows in a random order, of which every `sample` with this seed is a prefix."""
    return np.random.default_rng(seed).permutation(rows)
