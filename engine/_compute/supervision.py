"""Letting whoever asked for a computation pause it or stop it, with no parameter for that.

Every long loop goes through `arrays.slices` or `threads`, which pass a `checkpoint` at each step.
"""

from collections.abc import Callable
from concurrent.futures import Future
from contextvars import ContextVar
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Supervisor(Protocol):
    def checkpoint(self) -> None:
        """Blocks to pause the computation, or raises to stop it."""

    def submit(self, work: Callable[[Item], Result], item: Item) -> Future[Result]:
        """Runs a step of the computation on another core."""


supervisor = ContextVar[Supervisor | None]("supervisor", default=None)


def checkpoint() -> None:
    if (current := supervisor.get()) is not None:
        current.checkpoint()
