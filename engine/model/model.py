"""A model and its parts."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

from numpy.typing import NDArray

from engine._compute.arrays import Floats
from engine.model.holdout import Holdout
from engine.model.measurements import Measurements
from engine.model.options import TrainingOptions
from engine.model.outcome import Outcome
from engine.model.predictor import Predictor
from engine.spaces import Space
from engine.tables import Classes, Dataset, Label, Schema
from engine.tables.readers.python import from_python


@dataclass(frozen=True, eq=False)
class Model:
    """Its public parts are `predict`, `transform`, `outcome` and `options`."""

    predictor: Predictor
    holdout: Holdout
    measurements: Measurements
    outcome: Outcome
    options: TrainingOptions

    def predict(self, X: Any) -> NDArray[Any]:
        """The label of each row of a matrix, a data frame or a list of records."""
        values = self.schema.read(from_python(X)).values
        return self.predictor.data.target.array[self.predictor.classify(values)]

    def transform(self, X: Any) -> Floats:
        """Each row's point in the learned space."""
        return self.space.embed(self.schema.read(from_python(X)).values)

    @property
    def schema(self) -> Schema:
        return self.predictor.data.schema

    @property
    def classes(self) -> list[Label]:
        return self.predictor.data.target.labels

    @cached_property
    def target(self) -> Classes:
        """Of all its rows."""
        return self.rows(features=False).target

    @property
    def space(self) -> Space:
        return self.predictor.fit.space

    def rows(self, *, features: bool = True) -> Dataset:
        """Those that vote, and those kept aside. Their features may have to be copied."""
        parts, width = [self.predictor.data, *self.holdout.aside], None if features else 0
        return reduce(Dataset.merged, (replace(p, values=p.values[:, :width]) for p in parts))

    @cached_property
    def scored(self) -> list[Predictor]:
        """The predictor that each trial of the hold-out scored."""
        served = self.predictor
        return [
            Predictor(served.data.among(t.held.numbers, invert=True), t.fit) if t.fit else served
            for t in self.holdout.trials
        ]
