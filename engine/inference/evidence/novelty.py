"""1 − the conformal p-value of each row's distance to the training rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from engine._compute.arrays import Bools, Floats
from engine._compute.memo import remembered
from engine.inference.evidence.base import ConformalEvidence, Query
from engine.model import Model, Predictor
from engine.model.predictor import Decision
from engine.neighbors import Index
from engine.spaces import Space


class Novelty(ConformalEvidence):
    entry, heading = float, "novelty"

    def __init__(self, query: Query) -> None:
        super().__init__(query, "novelty" if "novelty" in query.options.include else "max_novelty")
        self._most = 1 if query.options.max_novelty is None else query.options.max_novelty
        self._known: Floats | None = None
        if 1 - 1 / (self.rows + 1) <= self._most < 1:
            self.warn_of_few_rows("max_novelty", 1 - self._most, "no row can exceed it")

    def of(self, decision: Decision) -> list[float]:
        return self._values[decision.at].tolist()

    def count(self) -> int:
        """Of the rows that are more novel than 95% of familiar ones."""
        return int(np.sum(self._values > 0.95))

    @staticmethod
    def screens(options: Any) -> bool:
        return options.max_novelty is not None

    def declines(self, decision: Decision) -> Bools:
        return self._values[decision.at] > self._most

    @property
    def _values(self) -> Floats:
        if self._known is None:  # `cached_property` has one lock for all requests in Python 3.11
            space, index, held = _familiar(self.query.model)
            distances = index.nearest(space.embed(self.query.values)).distances[:, 0]
            self._known = 1 - (len(held) + 1.0 - np.searchsorted(held, distances)) / (len(held) + 1)
        return self._known


@remembered
def _familiar(model: Model) -> tuple[Space, Index, Floats]:
    """A space that the held-out rows did not shape, the model's rows in it, and the held-out rows'
    sorted distances to those. A refitted metric has drawn them in, and would make all other rows
    look novel. Under `cv` every row shaped some metric, so only the Euclidean one will do."""
    judge, (trial, *others) = model.predictor, model.holdout.trials
    if others:
        euclidean = model.space.under(model.space.baseline)
        judge = Predictor(judge.data, replace(judge.fit, space=euclidean))
    elif trial.fit is not None:
        judge = Predictor(judge.data, trial.fit)
    space, index = judge.fit.space, judge.reference.index
    distances = [
        index.nearest(space.embed(held.values), leave_out=held.groups).distances[:, 0]
        for held in model.holdout.conformal
    ]
    return space, index, np.sort(np.concatenate(distances))
