"""Python's, numpy's and pandas's values as JSON, without importing either library."""

import datetime
import json
import sys
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, TypeAlias
from uuid import UUID

from nearmargin_client._errors import InvalidRequest

Document: TypeAlias = dict[str, Any]
Label: TypeAlias = bool | int | float | str


def to_json(value: Any) -> str:
    """NaN and Infinity go as they are: the service fills the one, and says where the other is."""
    try:
        return json.dumps(value, separators=(",", ":"), default=_simpler)
    except (TypeError, ValueError) as error:
        raise InvalidRequest("invalid_data", f"This cannot be sent as JSON: {error}.") from None


def given(options: Mapping[str, Any]) -> Document:
    """Without those that are None. A mapping's keys may be numpy's, as a `class_weight`'s are."""
    return {
        name: {_plain(key): item for key, item in value.items()}
        if isinstance(value, Mapping)
        else _plain(value)
        for name, value in options.items()
        if value is not None
    }


def as_fields(options: Mapping[str, Any]) -> dict[str, str]:
    """In a query or a form, all but text is written as JSON."""
    return {k: v if isinstance(v, str) else to_json(v) for k, v in given(options).items()}


def as_list(values: Iterable[Any]) -> list[Any]:
    """A series, an array or any other iterable, with None where pandas has a missing value."""
    column: Any = values
    if getattr(column, "shape", ())[1:] == (1,):
        column = column.squeeze(axis=1) if hasattr(column, "squeeze") else column[:, 0]
    if is_pandas(column, "Series"):
        return column.astype(object).where(column.notna(), None).tolist()
    for export in ("to_pylist", "to_list"):  # Arrow's and polars' own, which keep whole numbers
        if hasattr(column, export):
            return getattr(column, export)()
    return _simpler(column) if hasattr(column, "tolist") else list(map(_plain, column))


def is_pandas(value: Any, kind: str) -> bool:
    """Whoever holds one has imported pandas already."""
    return isinstance(value, getattr(sys.modules.get("pandas"), kind, ()))


def _plain(value: Any) -> Any:
    return _simpler(value) if hasattr(value, "tolist") else value


def _simpler(value: Any) -> Any:
    if any(value is getattr(sys.modules.get("pandas"), name, None) for name in ("NA", "NaT")):
        return None
    if hasattr(value, "tolist"):
        if hasattr(value, "flags") and getattr(value.dtype, "kind", "") in ("M", "m"):
            value = value.astype(f"{value.dtype.kind}8[us]")  # nanoseconds would become integers
        return value.tolist()
    match value:
        case datetime.date() | datetime.time():
            return value.isoformat()
        case datetime.timedelta():
            size = abs(value)  # in ISO 8601, since a bare number takes its column's unit
            sign = "-" if value.days < 0 else ""
            return f"{sign}P{size.days}DT{size.seconds}.{size.microseconds:06}S"
        case Decimal():
            whole = value.is_finite() and value == value.to_integral_value()
            return int(value) if whole else float(value)
        case UUID():
            return str(value)
        case bytes():
            return value.decode()
        case Mapping():
            return dict(value)
        case Iterable():
            return list(value)
    if is_pandas(value, "Interval") or is_pandas(value, "Period"):
        return str(value)
    raise TypeError(f"it holds a value of type {type(value).__name__}")
