"""The map from a table's rows to points in the learned space."""

import time
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from engine.analysis.history import Recorder, Snapshot
from engine.arrays import LARGEST_VALUE, Floats, slices
from engine.classifiers import Reference
from engine.errors import InvalidData
from engine.learners import LEARNERS, MetricLearner
from engine.learners.base import Step
from engine.metric import Metric
from engine.progress import Progress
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

    def learner(self) -> MetricLearner:
        return LEARNERS[self.algorithm](**self.params, random_state=self.seed)


@dataclass(frozen=True, eq=False)
class Space:
    """z = L · (encode(x) − offset) / scale."""

    recipe: Recipe
    encoder: Encoder
    scaling: Scaling
    axes: Floats | None  # the principal ones, under `pca`
    metric: Metric
    snapshots: list[Snapshot]
    stopped: str
    fit_seconds: float

    @classmethod
    def fit(cls, recipe: Recipe, data: Dataset, progress: Progress) -> Self:
        started = time.perf_counter()
        encoder = Encoder.fit(data)
        rows = encoder.encode(data.values)
        scaling = Scaling.fit(recipe.scaling, rows)
        rows, axes = scaling.apply(rows), None
        if recipe.pca is not None:
            axes = principal_axes(rows, recipe.pca)
            rows = (rows - rows[0]) @ axes.T
        recorder = Recorder(*rows.shape)

        def on_step(step: Step) -> None:
            recorder.record(step)
            progress.advance(step.fraction)

        learner = recipe.learner()
        learner.set_params(**learner.params_for(data.numbers)).fit(
            rows, data.labels, on_step=on_step
        )
        metric, seconds = learner.metric_.after(axes), time.perf_counter() - started
        return cls(
            recipe, encoder, scaling, axes, metric, recorder.snapshots, learner.stopped_, seconds
        )

    @property
    def baseline(self) -> Metric:
        """The Euclidean metric, after the same PCA."""
        width = len(self.scaling.scale if self.axes is None else self.axes)
        return Metric.euclidean(width).after(self.axes)

    def without_history(self) -> Self:
        return replace(self, snapshots=[])

    def reference(self, data: Dataset, metric: Metric | None = None) -> Reference:
        return Reference(self.embed(data.values, metric), data.labels, len(data.classes))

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
