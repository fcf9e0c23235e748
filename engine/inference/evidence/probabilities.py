"""Each class's calibrated probability."""

from typing import Any

import numpy as np

from engine._compute.arrays import Bools
from engine.inference.evidence.base import Evidence, Query
from engine.model.predictor import Decision
from engine.notices import Remedy
from engine.tables import Notice

_OVERRULED = Notice.of(
    "weights_declined",
    "The class weights or the threshold chose a class that is not the most probable, and the "
    "minimum probability then declined it: weights leave the probabilities as they are, so a rare "
    "class seldom reaches a high one.",
    remedies=[Remedy("To ask for less", "min_probability")],
)


class Probabilities(Evidence):
    entry, heading, needs_calibration = list[float], "probability", True

    def __init__(self, query: Query) -> None:
        super().__init__(query)
        self.size = len(query.model.classes)

    def of(self, decision: Decision) -> list[Any]:
        return list(decision.uncertainty)

    @staticmethod
    def screens(options: Any) -> bool:
        return options.min_probability is not None

    def declines(self, decision: Decision) -> Bools:
        own = decision.uncertainty[np.arange(len(decision.winners)), decision.winners]
        declined = own < (self.query.options.min_probability or 0)
        favoured = own < decision.uncertainty.max(axis=1)
        if (declined & favoured).any() and _OVERRULED not in self.query.warnings:
            self.query.warnings.append(_OVERRULED)
        return declined
