"""Models on disk: a joblib file of plain data, followed by its SHA-256.

joblib is pickle, which can run code. So a file holds only builtins and arrays, never an object of
ours, and the loader refuses every other global. Plain `joblib.load` ignores the trailing checksum.
"""

import hashlib
import math
import mmap
import os
import pickle
import secrets
import threading
from pathlib import Path
from typing import IO, Any

import joblib
import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import release
from engine.errors import ArtifactDamaged
from engine.model import Model, Trained
from engine.stored import schema
from engine.stored.migrations import MIGRATIONS

_CHECKSUM_BYTES = 64
_reading = threading.local()  # the buffer at hand, which pickle has no way to pass to an object


def save(model: Trained, path: str | os.PathLike[str]) -> str:
    """Write a model, all at once or not at all. Returns the file's checksum."""
    return write(Path(path), model=model)


def load(path: str | os.PathLike[str]) -> Model | Any:
    """Open a model that `save` wrote or that the service's `/artifact` gave, in this release or an
    earlier one. The file is never changed."""
    with Path(path).open("rb") as file:
        if (parts := read(file)).keys() != {"model"}:
            raise ArtifactDamaged("The file holds a queued job or a delta, not a whole model.")
    if text_model := parts["model"].schema.text_model:
        text_model.open()  # now, so that the first prediction does not find it missing
    return parts["model"]


def write(path: Path, **parts: Any) -> str:
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}.part")
    try:
        draft.touch(0o600)  # it holds training rows
        with draft.open("wb") as file:
            summed = _Summed(file, parts["model"].served.values.dense if "model" in parts else None)
            joblib.dump({"format": schema.FORMAT, "content": schema.dump(parts)}, summed)
            checksum = summed.digest.hexdigest()
            file.write(checksum.encode())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return checksum


def read(file: IO[bytes], checksum: str | None = None, *, mapped: bool = False) -> dict[str, Any]:
    """The parts that were written. Their arrays are read-only views of one buffer: a copy of the
    file or, if `mapped`, the file itself, which processes then share and which must not change."""
    if mapped:
        verify(file, checksum)
        buffer = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    else:  # unlike `bytes`, this is aligned, and goes back to the system when freed
        buffer = mmap.mmap(-1, os.fstat(file.fileno()).st_size or 1, mmap.MAP_PRIVATE)
        file.seek(0)
        file.readinto(buffer)  # type: ignore[attr-defined]
        verify(buffer, checksum)  # the copy, since the file may be changing
    try:
        _reading.buffer = buffer
        stored = _unwrapped(_PlainUnpickler(buffer).load())
        if (version := stored["format"]) > schema.FORMAT:
            raise ArtifactDamaged(
                f"The artifact was written by a newer release of nearmargin: it has format "
                f"{version}, and this release reads up to {schema.FORMAT}. Upgrade to open it."
            )
        for step in range(version, schema.FORMAT):
            stored["content"] = MIGRATIONS[step](stored["content"])
        return schema.load(stored["content"])
    except (pickle.UnpicklingError, ValueError, TypeError, LookupError, EOFError) as error:
        raise ArtifactDamaged(f"The artifact cannot be read: {error}.") from error
    finally:
        del _reading.buffer


def verify(file: IO[bytes] | mmap.mmap, checksum: str | None = None) -> None:
    """Check a file against the checksum at its end, and against one kept elsewhere. Rewinds it."""
    file.seek(0, os.SEEK_END)
    actual = _sha256(file, file.tell() - _CHECKSUM_BYTES)
    if file.read() != actual.encode() or checksum not in (None, actual):
        raise ArtifactDamaged("The artifact has been altered or cut short: its checksum is wrong.")
    file.seek(0)


def _sha256(file: IO[bytes] | mmap.mmap, size: int) -> str:
    digest = hashlib.sha256()
    file.seek(0)
    for start in range(0, size, 2**20):
        digest.update(file.read(min(2**20, size - start)))
    return digest.hexdigest()


class _Summed:
    """A file that sums what is written. `rows` may be mapped, and so need not stay in memory."""

    def __init__(self, file: IO[bytes], rows: NDArray[Any] | None) -> None:
        self._file, self._rows, self.digest, self.tell = file, rows, hashlib.sha256(), file.tell

    def write(self, data: bytes) -> int:
        self.digest.update(data)
        if self._rows is not None and len(data) > 2**23:
            release(self._rows)
        return self._file.write(data)


class _Array:
    """joblib pickles an array's description, and follows that with padding and the raw bytes."""

    def __setstate__(self, described: dict[str, Any]) -> None:
        buffer, dtype, shape = _reading.buffer, described["dtype"], described["shape"]
        if dtype.hasobject:
            raise pickle.UnpicklingError("it holds an array of objects, which no model does")
        start = buffer.read_byte() + buffer.tell()  # the first byte counts the padding
        flat = np.frombuffer(buffer, dtype, math.prod(shape), start)
        flat.flags.writeable = False
        buffer.seek(start + flat.nbytes)
        self.array = flat.reshape(shape, order=described["order"])


_ALLOWED = {
    "joblib.numpy_pickle.NumpyArrayWrapper": _Array,
    "numpy.ndarray": None,  # named in each description, and never called
    "numpy.dtype": np.dtype,
}


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in _ALLOWED:
            raise pickle.UnpicklingError(f"it refers to {module}.{name}, which no model does")
        return _ALLOWED[f"{module}.{name}"]


def _unwrapped(value: Any) -> Any:
    return value.array if isinstance(value, _Array) else schema.each(_unwrapped, value)
