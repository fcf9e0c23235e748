"""Reading a table's columns as numbers, dates or categories, under the table's own conventions.

A column settles its own decimal mark or date order where it can. Failing that the other columns do,
then the training table. Where two readings still fit, the caller is asked.
"""

import re
import reprlib
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import Floats
from engine.errors import AmbiguousFile, InvalidData
from engine.tables import dates, numbers
from engine.tables.cells import MISSING_WORDS, NOT_VALUES, Kind, as_text, as_typed, cleaned, words
from engine.tables.options import FileOptions
from engine.tables.table import Format, Table

_SAMPLE = 1000
_NOUNS = {"number": "a finite number", "boolean": "true or false", "date": "a date"}


class Conventions:
    def __init__(self, table: Table, options: FileOptions, trained: Format | None = None) -> None:
        self.table, self._options, self._trained = table, options, trained or Format()
        given = options.missing_values
        self._given_missing = self._trained.missing_values if given is None else given
        self.missing = MISSING_WORDS if self._given_missing is None else self._given_missing
        self._not_values = NOT_VALUES + self.missing
        inherited = self._trained.date_format or ""
        self._pattern = options.date_format or (inherited if "%" in inherited else None)
        self._order_used: str | None = None
        # Numbers such as -999 that the caller says are missing values.
        self.codes = [
            float(w) for w in self._given_missing or () if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", w)
        ]

    @property
    def format(self) -> Format:
        return replace(
            self.table.format,
            decimal=self._mark or ("." if self.table.format.delimiter == "," else None),
            date_format=self._options.date_format or self._order_used,
            missing_values=self._given_missing,
        )

    def sample(self, position: int) -> pa.ChunkedArray:
        """Some of a column's cells, from all over, that could be values."""
        rows = np.linspace(0, self.table.rows - 1, min(self.table.rows, _SAMPLE)).astype(int)
        text = as_text(self.table.columns[position])
        if not len(found := cleaned(text.take(rows), self._not_values).drop_null()):
            found = cleaned(text, self._not_values).drop_null()[:_SAMPLE]
        return found

    def is_date(self, cell: str) -> bool:
        return any(dates.parse(cell, order, self._pattern) is not None for order in dates.ORDERS)

    def values(self, position: int, kind: Kind) -> Floats:
        """A column of any kind but categories."""
        column = self.table.columns[position]
        typed = as_typed(column)
        if typed and ((typed.kind == "date") == (kind == "date") or np.isnan(typed.values).all()):
            values = typed.values
        elif kind == "date":
            values = self._dates(cleaned(as_text(column), self._not_values), position)
        else:
            values = self._numbers(as_text(column), position, kind)
        return np.where(np.isin(values, self.codes), np.nan, values) if self.codes else values

    def categories(self, position: int) -> pa.DictionaryArray:
        text = words(as_text(self.table.columns[position]), self.missing)
        # A code that has passed through a column of floats comes back as 3.0.
        text = pc.replace_substring_regex(text, r"^(-?[0-9]+)\.0$", r"\1")
        return text.combine_chunks().dictionary_encode()

    def _numbers(self, text: pa.ChunkedArray, position: int, kind: Kind) -> Floats:
        plain = self._mark == "." or (self._mark is None and self.table.format.delimiter != ";")
        if plain and (values := numbers.cast_plain(text)) is not None:
            return values
        text = cleaned(text, self._not_values)
        if plain and (values := numbers.cast_plain(text)) is not None:
            return values
        text = pc.utf8_normalize(text, "NFKC")  # full-width digits, and spaces that do not break
        if kind == "boolean" or not pc.any(pc.match_substring_regex(text, "[0-9]")).as_py():
            truths = pc.index_in(pc.utf8_lower(text), pa.array(list(numbers.BOOLEANS)))
            text = pc.coalesce(pa.array(map(str, numbers.BOOLEANS.values())).take(truths), text)
        fits = {mark: numbers.fit(text, mark) for mark in self._options.decimal or numbers.MARKS}
        whole = [mark for mark, fit in fits.items() if pc.all(fit, min_count=0).as_py()]
        if not whole:
            best = max(fits.values(), key=lambda fit: pc.sum(fit).as_py())
            raise self._stray(text, pc.index(best, False).as_py(), position, kind)
        return numbers.parse(
            text, whole[0] if len(whole) == 1 else self._settle_mark(text, position)
        )

    def _settle_mark(self, text: pa.ChunkedArray, position: int) -> str:
        delimiter = self.table.format.delimiter
        row = pc.index(
            pc.match_substring_regex(text, "[.,]" if delimiter == ";" else ","), True
        ).as_py()
        if self._mark is not None or row < 0:
            return self._mark or "."
        if self._trained.decimal and delimiter in (None, self._trained.delimiter):
            return self._trained.decimal
        raise AmbiguousFile(
            f"{self._where(text, row, position)} could have a decimal mark or a thousands "
            "separator. Set `decimal` to `.` or `,`."
        )

    @cached_property
    def _mark(self) -> str | None:
        """The decimal mark that the table's first rows show, if any."""
        if self._options.decimal or isinstance(self.table.columns, np.ndarray):
            return self._options.decimal
        rows = 50_000 // max(self.table.width, 1) + 1
        heads = (column[:rows] for column in self.table.columns)
        chunks = [chunk for head in heads if not as_typed(head) for chunk in as_text(head).chunks]
        if not chunks:
            return None
        cells = cleaned(pa.chunked_array(chunks), [])
        point, comma = (numbers.fit(cells, mark) for mark in numbers.MARKS)
        lead = (pc.sum(point).as_py() or 0) - (pc.sum(comma).as_py() or 0)
        return "." if lead > 0 else "," if lead < 0 else None

    def _dates(self, text: pa.ChunkedArray, position: int) -> Floats:
        encoded = text.combine_chunks().dictionary_encode()
        cells, given = encoded.dictionary.to_pylist(), dates.order_of(self._options.date_format)
        orders = [given] if given else dates.ORDERS
        days = {
            order: [dates.parse(cell, order, self._pattern) for cell in cells] for order in orders
        }
        whole = [order for order in orders if None not in days[order]]
        if not whole:
            best = min(days.values(), key=lambda each: each.count(None))
            raise self._stray(
                text, pc.index(text, cells[best.index(None)]).as_py(), position, "date"
            )
        order: str | None = whole[0]
        if len(whole) == 1:
            self._order_used = order
        elif differing := [c for c, a, b in zip(cells, *days.values(), strict=True) if a != b]:
            self._order_used = order = self._order or dates.order_of(self._trained.date_format)
            if order is None:
                where = self._where(text, pc.index(text, differing[0]).as_py(), position)
                raise AmbiguousFile(
                    f"{where} could have its day or its month first. Set `date_format` to `dmy` or "
                    "`mdy`."
                )
        return pa.array(days[str(order)], pa.float64()).take(encoded.indices).to_numpy(False)

    @cached_property
    def _order(self) -> str | None:
        """The order of day and month that some cell of the table settles."""
        shown = set()
        for position in range(self.table.width):
            sample = self.sample(position)
            for cell in sample.filter(pc.match_substring_regex(sample, r"^\d\d?[-/]")).to_pylist():
                fitting = [order for order in dates.ORDERS if dates.parse(cell, order) is not None]
                shown |= set(fitting if len(fitting) == 1 else ())
        return shown.pop() if len(shown) == 1 else None

    def _stray(self, text: pa.ChunkedArray, row: int, position: int, kind: Kind) -> InvalidData:
        return InvalidData(
            f"{self._where(text, row, position)} is not {_NOUNS[kind]}. Correct it, or list it in "
            "`missing_values`. In training, `categorical` reads such a column as categories."
        )

    def _where(self, text: pa.ChunkedArray, row: int, position: int) -> str:
        return f"Row {row}, column {self.table.name(position)!r}: {reprlib.repr(text[row].as_py())}"
