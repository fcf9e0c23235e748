"""The map from a table's rows to points in the learned space."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from engine._compute.arrays import LARGEST_VALUE, Floats, Singles, chunks, sample
from engine.errors import InvalidData
from engine.spaces.encoders import Encoder
from engine.spaces.metric import Metric
from engine.spaces.scaling import AnyScaling, Scaling, principal_axes
from engine.tables import Dataset, Values

MOST_LEARNED = 100_000  # rows; more would cost time and memory, and hardly move a metric


@dataclass(frozen=True)
class LearnerSpec:
    algorithm: str
    params: dict[str, Any] = field(default_factory=dict)


EUCLIDEAN = LearnerSpec("euclidean")


@dataclass(frozen=True)
class Recipe:
    """The choices that make a space. Several learners give the mean of their metrics."""

    learners: list[LearnerSpec]
    scaling: AnyScaling
    pca: int | None
    seed: int

    def samples(self, rows: int) -> bool:
        """Whether it learns from only some of that many rows. Given triplets name their own."""
        given = any(isinstance(part.params.get("triplets"), list) for part in self.learners)
        return rows > MOST_LEARNED and not given

    @property
    def learns(self) -> bool:
        return self.learners != [EUCLIDEAN] or self.is_shaped_by_trend

    @property
    def is_shaped_by_trend(self) -> bool:
        """The API calls such a space's scaling `learned`."""
        return self.scaling == "learned"

    @property
    def algorithm(self) -> str:
        return "+".join(learner.algorithm for learner in self.learners)

    @property
    def params(self) -> dict[str, Any]:
        first, *others = self.learners
        return {"blend": [vars(part) for part in self.learners]} if others else first.params


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The metric at one step of its learning."""

    step: int
    seconds: float
    objective: float
    factor: Singles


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
        assert recipe.scaling != "learned"
        encoder = Encoder.fit(data)
        rows = encoder.encode(data.values)
        scaling = Scaling.fit_but(recipe.scaling, rows, encoder.of_text)
        axes = None
        if recipe.pca is not None:
            axes = principal_axes(scaling.apply(rows[sample(len(rows), MOST_LEARNED)]), recipe.pca)
        metric = Metric.euclidean(recipe.pca or rows.shape[1]).after(axes)
        return cls(recipe, encoder, scaling, axes, metric)

    @property
    def baseline(self) -> Metric:
        """The Euclidean metric, after the same PCA."""
        return Metric.euclidean(self.recipe.pca or len(self.scaling.scale)).after(self.axes)

    def under(self, metric: Metric) -> Self:
        """With another metric, and no history."""
        return replace(self, metric=metric, snapshots=[])

    def scaled(self, values: Values) -> Floats:
        with np.errstate(over="ignore"):
            return self.scaling.apply(self.encoder.encode(values))

    def features(self, values: Values) -> Floats:
        """The rows as a learner sees them."""
        rows = self.scaled(values)
        return rows if self.axes is None else (rows - rows[0]) @ self.axes.T

    def apart(self, first: Values, second: Values, metric: Metric | None = None) -> Floats:
        """The distance between each row and its partner."""
        return np.linalg.norm(self.embed(first, metric) - self.embed(second, metric), axis=1)

    def embed(self, values: Values, metric: Metric | None = None) -> Floats:
        metric = metric or self.metric
        points = np.empty((len(values), len(metric.factor)))
        for at in chunks(values.dense, 2**20 * values.width // len(self.scaling.scale)):
            scaled = self.scaled(values[at])
            if np.abs(scaled).max() > LARGEST_VALUE:
                row, column = np.argwhere(np.abs(scaled) > LARGEST_VALUE)[0]
                raise InvalidData(
                    f"Row {at.start + row}, encoded feature {column}: the value is so far from the "
                    "training rows that its distance would overflow."
                )
            points[at] = metric.embed(scaled)
        return points
