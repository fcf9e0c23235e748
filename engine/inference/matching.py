"""Whether two records are the same."""

from dataclasses import dataclass

import numpy as np

from engine._compute.arrays import slices
from engine.errors import InvalidOption
from engine.model import Model
from engine.rules.match import Match
from engine.tables import Notice, Rows

_AT_ONCE = 1000  # rows, in whole pairs


@dataclass(frozen=True)
class Matching:
    """One entry for each pair. Of classes, a probability is that the two are of one class."""

    distances: list[float]
    probabilities: list[float]
    warnings: list[Notice]


def match(model: Model, rows: Rows) -> Matching:
    """`rows` has each pair's two, one after the other."""
    predictor, values = model.predictor, rows.values
    if predictor.data.target.is_number:
        raise InvalidOption("Being the same has no meaning for a model that predicts a number.")
    distances = model.space.apart(values[::2], values[1::2])
    if isinstance(calibration := predictor.fit.rule.calibration, Match):
        return Matching(
            distances.tolist(), calibration.probabilities(distances).tolist(), rows.warnings
        )
    chances: list[float] = []
    for at in slices(len(values), _AT_ONCE):
        decisions = predictor.decide(values[at], calibrated=True)
        both = np.vstack([d.probabilities for d in decisions if d.probabilities is not None])
        chances += np.sum(both[::2] * both[1::2], axis=1).tolist()
    return Matching(distances.tolist(), chances, rows.warnings)
