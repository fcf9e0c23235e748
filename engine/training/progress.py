"""How far a job has come, and how far it should have."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from engine._compute.arrays import Ints

_FIRST_BATCH = 500


def _nobody(fraction: float, stage: str) -> None:
    pass


@dataclass(frozen=True)
class Progress:
    """One span of a job. A piece of work reports within its span, and knows of no other."""

    listener: Callable[[float, str], None] = _nobody
    start: float = 0.0
    end: float = 1.0
    stage: str | None = None
    deadline: float = math.inf  # on the monotonic clock

    def part(self, start: float, end: float, stage: str | None = None) -> Self:
        """Enter a share of this span. The outermost name for a stage is the one shown.

        The part may use its share of the time that is left, so what it saves goes to the next.
        """
        now = time.monotonic()
        deadline = now + (self.deadline - now) * max(end - start, 1e-9) / max(1 - start, 1e-9)
        part = replace(
            self,
            start=self._at(start),
            end=self._at(end),
            stage=self.stage or stage,
            deadline=deadline,
        )
        part.advance(0)
        return part

    def parts(self, count: int, stage: str | None = None) -> Iterator[Self]:
        """Equal parts, each entered when it is asked for."""
        return (self.part(done / count, (done + 1) / count, stage) for done in range(count))

    def batches(self, rows: Ints) -> Iterator[Ints]:
        """Growing batches of the rows, for as long as the next looks likely to end in time."""
        start, size, started = 0, _FIRST_BATCH, time.monotonic()
        while start < len(rows) and size >= _FIRST_BATCH:
            yield rows[start : (start := start + size)]
            self.advance(min(1, start / len(rows)))
            now = time.monotonic()
            size = int(min(7 * start, start * (self.deadline - now) / (now - started + 1e-9)))

    def within(self, seconds: float | None) -> Self:
        return self if seconds is None else replace(self, deadline=time.monotonic() + seconds)

    def quietly(self) -> Self:
        """The same deadline, for work that runs beside the work that reports."""
        return replace(self, listener=_nobody)

    def advance(self, done: float) -> None:
        self.listener(self._at(done), self.stage or "starting")

    @property
    def overdue(self) -> bool:
        return time.monotonic() > self.deadline

    def _at(self, share: float) -> float:
        return self.start + share * (self.end - self.start)
