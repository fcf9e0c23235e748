"""What a table's rows of data are like, which tells them from the lines above and below."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from engine.tables.cells.dates import is_date
from engine.tables.readers.sheet.rows import BLANKS, Row, count_filled, is_bare_value, is_value

_MAX_CELLS = 20_000  # that are looked at
_CAPTION = re.compile(r"[^\W\d].*[:：]")


@dataclass(frozen=True)
class Shape:
    width: int
    filled: int  # cells in a usual row
    valued: Mapping[int, Callable[[str], bool]]  # the columns of values, and how to tell one
    dated: int | None  # the first of them that holds dates

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        """From the lower of a sheet's first rows, since the upper ones may be a preamble."""
        rows = [rows[at] for at in table_places([count_filled(row) for row in rows])]
        lower = rows[len(rows) // 2 :]
        width = _commonest([len(row) for row in lower])
        sample = [row for row in lower if len(row) == width and len(rows) > 1]
        valued, dated = {}, None
        for at, column in enumerate(zip(*sample[: _MAX_CELLS // (width or 1) + 3], strict=True)):
            cells = [cell for cell in column if cell not in BLANKS]
            for test in is_bare_value, is_value:  # above bare numbers, 100m is a name
                if at not in valued and _mostly(test, cells):
                    valued[at] = test
            if dated is None and at in valued and all(map(is_date, cells[:2])):
                dated = at
        filled = _commonest([count_filled(row) for row in lower])
        return cls(width=width, filled=filled, valued=valued, dated=dated)

    def count_words_and_values(self, row: Row) -> tuple[int, int]:
        """How many of a row's cells are words, and how many are values, where values are usual."""
        places = [at for at in self.valued if at < len(row) and row[at] not in BLANKS]
        values = sum(self.valued[at](row[at]) for at in places)
        return len(places) - values, values

    def is_data(self, row: Row) -> bool:
        if len(row) != self.width or _CAPTION.fullmatch(row[0]):
            return False
        if self.dated is not None:
            return is_date(row[self.dated])
        _, values = self.count_words_and_values(row)
        return values > 0 if self.valued else count_filled(row) >= min(self.filled, 3)


def table_places(sizes: Sequence[int]) -> Sequence[int]:
    """The rows of these sizes that may be a table's. Titles, and keys with their values, can
    outnumber the rows of a short table, but the wider a row is, the more it weighs."""
    wide = [at for at, size in enumerate(sizes) if size > 2]
    is_table = len(wide) > 2 and 2 * sum(sizes[at] ** 2 for at in wide) > sum(n**2 for n in sizes)
    return wide if is_table else range(len(sizes))


def _mostly(test: Callable[[str], bool], cells: list[str]) -> bool:
    return 2 * sum(map(test, cells)) > len(cells)


def _commonest(counts: list[int]) -> int:
    return Counter(counts).most_common(1)[0][0] if counts else 0
