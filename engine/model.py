"""A trained model: a predictor, and what was measured about it. It never changes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.analysis import history
from engine.analysis.margins import Margins
from engine.arrays import Floats
from engine.metric import Metric
from engine.outcome import Outcome
from engine.predictor import Predictor
from engine.space import Space
from engine.tables import Dataset, Table


@dataclass(frozen=True, eq=False)
class Trial:
    """The held-out rows, and the space that was learned without them."""

    held: Dataset
    space: Space | None  # None where that is the model's own space


@dataclass(frozen=True, eq=False)
class Model(Predictor):
    outcome: Outcome
    trial: Trial
    margins: Margins
    baseline_margins: Floats
    radius: float  # the largest norm of a scaled row
    variances: Floats  # of each scaled feature

    def predict(self, X: Any) -> NDArray[Any]:
        """The label of each row of a matrix, a data frame or a list of records."""
        return self._labels[self.classify(self._read(X))]

    def transform(self, X: Any) -> Floats:
        """Each row's point in the learned space."""
        return self.space.embed(self._read(X))

    @property
    def guaranteed(self) -> bool:
        """Whether held-out rows scored this very model."""
        return len(self.trial.held) > 0 and self.trial.space is None

    @cached_property
    def scored(self) -> Predictor:
        """The predictor that the held-out rows scored."""
        if self.trial.space is None:
            return self
        kept = np.flatnonzero(~np.isin(self.data.numbers, self.trial.held.numbers))
        data = self.data.take(kept)
        return Predictor(data, self.trial.space, self.classifier, self.classifier_params)

    @cached_property
    def history(self) -> list[history.HistoryStep]:
        """The steps by which the scored predictor's metric was learned."""
        space, steps = self.scored.space, []
        held = self.trial.held.take(history.sample(len(self.trial.held)))
        for snapshot in space.snapshots:
            metric = Metric(snapshot.factor.astype(np.float64)).after(space.axes)
            index = space.reference(self.scored.data, metric).index
            steps.append(
                history.score(snapshot, index, space.embed(held.values, metric), held.labels)
            )
        return steps

    def _read(self, X: Any) -> Floats:
        return self.data.schema.read(Table.from_python(X))

    @cached_property
    def _labels(self) -> NDArray[Any]:
        mixed = len(set(map(type, self.data.classes))) > 1
        return np.array(self.data.classes, dtype=object if mixed else None)
