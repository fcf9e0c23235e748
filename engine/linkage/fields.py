"""What is compared with what, and how each cell is standardised first.

A field is one column, or the columns in which different sources keep the same thing.
"""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import combinations
from math import isnan, nan
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.feature_extraction.text import TfidfVectorizer

from engine._compute.arrays import Bools, Ints, sample
from engine.linkage.records import Records
from engine.tables import DATE_ORDERS, parse_date

LONGEST = 1000  # characters of a cell that are compared
JOINT = "-"  # stands for any punctuation inside a term, as in o'brien or KX-TG9333

_SAMPLE = 200
_MOSTLY = 0.8
_LEAST_LIKENESS = 0.05  # of two columns' letters, below which they hold different things
_ACCENTS = re.compile("[\u0300-\u036f]")
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"})
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-¿\u2010-\u2bff\u3001-\u3004\u3008-\u3020]+")
_AMOUNT = re.compile(r"(?:[^\w\s+-]|[A-Z]{3})? ?([-+]?\d[\d.,' ]{0,24}?) ?(?:[^\w\s]|[A-Z]{3})?")
_PERSON = re.compile(r"(first|given|fore|last|sur|family).?name|name.?(first|last)", re.IGNORECASE)
_NAMING = re.compile(r"name|title|birth|born|dob|nom", re.IGNORECASE)
_PLACE = re.compile(r"street|road|addr|city|town|county|state|country|place", re.IGNORECASE)
_WHOLE = re.compile(r"(\d+)\.0+")


def standardised(cell: str) -> str:
    """In lower case and without accents. Spaces part its terms, and `JOINT` the words of a term."""
    text = cell[:LONGEST].casefold()
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).translate(_LETTERS)
    if text.isalnum():
        return text[:LONGEST]
    if whole := _WHOLE.fullmatch(text):  # a code that has passed through a column of floats
        return whole[1]
    terms = (term.strip(JOINT) for term in _PUNCTUATION.sub(JOINT, text).split())
    return " ".join(filter(None, terms))[:LONGEST]


class Kind(ABC):
    """A way to read the cells of a field. One that does not fit is compared as it is written."""

    name: ClassVar[str]

    @abstractmethod
    def fits(self, cells: list[str], convention: str) -> bool:
        """Whether a field with these cells, none of them blank, is of this kind."""

    def convention(self, cells: list[str]) -> str:
        return ""

    def read(self, cell: str, convention: str) -> tuple[str, float]:
        """Its standard text, and its size if it has one."""
        return standardised(cell), nan


class Date(Kind):
    name = "date"

    def convention(self, cells: list[str]) -> str:
        """The order of day and month that more cells allow."""
        return max(
            DATE_ORDERS, key=lambda order: sum(parse_date(c, order) is not None for c in cells)
        )

    def fits(self, cells: list[str], convention: str) -> bool:
        return np.mean([not isnan(self.read(cell, convention)[1]) for cell in cells]).item() > 0.5

    def read(self, cell: str, convention: str) -> tuple[str, float]:
        for order in sorted(DATE_ORDERS, key=convention.__ne__):
            if (days := parse_date(cell.strip(), order)) is not None and -7e5 < days < 29e5:
                day = date.fromordinal(date(1970, 1, 1).toordinal() + int(days // 1))
                second = round(days % 1 * 86_400)
                return f"{day.isoformat().replace('-', '')}{second or ''}", days
        return re.sub(f"[ {JOINT}]", "", standardised(cell)), nan


class Number(Kind):
    """An amount, which may differ a little. A postcode or a telephone number is a `Code`."""

    name = "number"

    def convention(self, cells: list[str]) -> str:
        """The decimal mark."""
        marks = Counter(mark for cell in cells for mark in re.findall(r"([.,])\d\d?\D*$", cell))
        return "," if marks[","] > marks["."] else "."

    def fits(self, cells: list[str], convention: str) -> bool:
        read = (self.read(cell, convention) for cell in cells)
        numbers = [(text, size) for text, size in read if not isnan(size)]
        if len(numbers) < _MOSTLY * len(cells):
            return False
        if np.mean([size % 1 > 0 for _, size in numbers]) > 0.05:
            return True
        length, count = Counter(len(text) for text, _ in numbers).most_common(1)[0]
        return length < 4 or (length < 8 and count < _MOSTLY * len(numbers))

    def read(self, cell: str, convention: str) -> tuple[str, float]:
        if amount := _AMOUNT.fullmatch(cell.strip()):
            digits = amount[1]
            last = re.search(r"([.,])(\d\d?|\d{4,})$", digits)  # cannot part thousands
            mark = last[1] if last else convention
            digits = re.sub(rf"[^-\d{mark}]", "", digits).replace(mark, ".")
            if digits.count(".") < 2:
                return f"{float(digits):.15g}".replace(".", JOINT), float(digits)
        return standardised(cell), nan


class Prose(Kind):
    """A title or a description, in which the words count for more than their order."""

    name = "prose"

    def fits(self, cells: list[str], convention: str) -> bool:
        return np.mean([len(cell.split()) for cell in cells]).item() >= 5


class Code(Kind):
    name = "code"

    def fits(self, cells: list[str], convention: str) -> bool:
        characters = "".join(map(standardised, cells))
        return sum(map(str.isdigit, characters)) > 0.3 * len(characters)


class Name(Kind):
    name = "name"

    def fits(self, cells: list[str], convention: str) -> bool:
        return True


# A field is of the first kind that fits it.
KINDS: dict[str, Kind] = {kind.name: kind for kind in (Date(), Number(), Prose(), Code(), Name())}


@dataclass(frozen=True)
class Field:
    columns: list[int]  # a record's cell is in the first of them that is not blank
    kind: str
    convention: str
    names: str  # by its heading, "person" or "thing" if relatives differ in it; otherwise ""

    def cells(self, records: Records) -> pa.LargeStringArray:
        return _coalesced([records.columns[at] for at in self.columns])

    def filled(self, records: Records) -> Ints:
        """The column that holds each record's cell."""
        are_filled = [_is_filled(records.columns[at]) for at in self.columns]
        return np.array(self.columns)[np.argmax(are_filled, axis=0)]

    def read(self, cell: str) -> tuple[str, float]:
        return KINDS[self.kind].read(cell, self.convention) if cell else ("", nan)


def find_fields(records: Records, headings: Sequence[str] = ()) -> list[Field]:
    fields = []
    for columns in _aligned(records):
        cells = _some_cells(_coalesced([records.columns[at] for at in columns])) or ["-"]
        heading = " ".join(each for at, each in enumerate(headings) if at in columns)
        for kind in KINDS.values():
            if kind.fits(cells, convention := kind.convention(cells)):
                fields.append(Field(columns, kind.name, convention, _named_by(heading)))
                break
    return fields


def _named_by(heading: str) -> str:
    if _PERSON.search(heading):
        return "person"
    return "thing" if _NAMING.search(heading) and not _PLACE.search(heading) else ""


def _aligned(records: Records) -> list[list[int]]:
    """Columns that no source fills two of are one field, the likest first."""
    groups = [[at] for at in range(len(records.columns))]
    fillers = [{*np.unique(records.sources[_is_filled(column)])} for column in records.columns]
    apart = [(a, b) for (a,), (b,) in combinations(groups, 2) if fillers[a].isdisjoint(fillers[b])]
    apart = [(a, b) for a, b in apart if fillers[a] and fillers[b]]
    if not apart:
        return groups
    likeness = _likeness(records)
    for a, b in sorted(apart, key=lambda pair: -likeness[pair]):
        first, second = (next(group for group in groups if at in group) for at in (a, b))
        are_apart = all(
            fillers[one].isdisjoint(fillers[other]) for one in first for other in second
        )
        if are_apart and likeness[a, b] >= _LEAST_LIKENESS:
            groups.remove(second)
            first += second
    return groups


def _likeness(records: Records) -> np.ndarray:
    """Of each two columns: the cosine of their letters' counts, and the ratio of their lengths."""
    cells = [_some_cells(column) or [""] for column in records.columns]
    documents = [" ".join(map(standardised, each)) + " none" for each in cells]
    counts = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True)
    vectors = counts.fit_transform(documents)
    lengths = np.array([len(text) / len(each) for text, each in zip(documents, cells, strict=True)])
    ratios = np.minimum.outer(lengths, lengths) / np.maximum.outer(lengths, lengths)
    return (vectors @ vectors.T).toarray() * np.sqrt(ratios)


def _is_filled(column: pa.LargeStringArray) -> Bools:
    return pc.binary_length(column).to_numpy() > 0


def _some_cells(column: pa.LargeStringArray) -> list[str]:
    filled = np.flatnonzero(_is_filled(column))
    return [cell[:LONGEST] for cell in column.take(filled[sample(len(filled), _SAMPLE)]).tolist()]


def _coalesced(columns: list[pa.LargeStringArray]) -> pa.LargeStringArray:
    cells = columns[0]
    for column in columns[1:]:
        cells = pc.if_else(_is_filled(cells), cells, column)
    return cells
