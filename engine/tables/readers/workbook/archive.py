"""What calamine does not tell, from the XML in a workbook's zip archive."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

from engine.errors import Unreadable
from engine.tables.readers.other_files import not_a_table
from engine.tables.readers.request import Request

# A cell that holds something: one that is only formatted closes its own tag.
_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]+)([0-9]+)["'][^<>]*(?<!/)>""")
_ANY_CELL = re.compile(rb"<(?:\w+:)?c[\s>]")
_FORMULA = re.compile(
    rb"""<(?:\w+:)?c\s(?P<attributes>[^<>]*+)>\s*+
    <(?:\w+:)?f\b[^<>]*+>(?:(?<=/>)|[^<]*+</[\w:]++>)\s*+
    (?:<(?:\w+:)?(?P<tag>v|is)\b[^<>]*+>(?P<value>[^<]*+))?""",
    re.VERBOSE,
)


def check_size(file: IO[bytes], request: Request) -> None:
    """calamine allocates a sheet's whole range, so one distant cell in a 5 KB file can take
    gigabytes. A sheet's declared dimension may be wrong, so its cells are looked at."""
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if not any(member.filename.startswith("xl/") for member in members):
            if {"[Content_Types].xml", "mimetype"} & {*archive.namelist()}:
                raise not_a_table("an office document that is no xlsx workbook")
            raise not_a_table("a zip archive", " Unzip it first.")
        request.limits.enforce("max_file_bytes", sum(member.file_size for member in members))
        for member in (each for each in members if "sheet" in each.filename.lower()):
            rows = columns = cells = 0
            for chunk in _whole_tags(archive.open(member)):
                cells += len(_ANY_CELL.findall(chunk))
                if places := _CELL.findall(chunk):
                    letters, digits = map(set, zip(*places, strict=True))
                    columns = max(columns, *map(_column_number, letters))
                    rows = max(rows, *(int(number[:18]) for number in digits))
                request.limits.enforce("max_workbook_cells", max(rows * columns, cells))


def _whole_tags(stream: IO[bytes]) -> Iterator[bytes]:
    with stream:
        rest = b""
        while chunk := stream.read(2**22):
            whole, _, last = (rest + chunk).rpartition(b"<")
            rest = b"<" + last[:4096]
            yield whole


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[:12][::-1]))


def check_formulas(file: IO[bytes], sheet: str) -> None:
    """A program that writes a formula stores no result, or else a 0 and a request to recalculate.
    calamine gives such a cell as blank, or as that 0."""
    with zipfile.ZipFile(file) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        cells = archive.read(_member_of(sheet, book, archive))
    is_stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book)
    formulas = [match.groupdict(b"") for match in _FORMULA.finditer(cells)]
    all_zero = is_stale and all(formula["value"] == b"0" for formula in formulas)
    for formula in formulas:
        is_text = formula["tag"] and b"str" in formula["attributes"].lower()  # which may be empty
        if all_zero or not (formula["value"].strip() or is_text):
            place = re.search(r"\b[A-Z]{1,3}[0-9]{1,7}\b", formula["attributes"].decode())
            cell = f"Cell {place[0]}" if place else "A cell"
            raise Unreadable(
                f"{cell} of sheet {sheet!r} has a formula with no stored value. Open the file in a "
                "spreadsheet, save it, and send it again."
            )


def _member_of(sheet: str, book: ElementTree.Element, archive: zipfile.ZipFile) -> str:
    entry = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    path = "xl/" + target.removeprefix("/").removeprefix("xl/")
    return next(name for name in archive.namelist() if name.lower() == path.lower())
