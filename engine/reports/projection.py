"""A model's rows in two dimensions, for drawing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine._compute.arrays import Floats, sample
from engine.model import Model
from engine.spaces.scaling import principal_axes
from engine.tables import Label


@dataclass(frozen=True)
class ProjectedRow:
    row: int
    id: Label | None
    label: Label
    x: float
    y: float


@dataclass(frozen=True)
class Projection:
    """`points` is a sample of the `rows` that vote, on its two principal axes in the learned space.
    `explained` is each axis's share of the sample's variance."""

    rows: int
    explained: list[float]
    points: list[ProjectedRow]

    @classmethod
    def of(cls, model: Model, limit: int, seed: int = 0) -> Self:
        data, chosen = model.predictor.data, sample(len(model.predictor.data), limit, seed)
        plane, explained = principal_plane(model.predictor.reference.points[chosen])
        columns = (
            data.numbers[chosen].tolist(),
            data.target.labels_at(chosen),
            plane.tolist(),
        )
        points = [
            ProjectedRow(row, data.id_of(row), label, *place)
            for row, label, place in zip(*columns, strict=True)
        ]
        return cls(len(data), explained.tolist(), points)


def principal_plane(points: Floats) -> tuple[Floats, Floats]:
    """Each point on the two axes of largest variance, and each axis's share of the variance. An
    axis that the points lack, as in a space of one dimension, is all zeros."""
    centred, plane = points - points.mean(axis=0), np.zeros((len(points), 2))
    if not (total := centred.var(axis=0).sum()):
        return plane, np.zeros(2)
    axes = principal_axes(centred, min(2, *centred.shape))
    plane[:, : len(axes)] = centred @ axes.T
    return plane, plane.var(axis=0) / total
