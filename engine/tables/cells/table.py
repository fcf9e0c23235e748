"""Cells as a reader found them, before anything is decided about their meaning."""

import difflib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa

from engine._compute.arrays import Bools, Floats, Ints
from engine.errors import InvalidData, InvalidOption, NearmarginError
from engine.notices import Notice, Remedy, lines_in

Column: TypeAlias = pa.ChunkedArray | Floats | Sequence[Any]


@dataclass(frozen=True)
class RowError:
    """Why one row could not be read."""

    row: int
    column: str | None
    detail: str


class Refusals:
    """Raises at the first row that cannot be read, unless such rows are to be skipped."""

    def __init__(self, *, skip: bool = False) -> None:
        self._skip = skip
        self._errors: list[RowError] = []

    def add(
        self,
        rows: Ints | Sequence[int],
        column: str | None,
        complaint: str | Callable[[int], str],
        kind: type[NearmarginError] = InvalidData,
        option: str | None = None,
        remedies: Sequence[Remedy] = (),
    ) -> None:
        for row in map(int, rows):
            finding = complaint if isinstance(complaint, str) else complaint(row)
            error = kind(finding, remedies=remedies, row=row, column=column, option=option)
            if not self._skip:
                raise error
            self._errors.append(RowError(row, column, str(error)))

    def by_row(self) -> tuple[RowError, ...]:
        """One error for each row. Threads find them in any order, so it is chosen by its column."""
        if not self._errors:
            return ()
        found = sorted(self._errors, key=lambda error: (error.row, error.column or ""))
        return tuple(next(same) for _, same in groupby(found, lambda error: error.row))


@dataclass(frozen=True)
class Format:
    """How a table was read. What does not apply is null."""

    type: str = "json"
    compression: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    first_index: int | None = None  # of a LIBSVM file's features
    decimal: str | None = None
    date_format: str | None = None
    missing_values: list[str] | None = None


@dataclass(frozen=True, eq=False)
class Table:
    columns: Sequence[Column] | Floats
    """One entry per column. Rows that are all numbers stay one matrix, transposed."""
    rows: int
    names: list[str] | None = None
    features_only: bool = False
    """True of an `X`, in which no column is a label or an id unless the caller says so."""
    beside: Mapping[str, Column] = field(default_factory=dict)
    """The `y`, `groups` and `ids` that came beside the rows."""
    format: Format = field(default_factory=Format)
    warnings: Sequence[Notice] = ()
    errors: Sequence[RowError] = ()
    """Rows that the reader was told to skip, and has left blank."""
    lines: Ints | None = None
    """Each row's line in its file, from 1."""
    of_records: bool = False
    """True where each row names its own columns, and so may leave some out."""
    omitted: Mapping[str, Bools] = field(default_factory=dict)
    """By column, the rows that leave it out. That is not the same as sending a blank."""
    vectors: Mapping[str, int] = field(default_factory=dict)
    """The length of each column of vectors that was spread out."""
    index: Sequence[str] = ()
    """The columns that were a data frame's index."""

    def __post_init__(self) -> None:
        for key, cells in self.beside.items():
            if len(cells) != self.rows:
                raise InvalidData(
                    f"X has {self.rows} rows but {key} has {len(cells)}. Send one for each row."
                )
        if self.names is not None and self.rows and len(self.names) != self.width:
            raise InvalidData(
                f"`feature_names` has {len(self.names)} names but X has {self.width} columns."
            )
        for name, count in Counter(filter(None, self.names or ())).items():
            if count > 1:
                raise InvalidData(f"{count} columns are named {name[:100]!r}. Rename all but one.")

    @property
    def width(self) -> int:
        return len(self.columns)

    def name(self, position: int) -> str:
        if self.names is None:
            return f"x{position}"
        return self.names[position] or f"(column {position})"

    def find(self, names: Sequence[str]) -> list[int | None]:
        """Each name's column: the one so named, or else the only one named nearly so."""
        exact: dict[str, int | None] = {self.name(at): at for at in range(self.width)}
        if self.names is None or all(name in exact for name in names):
            return [exact.get(name) for name in names]
        near: dict[str, int | None] = {}
        for name, at in exact.items():
            near[fold(name)] = None if fold(name) in near else at
        wanted = Counter(map(fold, names))  # `a` may not stand in for `A` where both are wanted
        return [exact.get(n, near.get(fold(n)) if wanted[fold(n)] == 1 else None) for n in names]

    def position(self, wanted: str | int, option: str) -> int:
        """The column that an option names. Where a name and a position both fit, the name wins."""
        text = str(wanted)
        if (found := self.find([text])[0]) is not None:
            return found
        if text.isascii() and text.isdigit() and len(text) < 10 and int(text) < self.width:
            return int(text)
        close = difflib.get_close_matches(text[:100], self.names or [], n=1)
        hint = (
            f"Did you mean {close[0]!r}?" if close else f"There are {self.width}, counted from 0."
        )
        raise InvalidOption(
            f"`{option}` names {text[:100]!r}, but there is no such column. {hint}", option=option
        )

    def without(self, *positions: int | None) -> Self:
        kept = [at for at in range(self.width) if at not in positions]
        if len(kept) == self.width:
            return self
        names = None if self.names is None else [self.name(at) for at in kept]
        return replace(self, columns=[self.columns[at] for at in kept], names=names)

    def line_of(self, row: int) -> int | None:
        return None if self.lines is None or row >= len(self.lines) else int(self.lines[row])

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        """Around reading its cells, so that a refusal of a row gives that row's line too."""
        try:
            yield
        except NearmarginError as error:
            error.values |= lines_in(error.values | error.place, self.line_of)
            raise

    def part(self, at: slice) -> Self:
        """Some consecutive rows."""
        columns = self.columns
        errors = (each for each in self.errors if at.start <= each.row < at.stop)
        return replace(
            self,
            columns=columns[:, at] if isinstance(columns, np.ndarray) else [c[at] for c in columns],
            rows=at.stop - at.start,
            beside={key: cells[at] for key, cells in self.beside.items()},
            errors=[replace(each, row=each.row - at.start) for each in errors],
            lines=None if self.lines is None else self.lines[at],
            omitted={name: rows[at] for name, rows in self.omitted.items()},
        )

    def with_beside(self, **columns: Any) -> Self:
        given = {key: as_list(cells) for key, cells in columns.items() if cells is not None}
        return replace(self, beside={**self.beside, **given}) if given else self


def as_list(cells: Any) -> list[Any]:
    """The cells of a series from pandas, polars or Arrow, each of its own type or None."""
    if hasattr(cells, "isna") and hasattr(cells, "to_numpy"):
        return cells.to_numpy(object, na_value=None).ravel().tolist()
    if hasattr(cells, "to_pylist"):
        return cells.to_pylist()
    return cells.to_list() if hasattr(cells, "to_list") else list(cells)


def fold(name: str) -> str:
    """A name without the differences of case, spacing and Unicode form that people do not see."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def listed(items: Sequence[Any], most: int = 10) -> str:
    """For a message."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more
