"""The block of a column of times that were written with their zones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine._compute.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class ZonedTimes:
    """Both are in days since 1970. A time with no zone has the same in each."""

    instants: Floats  # which order the rows
    local: Floats  # what the clock and the calendar said, which gives the hour and the weekday

    @classmethod
    def in_utc(cls, days: Floats) -> Self:
        return cls(instants=days, local=days)

    @classmethod
    def blank(cls, rows: int) -> Self:
        return cls.in_utc(np.full(rows, np.nan))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        instants = np.concatenate([part.instants for part in parts])
        return cls(instants=instants, local=np.concatenate([part.local for part in parts]))

    @property
    def nbytes(self) -> int:
        return self.instants.nbytes + self.local.nbytes

    def take(self, rows: slice | Ints) -> Self:
        return type(self)(instants=self.instants[rows], local=self.local[rows])

    def compacted(self) -> Self:
        return type(self)(instants=self.instants.copy(), local=self.local.copy())

    def cell(self, row: int) -> str | None:
        if np.isnan(local := self.local[row]):
            return None
        written = str(np.datetime64(round(local * 86_400), "s"))
        if not (offset := round((local - self.instants[row]) * 1440)):
            return written.removesuffix("T00:00:00")
        hours, minutes = divmod(abs(offset), 60)
        return f"{written}{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}"

    def codes(self) -> Ints:
        return np.unique(self.instants + 1j * self.local, return_inverse=True)[1]

    def quantity(self) -> Floats:
        return self.instants
