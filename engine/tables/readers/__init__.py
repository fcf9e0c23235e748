"""From bytes, or Python objects, to a `Table` of cells. Each format has one reader, which is picked
by what the bytes are, whatever the file was called.

    delimited/, workbook/       CSV and xlsx, in which `sheet/` finds the table
    json_rows.py, arff.py, libsvm.py
                                the other formats of text, which `encodings.py` has decoded
    arrow.py, arrays.py         Parquet, Arrow and NumPy
    python.py                   matrices, records and data frames
    other_files.py              what holds no table
"""

import gzip
import io
import re
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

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
    b"PAR1": arrow.read_parquet,
    b"ARROW1": arrow.read_file,
    b"\xff\xff\xff\xff": arrow.read_stream,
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
    # Unbuffered, or reading all of a large file after its first bytes would copy it twice.
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb", 0) as file:
        if not _first_bytes(file).startswith(_GZIP):
            return _read_uncompressed(file, request)
        table, beside = _read_uncompressed(_gunzip(file, limits), request)
    return replace(table, format=replace(table.format, compression="gzip")), beside


def _first_bytes(file: IO[bytes]) -> bytes:
    start = file.read(8)
    file.seek(0)
    return start


def _gunzip(file: IO[bytes], limits: Limits) -> IO[bytes]:
    """Measured first, so that a file past the limit is never held."""
    try:
        with gzip.open(file) as expanded:
            while expanded.read(2**22):
                limits.enforce("max_file_bytes", expanded.tell())
            expanded.seek(0)
            return io.BytesIO(expanded.read())
    except (OSError, EOFError, zlib.error) as error:
        raise Unreadable(f"The gzip file is damaged or cut off: {error}.") from None


def _read_uncompressed(file: IO[bytes], request: Request) -> tuple[Table, dict[str, Any]]:
    start = _first_bytes(file)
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
    return _read_text(file.read(), request)


def _read_text(data: bytes, request: Request) -> tuple[Table, dict[str, Any]]:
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
