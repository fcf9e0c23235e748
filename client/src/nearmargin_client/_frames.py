"""Data frames, with their columns' names and types."""

import io
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from nearmargin_client._errors import InvalidRequest
from nearmargin_client._values import Document, as_list

_SAMPLE = 1000  # rows


def is_columnar(rows: Any) -> bool:
    """Whether these are a polars frame, or an Arrow table or batch."""
    return hasattr(rows, "to_dicts") or hasattr(rows, "column_names")


def columnar_records(frame: Any) -> list[Document]:
    return frame.to_dicts() if hasattr(frame, "to_dicts") else frame.to_pylist()


def as_arrow_stream(frame: Any) -> bytes:
    """Written by the frame's own library, so that every column keeps its type."""
    file = io.BytesIO()
    if hasattr(frame, "write_ipc_stream"):
        frame.write_ipc_stream(file)
    else:
        import pyarrow as pa

        with pa.ipc.new_stream(file, frame.schema) as writer:
            writer.write(frame)
    return file.getvalue()


def as_arrow(frame: Any) -> Any:
    """The frame itself, without pyarrow or with a column of mixed types."""
    named = frame.set_axis(names(frame), axis=1)
    with suppress(ImportError, TypeError, ValueError, NotImplementedError):  # Arrow's are these
        import pyarrow as pa

        return pa.Table.from_pandas(named, preserve_index=False)
    return frame


def names(frame: Any) -> list[str]:
    found = list(map(str, frame.columns))
    for name, count in Counter(found).items():
        if count > 1:  # a record would keep only the last
            detail = f"{count} columns are named {name!r}. Rename all but one."
            raise InvalidRequest("invalid_data", detail)
    return found


def records(frame: Any) -> list[Document]:
    return from_columns(names(frame), [as_list(column) for _, column in frame.items()])


def from_columns(keys: Sequence[str], columns: list[list[Any]]) -> list[Document]:
    return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]


def with_types(frame: Any, y: Any, options: Document) -> Document:
    """The options, and what JSON cannot say: which columns are categories, and the label's name."""
    options, known = dict(options), names(frame)
    asked, numeric = options.get("categorical", []), options.get("numeric", [])
    kinds = zip(known, frame.dtypes, strict=True)
    found = [name for name, kind in kinds if kind.name == "category" and name not in numeric]
    if found and not isinstance(asked, str):
        options["categorical"] = [*asked, *found]
    label = getattr(y, "name", None)
    if isinstance(label, str) and label.casefold() not in map(str.casefold, known):
        options.setdefault("label", label)
    return options


def is_matrix(frame: Any, *, integers: bool) -> bool:
    """Whether the frame means the same as an array, of which every column is a numeric feature.
    In a table, the service also looks for ids and for empty columns."""
    import numpy as np

    allowed = "iuf" if integers else "f"
    if not all(isinstance(kind, np.dtype) and kind.kind in allowed for kind in frame.dtypes):
        return False
    if frame.empty or "id" in map(str.casefold, names(frame)):
        return False
    for column in frame.head(_SAMPLE).to_numpy(float).T:
        values = column[~np.isnan(column)]
        if (values == values.round()).all() and len(np.unique(values)) >= len(values) / 2:
            return False
    return True
