"""Where each row is in its file."""

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from engine._compute.arrays import Ints


def _zero() -> Ints:
    return np.zeros(1, np.int64)


@dataclass(frozen=True, eq=False)
class Lines:
    """Runs of rows on consecutive lines, so that a regular file takes two numbers."""

    rows: Ints = field(default_factory=_zero)  # each run's first row number
    lines: Ints = field(default_factory=_zero)  # that row's line from 1, or 0 if the run has none

    @classmethod
    def of(cls, lines: Ints | None) -> Self:
        if lines is None or not len(lines):
            return cls()
        starts = np.append(0, np.flatnonzero(np.diff(lines) != 1) + 1)
        return cls(starts, lines[starts])

    def __getitem__(self, number: int) -> int | None:
        run = bisect_right(self.rows, number) - 1
        return int(self.lines[run] + number - self.rows[run]) if self.lines[run] else None

    def followed_by(self, more: Self, start: int) -> Self:
        """`start` is the number that the first of `more` takes."""
        return type(self)(
            np.append(self.rows, more.rows + start), np.append(self.lines, more.lines)
        )

    def after(self, start: int) -> Self:
        """Those from this row number on, numbered from 0."""
        later = self.rows > start
        rows, lines = self.rows[later] - start, self.lines[later]
        return type(self)(np.append(0, rows), np.append(self[start] or 0, lines))
