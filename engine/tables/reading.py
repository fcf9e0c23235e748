"""Pick a reader by what the bytes are, whatever they were called."""

from typing import Any, NamedTuple

from bs4.dammit import UnicodeDammit

from engine.errors import Unreadable
from engine.limits import Limits
from engine.tables.delimited import read_delimited
from engine.tables.json_rows import read_json
from engine.tables.table import Table


class Upload(NamedTuple):
    table: Table
    options: dict[str, Any]  # what a JSON body held beside its rows


def is_json(start: bytes) -> bool:
    return start.removeprefix(b"\xef\xbb\xbf").lstrip()[:1] in (b"{", b"[")


def read(data: bytes, limits: Limits) -> Upload:
    if is_json(data[:4096]):
        return Upload(*read_json(data, limits))
    limits.enforce("max_file_bytes", len(data))
    if not data or data.isspace():
        raise Unreadable("The body is empty. Send the rows as JSON, or as a CSV file.")
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or "\0"
    if "\0" in text:
        raise Unreadable("The body is neither JSON nor a CSV file.")
    return Upload(read_delimited(text), {})
