"""How a table writes its cells: its words for a missing value, its decimal mark, its dates.

A column settles its own decimal mark or date order where it can. Failing that the other columns do,
then the training table. Where two readings still fit, the caller is asked.
"""

import re
import reprlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine._compute.arrays import Bools, Floats
from engine.errors import AmbiguousFile
from engine.notices import Notice, Remedy
from engine.tables.cells import dates, numbers
from engine.tables.cells.forms import (
    MISSING_WORDS,
    NOT_VALUES,
    as_text,
    as_typed,
    cleaned,
    end_to_end,
    holds_strings,
    words,
)
from engine.tables.cells.table import Format, Refusals, Table
from engine.tables.options import FileOptions

_SAMPLE = 1000
_DOUBTS = {
    "decimal": "could have a decimal mark or a thousands separator.",
    "date_format": "could have its day or its month first.",
}
_READINGS = {
    "decimal": [
        Remedy("If commas part the thousands", "decimal", "."),
        Remedy("If points do", "decimal", ","),
    ],
    "date_format": [
        Remedy("If the day is first", "date_format", "dmy"),
        Remedy("If the month is", "date_format", "mdy"),
    ],
}


def read_two_ways(column: str, option: str) -> AmbiguousFile:
    finding = f"In column {column!r}, the file's parts disagree: a cell {_DOUBTS[option]}"
    return AmbiguousFile(finding, remedies=_READINGS[option], option=option, column=column)


class Conventions:
    def __init__(
        self,
        table: Table,
        options: FileOptions,
        trained: Format | None = None,
        refusals: Refusals | None = None,
    ) -> None:
        self.refusals = refusals or Refusals()
        self._warnings: dict[tuple[str, str], Notice] = {}
        self.table, self.options, self.trained = table, options, trained or Format()
        given = options.missing_values
        self._given_missing = self.trained.missing_values if given is None else given
        self.missing = MISSING_WORDS if self._given_missing is None else self._given_missing
        self._not_values = NOT_VALUES + self.missing
        inherited = self.trained.date_format or ""
        self.pattern = options.date_format or (inherited if "%" in inherited else None)
        self.order_used: str | None = None
        self.readings: dict[tuple[str, str], str] = {}  # by column and option, where it matters
        # Numbers such as -999 that the caller says are missing values.
        self.codes = [
            float(w) for w in self._given_missing or () if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", w)
        ]

    @property
    def format(self) -> Format:
        return replace(
            self.table.format,
            decimal=self.mark or ("." if self.table.format.delimiter == "," else None),
            date_format=self.options.date_format or self.order_used,
            missing_values=self._given_missing,
        )

    def sample(self, position: int) -> pa.ChunkedArray:
        """Some of a column's cells, from all over, that could be values."""
        if self._wide_text is not None:
            return self._wide_text.slice(position * self.table.rows, self.table.rows).drop_null()
        rows = np.linspace(0, self.table.rows - 1, min(self.table.rows, _SAMPLE)).astype(int)
        text = as_text(self.table.columns[position])
        found = cleaned(text.take(rows), self._not_values).drop_null()
        if not len(found):
            found = cleaned(text, self._not_values).drop_null()[:_SAMPLE]
        return found

    @cached_property
    def _wide_text(self) -> pa.ChunkedArray | None:
        """All of a short, wide file's cells, cleaned at once rather than a column at a time."""
        table = self.table
        is_wide = table.rows <= min(table.width, _SAMPLE) and table.rows * table.width < 2**20
        if not (is_wide and all(map(holds_strings, table.columns))):
            return None
        return cleaned(end_to_end(table.columns), self._not_values)

    def categories(self, position: int) -> pa.DictionaryArray:
        """A column's cells with one spelling for each, and null for a missing value."""
        text = words(as_text(self.table.columns[position]), self.missing)
        # A code that has passed through a column of floats comes back as 3.0.
        text = pc.replace_substring_regex(text, r"^(-?[0-9]+)\.0$", r"\1")
        return text.combine_chunks().dictionary_encode()

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark that the table's first rows show, if any."""
        if self.options.decimal or isinstance(self.table.columns, np.ndarray):
            return self.options.decimal
        rows = 50_000 // max(self.table.width, 1) + 1
        columns = self.table.columns
        heads = [column[:rows] for column in columns] if rows < self.table.rows else columns
        cells = cleaned(end_to_end(head for head in heads if not as_typed(head)), [])
        point, comma = (numbers.fit(cells, mark) for mark in numbers.MARKS)
        lead = (pc.sum(point).as_py() or 0) - (pc.sum(comma).as_py() or 0)
        return "." if lead > 0 else "," if lead < 0 else None

    @property
    def has_plain_points(self) -> bool:
        """Whether a point can only be a decimal mark."""
        if self.mark == "," or (self.mark is None and self.table.format.delimiter == ";"):
            return False
        return self.trained.decimal != "," or bool(self.options.decimal)

    @cached_property
    def order(self) -> str | None:
        """The order of day and month that some cell of the table settles."""
        shown = set()
        for position in range(self.table.width):
            sample = self.sample(position)
            for cell in sample.filter(pc.match_substring_regex(sample, r"^\d\d?[-/]")).to_pylist():
                fitting = [order for order in dates.ORDERS if dates.parse(cell, order) is not None]
                shown |= set(fitting if len(fitting) == 1 else ())
        return shown.pop() if len(shown) == 1 else None

    def text(self, position: int, placeholders: Sequence[str] = ()) -> pa.ChunkedArray:
        """A column of numbers or dates, with null for whatever could be neither."""
        return cleaned(as_text(self.table.columns[position]), [*self._not_values, *placeholders])

    def cast_together(self, positions: Sequence[int]) -> Floats | None:
        """(columns, rows) of text that is all plain numbers and blanks, or else None."""
        if self._given_missing is not None or not self.has_plain_points:
            return None
        text = end_to_end(self.table.columns[at] for at in positions)
        values = numbers.cast_plain(cleaned(text, self._not_values))
        return None if values is None else values.reshape(len(positions), -1)

    def without_codes(self, values: Floats) -> Floats:
        return np.where(np.isin(values, self.codes), np.nan, values) if self.codes else values

    def settle(
        self,
        text: pa.ChunkedArray,
        name: str,
        fits: dict[str, Bools],
        *,
        differ: Bools,
        option: str,
        likely: Callable[[], str | None],
        noun: str,
    ) -> str:
        """The value of `option` under which most cells fit, or else the `likely` one. Cells that do
        not fit it are refused. `differ` marks those whose meaning depends on it."""
        most = max(fit.sum() for fit in fits.values())
        best = [reading for reading, fit in fits.items() if fit.sum() == most]
        doubtful = np.flatnonzero(differ & np.all(list(fits.values()), axis=0) & (len(fits) > 1))
        chosen = best[0] if len(best) == 1 or not differ.any() else likely()
        strays = text.is_valid().to_numpy() & ~fits[chosen or best[0]]
        self.refuse_strays(text, strays, name, noun)

        def doubt(row: int) -> str:
            return f"{reprlib.repr(text[row].as_py())} {_DOUBTS[option]}"

        trained = self.trained
        before = trained.decimal if option == "decimal" else dates.order_of(trained.date_format)
        if chosen is None:
            self.refusals.add(doubtful, name, doubt, AmbiguousFile, option, _READINGS[option])
        elif len(doubtful) and before not in (None, chosen):
            finding = (
                f"these rows were read with {chosen!r}, and the training rows with {before!r}. "
                f"{doubt(int(doubtful[0]))}"
            )
            self.warn("ambiguous_cells", name, finding, remedies=_READINGS[option])
        if chosen and differ.any():
            self.readings[name, option] = chosen
        return chosen or best[0]

    def refuse_strays(self, text: pa.ChunkedArray, rows: Bools, name: str, noun: str) -> None:
        def complaint(row: int) -> str:
            return f"{reprlib.repr(text[row].as_py())} is not {noun}."

        remedies = [
            Remedy("If it means that the value is missing", "missing_values"),
            Remedy("To train on the column as categories", "categorical", [name]),
        ]
        self.refusals.add(np.flatnonzero(rows), name, complaint, remedies=remedies)

    def warn(self, code: str, column: str, finding: str, **data: Any) -> None:
        notice = Notice.of(code, f"In column {column!r}, {finding}", [column], **data)
        self._warnings.setdefault((code, column), notice)

    @property
    def warnings(self) -> list[Notice]:
        """Sorted, since threads read the columns in any order."""
        return [self._warnings[key] for key in sorted(self._warnings)]
