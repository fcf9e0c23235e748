"""Reading all of a file at once, with the reader that its bytes call for."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, cast

from engine.errors import Unreadable
from engine.notices import Remedy
from engine.options import Limits
from engine.tables.cells.table import Table
from engine.tables.columns.schema import Schema
from engine.tables.options import FileOptions
from engine.tables.readers import arff, arrays, arrow, delimited, json_rows, libsvm, workbook
from engine.tables.readers.encodings import decode, encoding_of
from engine.tables.readers.other_files import SIGNATURES, is_prose, not_a_table
from engine.tables.readers.request import Request

_HEAD = 2**16  # enough of a text to tell its format
_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"


def _read_zip(file: IO[bytes], request: Request) -> Table:
    return arrays.read_npz(file, request) if arrays.is_npz(file) else workbook.read(file, request)


_BINARY: dict[bytes, Callable[[IO[bytes], Request], Table]] = {
    **dict.fromkeys(arrow.SIGNATURES, arrow.read),
    b"\x93NUMPY": arrays.read_npy,
    _ZIP: _read_zip,
}
_FILE_NAME = re.compile(r"[\w./~-]{1,200}\.(csv|tsv|xlsx|parquet|arrow|jsonl?|np[yz]|arff|gz)")
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password. Save it as .xlsx or CSV",
    b"\xfd7zXZ": "compressed with xz. Send it plain, or gzipped",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Send it plain, or gzipped",
}


def may_expand(start: bytes) -> bool:
    """Whether a file that begins so may be far more work than its size shows."""
    return start.startswith((_GZIP, _ZIP)) and b".npy" not in start[:200]


def read(
    source: bytes | Path,
    options: FileOptions,
    limits: Limits,
    trained: Schema | None = None,
    *,
    rows_optional: bool = False,
    skip_errors: bool = False,
) -> tuple[Table, dict[str, Any]]:
    """The table, and any options that a JSON body held beside it. Rows for a `trained` model are
    read as its own were, wherever the file leaves that open. With `skip_errors`, a ragged line or
    a record that is no object is left blank, and listed in the table's `errors`."""
    request = Request(
        options, limits, trained, rows_optional=rows_optional, skip_errors=skip_errors
    )
    with opened(source, limits) as (file, compression):
        table, beside = read_file(io.BytesIO(file.read()) if compression else file, request)
    return replace(table, format=replace(table.format, compression=compression)), beside


@contextmanager
def opened(source: bytes | Path, limits: Limits) -> Iterator[tuple[IO[bytes], str | None]]:
    """The file's own bytes, and how they were compressed."""
    # Unbuffered, or reading all of a large file after its first bytes would copy it twice.
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb", 0) as file:
        if first_bytes(file).startswith(_GZIP):
            with gzip.open(file) as expanded:
                _measure(expanded, limits)
                yield cast(IO[bytes], expanded), "gzip"
        else:
            yield file, None


def first_bytes(file: IO[bytes], count: int = 8) -> bytes:
    start = file.read(count)
    file.seek(0)
    return start


def has_rows_on_lines(start: bytes) -> bool:
    """Whether a file that begins so is a CSV or JSON Lines, with a byte for each line break."""
    if any(map(start.startswith, [*_BINARY, *_UNSUPPORTED, *SIGNATURES])) or b"\0" in start:
        return False
    head = start[:_HEAD].decode("utf-8-sig", "ignore")
    if json_rows.recognises(head):
        return json_rows.has_lines(start.decode("utf-8-sig", "ignore"))
    return not (arff.recognises(head) or libsvm.recognises(head))


def _measure(expanded: gzip.GzipFile, limits: Limits) -> None:
    """So that a file past the limit is never held."""
    try:
        while expanded.read(2**22):
            limits.enforce("max_file_bytes", expanded.tell())
        expanded.seek(0)
    except (OSError, EOFError, zlib.error) as error:
        raise Unreadable(f"The gzip file is damaged or cut off: {error}.") from None


def read_file(file: IO[bytes], request: Request) -> tuple[Table, dict[str, Any]]:
    start = first_bytes(file)
    for magic, what in _UNSUPPORTED.items():
        if start.startswith(magic):
            raise Unreadable(f"The file is {what}.")
    for signature, what in SIGNATURES.items():
        if start.startswith(signature):
            raise not_a_table(what)
    for magic, reader in _BINARY.items():
        if start.startswith(magic):
            with request.decoding("file"):
                return reader(file, request), {}
    return read_text(file.read(), request)


def read_text(data: bytes, request: Request) -> tuple[Table, dict[str, Any]]:
    encoding = request.options.encoding or encoding_of(data)
    if "\0" in data[:_HEAD].decode(encoding, "ignore"):
        advice = " If it is text, it has NUL bytes: set `encoding`, or remove them."
        raise not_a_table("binary data in no known format", advice)
    text = decode(data, encoding)
    del data  # a large file's bytes go before its text is copied
    head = text[:_HEAD]
    beside: dict[str, Any] = {}
    if not text or text.isspace():
        if request.rows_optional:
            return Table([], 0), {}
        raise Unreadable("The body is empty. Send the rows as JSON, or as a file.")
    if _FILE_NAME.fullmatch(head):
        remedy = Remedy("With curl", step="send_content")
        raise Unreadable("The body is a file's name, not its content.", remedies=[remedy])
    if json_rows.recognises(head):
        table, beside = json_rows.read(text, request)
    elif arff.recognises(head):
        table = arff.read(text, request)
    elif libsvm.recognises(head):
        table = libsvm.read(text, request)
    elif not (request.trained or request.options.delimiter) and is_prose(head):
        raise not_a_table("prose", " If it is a table, set `delimiter`.")
    else:
        data = text.encode(errors="replace")
        del text
        table = delimited.read(data, request)
    return replace(table, format=replace(table.format, encoding=encoding)), beside
