"""What the rules of the heading and of the body both ask of a row."""

from collections.abc import Sequence

from engine.tables.cells import dates, numbers, units
from engine.tables.cells.forms import NOT_VALUES

HEAD_ROWS = 100  # enough to find the header
BLANKS = frozenset(["", *NOT_VALUES])

Row = Sequence[str]  # of trimmed cells


def is_bare_value(cell: str) -> bool:
    return numbers.is_number(cell) or dates.is_date(cell)


def is_value(cell: str) -> bool:
    """A date, or a number with or without a unit."""
    return units.is_measure(cell) or dates.is_date(cell)


def word_places(row: Row) -> list[int]:
    return [at for at, cell in enumerate(row) if cell not in BLANKS and not is_value(cell)]


def count_filled(row: Row) -> int:
    return sum(map(bool, row))
