"""Telling whoever waits how far a job has come."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """One span of a job. A step of the work reports within its span, and knows of no other."""

    listener: Callable[[float, str], None] = lambda fraction, stage: None
    start: float = 0.0
    end: float = 1.0
    stage: str | None = None

    def part(self, start: float, end: float, stage: str | None = None) -> "Progress":
        """Enter a share of this span. The outermost name for a stage is the one shown."""
        part = Progress(self.listener, self._at(start), self._at(end), self.stage or stage)
        part.advance(0)
        return part

    def advance(self, done: float) -> None:
        self.listener(self._at(done), self.stage or "starting")

    def _at(self, share: float) -> float:
        return self.start + share * (self.end - self.start)
