"""The map from a table's rows to points in the learned space."""

import time
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from engine.arrays import LARGEST_VALUE, Floats, slices
from engine.errors import InvalidData
from engine.learners import LEARNERS
from engine.learners.base import Report
from engine.metric import Metric
from engine.scaling import Scaling, ScalingName, principal_axes
from engine.tables import Dataset, Encoder


@dataclass(frozen=True)
class Recipe:
    """The choices that make a space."""

    algorithm: str
    params: dict[str, Any] = field(default_factory=dict)
    scaling: ScalingName = "range"
    pca: int | None = None
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Space:
    """z = L · (encode(x) − offset) / scale."""

    recipe: Recipe
    encoder: Encoder
    scaling: Scaling
    metric: Metric
    baseline: Metric  # Euclidean, after the same PCA
    stopped: str
    fit_seconds: float

    @classmethod
    def fit(cls, recipe: Recipe, data: Dataset, on_step: Report | None = None) -> Self:
        started = time.perf_counter()
        encoder = Encoder.fit(data)
        rows = encoder.encode(data.values)
        scaling = Scaling.fit(recipe.scaling, rows)
        rows, axes = scaling.apply(rows), None
        if recipe.pca is not None:
            axes = principal_axes(rows, recipe.pca)
            rows = (rows - rows[0]) @ axes.T
        learner = LEARNERS[recipe.algorithm](**recipe.params, random_state=recipe.seed)
        learner.fit(rows, data.labels, on_step=on_step)
        metric, baseline = learner.metric_.after(axes), Metric.euclidean(rows.shape[1]).after(axes)
        seconds = time.perf_counter() - started
        return cls(recipe, encoder, scaling, metric, baseline, learner.stopped_, seconds)

    def scaled(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return self.scaling.apply(self.encoder.encode(values))

    def embed(self, values: Floats, metric: Metric | None = None) -> Floats:
        metric = metric or self.metric
        points = np.empty((len(values), len(metric.factor)))
        for at in slices(len(values), 2**21 // values.shape[1] + 1):
            scaled = self.scaled(values[at])
            if np.abs(scaled).max() > LARGEST_VALUE:
                row, column = np.argwhere(np.abs(scaled) > LARGEST_VALUE)[0]
                raise InvalidData(
                    f"Row {at.start + row}, feature {column}: the value is so far from the "
                    "training rows that its distance would overflow."
                )
            points[at] = metric.embed(scaled)
        return points
