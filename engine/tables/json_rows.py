"""Rows in a JSON object, as arrays or as records, with options beside them."""

import json
import re
from dataclasses import replace
from typing import Any

import numpy as np
import orjson

from engine.errors import InvalidData, InvalidOption, Unreadable
from engine.limits import Limits
from engine.tables.table import Table

_STRINGS = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_DEPTH_CHANGES = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")


def parse_json(data: bytes, limits: Limits) -> Any:
    limits.enforce("max_json_bytes", len(data))
    if data.count(b"[") + data.count(b"{") > limits.max_json_depth:
        changes = _STRINGS.sub(b"", data).translate(_DEPTH_CHANGES, _NOT_BRACKETS)
        depths = np.frombuffer(changes, np.int8).cumsum(dtype=np.int32)
        limits.enforce("max_json_depth", int(depths.max(initial=0)))
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        return _parse_leniently(data)


def _parse_leniently(data: bytes) -> Any:
    """Let NaN, Infinity and 1e999 through, to be filled in or refused by row and column."""
    try:
        document = json.loads(data, parse_int=lambda s: int(s) if len(s) < 19 else float(s))
        json.dumps(document, ensure_ascii=False).encode()  # but not half of a surrogate pair
    except ValueError as error:
        raise Unreadable(f"The body is not valid JSON: {error}.") from None
    return document


def read_json(data: bytes, limits: Limits) -> tuple[Table, dict[str, Any]]:
    """The table, and the keys that are not part of it."""
    document = parse_json(data, limits)
    if isinstance(document, list):
        document = {"X" if document and isinstance(document[0], list) else "records": document}
    rows, records = _take_list(document, "X"), _take_list(document, "records")
    labels, names = _take_list(document, "y"), _take_list(document, "feature_names")
    groups = _take_list(document, "groups")
    if rows is not None and records is None:
        if names is not None and not all(isinstance(name, str) for name in names):
            raise InvalidData("`feature_names` must be a list of texts.")
        return replace(Table.from_rows(rows, labels, names), groups=groups), document
    if records is not None and rows is None:
        if names is not None:
            raise InvalidOption("`feature_names` goes with `X`. Records name their own columns.")
        return replace(Table.from_records(records, labels), groups=groups), document
    raise InvalidData('Send the rows as either {"X": [[…]]} or {"records": [{…}]}.')


def _take_list(document: dict[str, Any], key: str) -> list[Any] | None:
    value = document.pop(key, None)
    if value is not None and not isinstance(value, list):
        raise InvalidData(f"`{key}` must be a list.")
    return value
