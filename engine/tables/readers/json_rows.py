"""JSON: an object with rows and options, an array of rows, or one row on each line."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic_core import from_json

from engine.errors import InvalidData, InvalidOption, Unreadable
from engine.options import Limits
from engine.tables.cells.table import Format, Table, fold
from engine.tables.readers.python import from_records, from_rows, from_uneven_rows
from engine.tables.readers.request import Request

_START = re.compile(r'\s*(\{|\[\s*([-\[\]{"0-9]|$))')
_LINES = re.compile(r"\s*(\{[^\r\n]*\}|\[[^\r\n]*\])[ \t]*[\r\n]\s*[{\[]")
_REMARKS = re.compile(r"^(#|//|```).*", re.MULTILINE)  # comments, and Markdown's fences
_NOT_MARKS = bytes(set(range(256)) - set(b'[]{}"'))
_DEPTH_CHANGES = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")


def recognises(head: str) -> bool:
    return _START.match(_REMARKS.sub("", head)) is not None


def has_lines(head: str) -> bool:
    return _LINES.match(_REMARKS.sub("", head)) is not None


def is_one_document(head: str) -> bool:
    """Whether a body that begins so is surely held to the JSON limit. JSON Lines is a file."""
    return re.match(r'\s*(\{\s*"(X|records)"\s*:\s*\[|\[\s*[\[{])', head) is not None


def read(text: str, request: Request) -> tuple[Table, dict[str, Any]]:
    """The table, and the keys that are not part of it."""
    if _REMARKS.search(text, endpos=65_536):
        text = _REMARKS.sub("", text)
    data, limits, lines = text.encode(errors="replace"), request.limits, _LINES.match(text)
    document: Any
    if lines:
        _check_depth(data, limits)
        numbered = {at: line for at, line in enumerate(data.splitlines(), 1) if line.strip()}
        document = [_load_line(line, number, request) for number, line in numbered.items()]
    else:
        document = parse_json(data, limits)
    if isinstance(document, list):
        document = {
            "X" if document and isinstance(document[0], list | str) else "records": document
        }
    elif request.rows_optional and _holds_outcomes_alone(document):
        document = {**document, "X": None, "records": [{}] * len(document["ids"])}
    elif request.rows_optional and _holds_no_rows(document, request):
        return Table([], 0), document
    elif document and not any(isinstance(document.get(key), list) for key in ("X", "records", "y")):
        document = {"records": [document]}  # JSON Lines with a single line
    table = _table(document, request)
    if lines:
        table = replace(table, format=Format("jsonl"), lines=np.array(list(numbered)))
    return table, document


def _load_line(line: bytes, number: int, request: Request) -> Any:
    try:
        return _loads(line, f"Line {number}")
    except Unreadable:
        if request.skip_errors:
            return None  # which is no row, and so is skipped
        raise


def _holds_outcomes_alone(document: dict[str, Any]) -> bool:
    has_both = all(isinstance(document.get(key), list) for key in ("ids", "y"))
    return has_both and not (document.get("X") or document.get("records"))


def _holds_no_rows(document: dict[str, Any], request: Request) -> bool:
    trained = request.trained
    columns = [*trained.names, trained.id_column or "id"] if trained else []
    return {*map(fold, ("X", "records", *columns))}.isdisjoint(map(fold, document))


def parse_json(data: bytes, limits: Limits) -> Any:
    limits.enforce("max_json_bytes", len(data))
    _check_depth(data, limits)
    return _loads(data, "The body")


def _check_depth(data: bytes, limits: Limits) -> None:
    if data.count(b"[") + data.count(b"{") > limits.max_json_depth:
        # A regular expression for strings would hold the GIL for longer than the parser does.
        unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
        marks = unescaped.translate(_DEPTH_CHANGES, _NOT_MARKS).replace(b'""', b"")
        changes = b"".join(marks.split(b'"')[::2])  # those outside strings
        depths = np.frombuffer(changes, np.int8).cumsum(dtype=np.int32)
        limits.enforce("max_json_depth", int(depths.max(initial=0)))


def _loads(data: bytes, what: str) -> Any:
    """NaN, Infinity and 1e999 pass, to be filled in or refused by row and column."""
    try:
        return from_json(data, allow_inf_nan=True)
    except ValueError as error:
        raise Unreadable(f"{what} is not valid JSON: {error}.") from None


def _table(document: dict[str, Any], request: Request) -> Table:
    rows, records, names = (_take_list(document, key) for key in ("X", "records", "feature_names"))
    beside = {key: _take_list(document, key) for key in ("y", "groups", "ids")}
    if rows is not None and records is None:
        if names is not None and not all(isinstance(name, str) for name in names):
            raise InvalidData("`feature_names` must be a list of texts.")
        if request.skip_errors and (trained := request.trained):
            widths = [len(trained.features), trained.width, trained.width - 1]
            return from_uneven_rows(rows, names, widths).with_beside(**beside)
        return from_rows(rows, names).with_beside(**beside)
    if records is not None and rows is None:
        if names is not None:
            raise InvalidOption(
                "`feature_names` goes with `X`. Records name their own columns.",
                option="feature_names",
            )
        return from_records(records, skip_errors=request.skip_errors).with_beside(**beside)
    raise InvalidData('Send the rows as either {"X": [[…]]} or {"records": [{…}]}.')


def _take_list(document: dict[str, Any], key: str) -> list[Any] | None:
    value = document.pop(key, None)
    if value is not None and not isinstance(value, list):
        raise InvalidData(f"`{key}` must be a list.")
    return value
