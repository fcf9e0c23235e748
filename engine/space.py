"""The map from a table's rows to points in the learned space."""

import time
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from engine.analysis.history import Recorder, Snapshot
from engine.arrays import LARGEST_VALUE, Floats, Ints, release, slices
from engine.classifiers import Reference
from engine.errors import InvalidData
from engine.learners import LEARNERS, MetricLearner
from engine.learners.base import OutOfTime, Step
from engine.learners.blend import Blend
from engine.metric import Metric
from engine.progress import Progress
from engine.scaling import Scaling, ScalingName, principal_axes
from engine.splits import sample
from engine.tables import Dataset, Encoder

MOST_LEARNED = 100_000  # rows; more would cost time and memory, and hardly move a metric


@dataclass(frozen=True)
class Ingredient:
    algorithm: str
    params: dict[str, Any] = field(default_factory=dict)

    def learner(self, data: Dataset, seed: int) -> MetricLearner:
        """Set up for these rows of the caller's table."""
        learner = LEARNERS[self.algorithm](**self.params, random_state=seed)
        return learner.set_params(**learner.params_for(data.numbers))


EUCLIDEAN = Ingredient("euclidean")


@dataclass(frozen=True)
class Recipe:
    """The choices that make a space. Several ingredients give the mean of their metrics."""

    ingredients: list[Ingredient]
    scaling: ScalingName
    pca: int | None
    seed: int

    def samples(self, rows: int) -> bool:
        """Whether it learns from only some of that many rows. Given triplets name their own."""
        given = any(isinstance(part.params.get("triplets"), list) for part in self.ingredients)
        return rows > MOST_LEARNED and not given

    @property
    def algorithm(self) -> str:
        return "+".join(ingredient.algorithm for ingredient in self.ingredients)

    @property
    def params(self) -> dict[str, Any]:
        first, *others = self.ingredients
        return {"blend": [vars(part) for part in self.ingredients]} if others else first.params


@dataclass(frozen=True, eq=False)
class Space:
    """z = L · (warp(encode(x)) − offset) / scale."""

    recipe: Recipe
    encoder: Encoder
    scaling: Scaling
    axes: Floats | None  # the principal ones, under `pca`
    metric: Metric
    snapshots: list[Snapshot] = field(default_factory=list)
    stopped: str = "closed_form"
    fit_seconds: float = 0.0

    @classmethod
    def unlearned(cls, recipe: Recipe, data: Dataset) -> Self:
        """All of a space that needs no labels. Its metric is Euclidean."""
        encoder = Encoder.fit(data)
        rows = encoder.encode(data.values)
        scaling = Scaling.fit(recipe.scaling, rows)
        axes = None
        if recipe.pca is not None:
            axes = principal_axes(scaling.apply(rows[sample(len(rows), MOST_LEARNED)]), recipe.pca)
        metric = Metric.euclidean(recipe.pca or rows.shape[1]).after(axes)
        return cls(recipe, encoder, scaling, axes, metric)

    def learned(self, data: Dataset, progress: Progress, among: Ints | None = None) -> Self:
        """This space with its recipe's metric, learned from `data`, or from some of its rows."""
        started, among = time.perf_counter(), np.arange(len(data)) if among is None else among
        recorder = Recorder(len(among), self.recipe.pca or len(self.scaling.scale))
        if self.recipe.samples(len(among)):
            among = among[sample(len(among), MOST_LEARNED, self.recipe.seed)]
        data = data.take(among)
        rows = self.features(data.values)

        def on_step(step: Step) -> None:
            recorder.record(step)
            progress.advance(step.fraction)
            if progress.overdue and 0 < step.fraction < 1:
                raise OutOfTime

        first, *others = (part.learner(data, self.recipe.seed) for part in self.recipe.ingredients)
        learner = Blend(learners=[first, *others]) if others else first
        if np.count_nonzero(data.class_sizes) < 2:  # a small fold; there is nothing to tell apart
            recorder.record(Step(np.ones(rows.shape[1]), 0.0, 0.0))
            return replace(self, snapshots=recorder.snapshots, stopped="no_constraints")
        learner.fit(rows, data.labels, data.groups if data.grouped else None, on_step)
        return replace(
            self,
            metric=learner.metric_.after(self.axes),
            snapshots=recorder.snapshots,
            stopped=learner.stopped_,
            fit_seconds=time.perf_counter() - started,
        )

    @property
    def baseline(self) -> Metric:
        """The Euclidean metric, after the same PCA."""
        return Metric.euclidean(self.recipe.pca or len(self.scaling.scale)).after(self.axes)

    def scaled(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return self.scaling.apply(self.encoder.encode(values))

    def features(self, values: Floats) -> Floats:
        """The rows as a learner sees them."""
        rows = self.scaled(values)
        return rows if self.axes is None else (rows - rows[0]) @ self.axes.T

    def embed(self, values: Floats, metric: Metric | None = None) -> Floats:
        metric = metric or self.metric
        points = np.empty((len(values), len(metric.factor)))
        for at in slices(len(values), 2**21 // len(self.scaling.scale) + 1):
            scaled = self.scaled(values[at])
            if np.abs(scaled).max() > LARGEST_VALUE:
                row, column = np.argwhere(np.abs(scaled) > LARGEST_VALUE)[0]
                raise InvalidData(
                    f"Row {at.start + row}, encoded feature {column}: the value is so far from the "
                    "training rows that its distance would overflow."
                )
            points[at] = metric.embed(scaled)
        return points

    def reference(self, data: Dataset, metric: Metric | None = None) -> Reference:
        points = self.embed(data.values, metric)
        release(data.values)
        return Reference(points, data.labels, len(data.classes), data.groups)
