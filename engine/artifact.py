"""Models on disk: a joblib file of plain data, followed by its SHA-256.

joblib is pickle, which can run code. So a file holds only builtins and arrays, never an object of
ours, and the loader refuses every other global. Plain `joblib.load` ignores the trailing checksum.
"""

import hashlib
import os
import pickle
import secrets
from pathlib import Path
from typing import IO, Any, TypeVar

import joblib
from joblib.numpy_pickle import NumpyUnpickler
from pydantic import ConfigDict, TypeAdapter

from engine.errors import ArtifactDamaged
from engine.model import Model

FORMAT = 1
_CHECKSUM_BYTES = 64
_ALLOWED = {("joblib.numpy_pickle", "NumpyArrayWrapper"), ("numpy", "ndarray"), ("numpy", "dtype")}

Stored = TypeVar("Stored")


def save(model: Model, path: str | os.PathLike[str]) -> str:
    """Write a model, all at once or not at all. Returns the file's checksum."""
    return write(model, Path(path))


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model that `save` wrote or that the service's `/artifact` gave."""
    return read(Model, Path(path))


def write(content: Any, path: Path) -> str:
    """Store a dataclass of builtins, arrays and other such dataclasses."""
    plain = _adapter(type(content)).dump_python([content])[0]
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("w+b") as file:
            joblib.dump({"format": FORMAT, "content": plain}, file)
            checksum = _sha256(file, file.tell())
            file.write(checksum.encode())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return checksum


def read(kind: type[Stored], path: Path, checksum: str | None = None) -> Stored:
    """Load a stored dataclass. It is copied, not mapped: a mapping would hold a file descriptor for
    each array, and would change with the file after its checksum had been checked."""
    with path.open("rb") as file:
        verify(file, checksum)
        try:
            stored = _PlainUnpickler(str(path), file, ensure_native_byte_order=True).load()
            if (version := stored["format"]) != FORMAT:
                raise ValueError(f"it has format {version}, and this release reads {FORMAT}")
            return _adapter(kind).validate_python([stored["content"]])[0]
        except (pickle.UnpicklingError, ValueError, TypeError, KeyError, EOFError) as error:
            raise ArtifactDamaged(f"The artifact cannot be read: {error}.") from error


def verify(file: IO[bytes], checksum: str | None = None) -> None:
    """Check a file against the checksum at its end, and against one kept elsewhere. Rewinds it."""
    actual = _sha256(file, file.seek(0, os.SEEK_END) - _CHECKSUM_BYTES)
    if file.read() != actual.encode() or checksum not in (None, actual):
        raise ArtifactDamaged("The artifact has been altered or cut short: its checksum is wrong.")
    file.seek(0)


def _sha256(file: IO[bytes], size: int) -> str:
    digest = hashlib.sha256()
    file.seek(0)
    for start in range(0, size, 2**20):
        digest.update(file.read(min(2**20, size - start)))
    return digest.hexdigest()


def _adapter(kind: Any) -> TypeAdapter[Any]:
    # pydantic takes no settings for a bare dataclass, but it does for a list of them.
    return TypeAdapter(list[kind], config=ConfigDict(arbitrary_types_allowed=True))


class _PlainUnpickler(NumpyUnpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"it refers to {module}.{name}, which no model does")
        return super().find_class(module, name)
