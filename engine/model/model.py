"""A model that learned a metric, and its parts."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Floats, Ints
from engine._compute.memo import remembered
from engine.model.holdout import Holdout
from engine.model.measurements import Measurements
from engine.model.options import TrainingOptions
from engine.model.outcome import Outcome
from engine.model.predictor import Predictor
from engine.model.trained import Trained
from engine.spaces import Space
from engine.spaces.encoders import Encoder
from engine.tables import Dataset, Values, from_python


@dataclass(frozen=True, eq=False)
class Model(Trained):
    """Its public parts are `predict`, `transform`, `outcome` and `options`."""

    predictor: Predictor
    holdout: Holdout
    measured: Measurements | None
    outcome: Outcome
    options: TrainingOptions
    unmeasured: Ints | None = None  # in a revision, the rows that `measured` knows nothing of

    def predict(self, X: Any) -> NDArray[Any]:
        """The label, or the number, of each row of a matrix, a data frame or a list of records."""
        self.task.require("predictions", "A prediction")
        values = self.schema.read(from_python(X)).values
        return self.predictor.data.y.decoded(self.predictor.predict(values))

    def transform(self, X: Any) -> Floats:
        """Each row's point in the learned space."""
        return self.space.embed(self.schema.read(from_python(X)).values)

    def with_space(self, what: str) -> Self:
        return self

    @property
    def measurements(self) -> Measurements:
        """Those of a large table, or of a revision, wait until they are asked for."""
        return self.measured if self.measured and self.unmeasured is None else _measure(self)

    @property
    def served(self) -> Dataset:
        return self.predictor.data

    @property
    def encoders(self) -> list[Encoder]:
        fits = [self.predictor.fit, *(trial.fit for trial in self.holdout.trials)]
        return [fit.space.encoder for fit in fits if fit]

    @property
    def changed(self) -> int:
        return self.holdout.changed

    @property
    def removed(self) -> int:
        return self.holdout.removed

    @property
    def nbytes(self) -> int:
        return self.served.values.nbytes + 2 * self.predictor.reference.points.nbytes

    def footprint(self, nbytes: int) -> int:
        """With the indexes that some requests build, and one for each trial."""
        return (3 + len(self.holdout.trials)) * nbytes

    @cached_property
    def all_rows(self) -> Dataset:
        """Without their features."""
        return self.rows(features=False)

    @property
    def space(self) -> Space:
        return self.predictor.fit.space

    def rows(self, *, features: bool = True) -> Dataset:
        """Those that vote, and those kept aside. Their features may have to be copied."""
        parts = [self.predictor.data, *self.holdout.aside]
        if not features:
            parts = [replace(part, values=Values(np.empty((len(part), 0)))) for part in parts]
        return reduce(Dataset.merged, parts)

    @cached_property
    def everyone(self) -> Predictor:
        """The served predictor, with any rows that are kept aside too."""
        return Predictor(self.rows(), self.predictor.fit) if self.holdout.aside else self.predictor

    @cached_property
    def scored(self) -> list[Predictor]:
        """The predictor that each trial of the hold-out scored."""
        served, scored = self.predictor, []
        for trial in self.holdout.trials:
            voters = served.data.among(trial.unseen, invert=True)
            scored.append(served if trial.fit is None else Predictor(voters, trial.fit))
        return scored


@remembered
def _measure(model: Model) -> Measurements:
    served, judge = model.predictor, model.holdout.judge(model.predictor)
    if model.measured is None or model.unmeasured is None:
        return Measurements.of(served, judge)
    return model.measured.updated(served, judge, model.unmeasured)
