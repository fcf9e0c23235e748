"""Each class's calibrated probability."""

from typing import Any

import numpy as np

from engine._compute.arrays import Bools
from engine.inference.evidence.base import Evidence, Query
from engine.model.predictor import Decision


class Probabilities(Evidence):
    entry, heading, needs_probabilities = list[float], "probability", True

    def __init__(self, query: Query) -> None:
        super().__init__(query)
        self.size = len(query.model.classes)

    def of(self, decision: Decision) -> list[Any]:
        assert decision.probabilities is not None
        return list(decision.probabilities)

    @staticmethod
    def screens(options: Any) -> bool:
        return options.min_probability is not None

    def declines(self, decision: Decision) -> Bools:
        assert decision.probabilities is not None
        own = decision.probabilities[np.arange(len(decision.winners)), decision.winners]
        return own < (self.query.options.min_probability or 0)
