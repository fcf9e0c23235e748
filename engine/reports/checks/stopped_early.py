"""A metric whose learning did not run its course."""

from collections.abc import Iterator

from engine.model import Model
from engine.tables import Notice


def check(model: Model) -> Iterator[Notice]:
    if (stopped := model.space.stopped) in ("stalled", "diverged", "no_constraints", "time_budget"):
        detail = f"Learning ended early ({stopped}). The model has the best metric found."
        yield Notice("stopped_early", detail)
