"""Telling whoever waits how far a job has come."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    listener: Callable[[float, str], None] = lambda fraction, stage: None

    def stage(self, name: str, start: float, end: float) -> Callable[[float], None]:
        """Enter a stage that spans `start` to `end` of the job. Call the result with the share of
        the stage that is done."""
        self.listener(start, name)
        return lambda done: self.listener(start + done * (end - start), name)
