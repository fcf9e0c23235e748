"""From rows, however they are held, to a request's body."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, Protocol, TypeAlias

from nearmargin_client import _frames
from nearmargin_client._errors import InvalidRequest
from nearmargin_client._terminal import Report
from nearmargin_client._values import Document, as_fields, as_list, given, is_pandas, to_json

_BESIDE = ("y", "groups", "ids", "feature_names")  # part of the rows, and not options
_LONG = 2**24  # bytes
_LARGEST_FORM = 1_000_000  # bytes of fields that the service takes beside a file


class _Array(Protocol):
    def __array__(self) -> Any: ...


Rows: TypeAlias = str | os.PathLike[str] | bytes | _Array | Iterable[Any]
Labels: TypeAlias = Iterable[Any] | None


@dataclass(frozen=True)
class Body:
    content: bytes | Path
    fields: dict[str, str] = field(default_factory=dict)
    media_type: str = "application/octet-stream"
    pairs: bytes | None = None  # a second file

    @classmethod
    def of_json(cls, document: Document) -> "Body":
        return cls(to_json(document).encode(), media_type="application/json")

    @contextmanager
    def opened(self, report: Report) -> Iterator[Document]:
        """httpx's arguments for one attempt. A form streams its file, and holds long options."""
        content = self.content
        if (
            isinstance(content, bytes)
            and len(content) <= _LONG
            and not self.fields
            and self.pairs is None
        ):
            yield {"content": content, "headers": {"Content-Type": self.media_type}}
            return
        with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
            rows = "rows", _Watched(file, report), self.media_type
            second = {} if self.pairs is None else {"pairs": ("pairs", self.pairs)}
            yield {"data": self.fields, "files": {"file": rows} | second}


class _Watched:
    """A file that reports how much of it has been sent, if it is long."""

    def __init__(self, file: IO[bytes], report: Report) -> None:
        self._file, self._report, self._size = file, report, file.seek(0, os.SEEK_END)
        self.seek, self.tell = file.seek, file.tell

    def read(self, size: int) -> bytes:
        chunk = self._file.read(size)
        if self._size > _LONG and (self.tell() % 2**20 == 0 or not chunk):
            self._report(self.tell() / self._size, "sending")
        return chunk


def encode(
    X: Rows, options: Mapping[str, Any], *, labelled: bool = False, typed: bool = False
) -> Body:
    """`labelled` rows hold their own labels unless `y` is given. `typed` is for a route that
    decides the columns' types, and so takes `categorical`."""
    if (pairs := options.get("pairs")) is not None:
        alone = encode(X, {**options, "pairs": None}, labelled=labelled, typed=typed)
        return replace(alone, pairs=_pairs_file(pairs))
    beside = {key: _beside(key, options[key]) for key in _BESIDE if options.get(key) is not None}
    rest = given({name: value for name, value in options.items() if name not in _BESIDE})
    if isinstance(X, str | os.PathLike | bytes):
        return _file(X, beside, rest)
    rows: Any = X
    if _frames.is_columnar(rows):
        if beside:  # a file has no place for them
            return Body.of_json({"records": _frames.columnar_records(rows), **beside, **rest})
        return Body(_frames.as_arrow_stream(rows), as_fields(rest))
    if is_pandas(rows, "DataFrame"):
        if typed:
            rest = _frames.with_types(rows, options.get("y"), rest)
        names = _frames.names(rows)
        # In a matrix a group or an id of 3 becomes 3.0. A trained model may have named either.
        keyed = (labelled and not typed) or "group_column" in rest or "id_column" in rest
        if (labelled and "y" not in beside) or not _frames.is_matrix(rows, integers=not keyed):
            return Body.of_json({"records": _frames.records(rows), **beside, **rest})
        rows, beside = rows.to_numpy(), {"feature_names": names} | beside
    if hasattr(rows, "toarray"):  # scipy's sparse matrices
        rows = rows.toarray()
    if hasattr(rows, "__array__") and (body := _npz(rows, beside, as_fields(rest))):
        return body
    return Body.of_json({**_listed(rows), **beside, **rest})


def encode_many(X: Rows, options: Mapping[str, Any]) -> Body:
    """JSON has a low limit, so a pandas frame goes as Arrow wherever that can hold it."""
    return encode(_frames.as_arrow(X) if is_pandas(X, "DataFrame") else X, options)


def _pairs_file(pairs: Any) -> bytes:
    """From a path, a data frame, or a list of records or of (a, b, same)."""
    if isinstance(pairs, str | os.PathLike):
        return Path(pairs).read_bytes()
    listed = _frames.records(pairs) if is_pandas(pairs, "DataFrame") else pairs
    keys = "a", "b", "same"
    records = [p if isinstance(p, Mapping) else dict(zip(keys, p, strict=True)) for p in listed]
    # A question with `same` added is an answer, so its other keys are left out.
    marks = [{key: record[key] for key in keys if key in record} for record in records]
    return to_json(records if any(len(mark) < 3 for mark in marks) else marks).encode()


def _beside(key: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        advice = " To name a column, use `label`." if key == "y" else ""
        raise InvalidRequest("invalid_data", f"`{key}` must be a list of values.{advice}")
    return as_list(values)


def _file(source: str | os.PathLike[str] | bytes, beside: Document, options: Document) -> Body:
    if beside:
        detail = f"`{next(iter(beside))}` cannot go beside a file. Put it in the file."
        raise InvalidRequest("invalid_option", detail)
    if isinstance(source, bytes):
        return Body(source, as_fields(options))
    path = Path(source)
    # A pipe can be read only once, and a retry needs it again.
    return Body(path if path.is_file() else path.read_bytes(), as_fields(options))


def _npz(rows: Any, beside: Document, fields: dict[str, str]) -> Body | None:
    """None where only JSON would keep every value and its type."""
    import numpy as np

    if any(len(set(map(type, values))) > 1 for values in beside.values()):
        return None
    arrays: Document = {"X": np.asarray(rows)} | {k: np.asarray(v) for k, v in beside.items()}
    if (
        any(array.dtype.kind not in "biufU" for array in arrays.values())
        or np.ma.is_masked(rows)
        or sum(map(len, fields.values())) > _LARGEST_FORM
    ):
        return None
    np.savez(file := io.BytesIO(), **arrays)
    return Body(file.getvalue(), fields)


def _listed(rows: Any) -> Document:
    if isinstance(rows, io.IOBase | Mapping) or not isinstance(rows, Iterable):
        raise InvalidRequest(
            "invalid_data",
            "Rows must be a list of lists or of records, an array, a data frame, or a file's path "
            f"or bytes, not {type(rows).__name__}. Send even one row in a list.",
        )
    table: Any = rows
    if names := getattr(getattr(table, "dtype", None), "names", None):  # a structured array
        columns = [as_list(table[name]) for name in names]
        return {"records": _frames.from_columns(names, columns)}
    listed = table if isinstance(table, list) else list(table)
    return {"records" if listed and isinstance(listed[0], Mapping) else "X": listed}
