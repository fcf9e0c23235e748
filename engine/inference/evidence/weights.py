"""The weight that RBWNN gave each axis of the learned space."""

from typing import Any

from engine.errors import InvalidOption
from engine.inference.evidence.base import Evidence, Query
from engine.model.predictor import Decision


class AxisWeights(Evidence):
    entry, heading = list[float], "weights"

    def __init__(self, query: Query) -> None:
        if query.rule.classifier != "rbwnn":
            raise InvalidOption(
                "`include` has `weights`, which only the `classifier` `rbwnn` gives.",
                option="include",
            )
        self.size = len(query.model.space.metric.factor)

    def of(self, decision: Decision) -> list[Any]:
        assert decision.vote.axis_weights is not None
        return list(decision.vote.axis_weights)
