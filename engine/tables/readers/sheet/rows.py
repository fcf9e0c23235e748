"""What the rules of the heading and of the body both ask of a row."""

import re
from collections import Counter
from collections.abc import Sequence

from engine.tables.cells import dates, numbers, units
from engine.tables.cells.forms import NOT_VALUES

HEAD_ROWS = 100  # enough to find the header
BLANKS = frozenset(["", *NOT_VALUES])
_RULE = re.compile(r"[-=*_~─━—][-=*_~─━—+| ]{2,}")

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


def is_rule(row: Row) -> bool:
    """A line of dashes or the like."""
    return any(row) and all(_RULE.fullmatch(cell) for cell in row if cell)


def distinct(names: Row) -> list[str]:
    """With a name that comes again numbered: `Label`, `Label (2)`."""
    taken, uses, renamed = set(names), Counter[str](), []
    for name in names:
        uses[name] += 1
        while uses[name] > 1 and f"{name} ({uses[name]})" in taken:
            uses[name] += 1
        renamed.append(f"{name} ({uses[name]})" if name and uses[name] > 1 else name)
    return renamed
