"""Models on disk: a joblib file of plain data, followed by its SHA-256.

joblib is pickle, which can run code. So a file holds only builtins and arrays, never an object of
ours, and the loader refuses every other global. Plain `joblib.load` ignores the trailing checksum.
"""

import functools
import hashlib
import math
import mmap
import os
import pickle
import secrets
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import numpy as np
from joblib.numpy_pickle import NumpyArrayWrapper, NumpyPickler, NumpyUnpickler
from numpy.typing import NDArray
from pydantic import ConfigDict, TypeAdapter

from engine.errors import ArtifactDamaged
from engine.model import Model

FORMAT = 1
_CHECKSUM_BYTES = 64
_CACHE_LINE = 64
_WRAPPER = ("joblib.numpy_pickle", "NumpyArrayWrapper")
_ALLOWED = {_WRAPPER, ("numpy", "ndarray"), ("numpy", "dtype")}

Stored = TypeVar("Stored")


def save(model: Model, path: str | os.PathLike[str]) -> str:
    """Write a model, all at once or not at all. Returns the file's checksum."""
    return write(model, Path(path))


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model that `save` wrote or that the service's `/artifact` gave."""
    with Path(path).open("rb") as file:
        return read(Model, file)


def write(content: Any, path: Path) -> str:
    """Store a dataclass of builtins, arrays and other such dataclasses."""
    plain = _adapter(content.__class__).dump_python([content])[0]
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("w+b") as file:
            _AligningPickler(file).dump({"format": FORMAT, "content": plain})
            checksum = _sha256(file, file.tell())
            file.write(checksum.encode())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return checksum


def read(
    kind: type[Stored], file: IO[bytes], checksum: str | None = None, *, mapped: bool = False
) -> Stored:
    """Load a stored dataclass. Its arrays are read-only views of one buffer: a copy of the file or,
    if `mapped`, the file itself, which processes then share and which must not change."""
    verify(file, checksum)
    if mapped:
        buffer = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    else:  # unlike `bytes`, this starts on a cache line, and goes back to the system when freed
        buffer = mmap.mmap(-1, os.fstat(file.fileno()).st_size, mmap.MAP_PRIVATE)
        file.readinto(buffer)  # type: ignore[attr-defined]
    try:
        stored = _PlainUnpickler("", buffer, ensure_native_byte_order=False).load()
        if (version := stored["format"]) != FORMAT:
            raise ValueError(f"it has format {version}, and this release reads {FORMAT}")
        return _adapter(cast(Any, kind)).validate_python([stored["content"]])[0]
    except (pickle.UnpicklingError, ValueError, TypeError, KeyError, EOFError) as error:
        raise ArtifactDamaged(f"The artifact cannot be read: {error}.") from error


def verify(file: IO[bytes], checksum: str | None = None) -> None:
    """Check a file against the checksum at its end, and against one kept elsewhere. Rewinds it."""
    actual = _sha256(file, file.seek(0, os.SEEK_END) - _CHECKSUM_BYTES)
    if file.read() != actual.encode() or checksum not in (None, actual):
        raise ArtifactDamaged("The artifact has been altered or cut short: its checksum is wrong.")
    file.seek(0)


def prepare(*kinds: type) -> None:
    """Work out how these are stored now, rather than on first use."""
    for kind in kinds:
        _adapter(kind)


def _sha256(file: IO[bytes], size: int) -> str:
    digest = hashlib.sha256()
    file.seek(0)
    for start in range(0, size, 2**20):
        digest.update(file.read(min(2**20, size - start)))
    return digest.hexdigest()


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    # pydantic takes no settings for a bare dataclass, but it does for a list of them.
    return TypeAdapter(list[kind], config=ConfigDict(arbitrary_types_allowed=True))


class _AligningPickler(NumpyPickler):
    def _create_array_wrapper(self, array: NDArray[Any]) -> NumpyArrayWrapper:
        wrapper = super()._create_array_wrapper(array)
        wrapper.numpy_array_alignment_bytes = _CACHE_LINE
        return wrapper


class _View(NumpyArrayWrapper):
    """joblib's own mapping would hold a file descriptor for each array."""

    def read(self, unpickler: NumpyUnpickler, ensure_native_byte_order: bool) -> NDArray[Any]:
        if self.dtype.hasobject:
            raise pickle.UnpicklingError("it holds an array of objects, which no model does")
        buffer = unpickler.file_handle
        start = buffer.read_byte() + buffer.tell()  # the first byte counts the padding
        array = np.frombuffer(buffer, self.dtype, math.prod(self.shape), start)
        array.flags.writeable = False
        buffer.seek(start + array.nbytes)
        return array.reshape(self.shape, order=self.order)


class _PlainUnpickler(NumpyUnpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"it refers to {module}.{name}, which no model does")
        return _View if (module, name) == _WRAPPER else super().find_class(module, name)
