"""Bring features to comparable units before a metric is learned."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from engine.arrays import Floats
from engine.warp import Warp

ScalingName = Literal["range", "standard", "uniform", "none", "rank"]


@dataclass(frozen=True, eq=False)
class Scaling:
    name: ScalingName
    offset: Floats
    scale: Floats
    warp: Warp | None = None

    @classmethod
    def fit(cls, name: ScalingName, rows: Floats) -> Self:
        zeros, ones = np.zeros(rows.shape[1]), np.ones(rows.shape[1])
        if name == "none":
            return cls(name, zeros, ones)
        low, high = rows.min(axis=0), rows.max(axis=0)
        # A column that differs only in its last bits is constant: that noise is not scaled up.
        constant = high - low <= 4 * np.spacing(np.abs(high))
        unit = np.maximum(np.abs(high), 1)
        middle, reach = (low + high) / 2, np.where(constant, unit, (high - low) / 2)
        if name == "range":
            return cls(name, middle, reach)
        if name == "rank":
            return cls(name, zeros, ones, Warp.fit(rows, middle, reach, constant))
        ranged = (rows - middle) / reach  # moments in these units neither overflow nor cancel
        mean = middle + reach * ranged.mean(axis=0)
        if name == "standard":
            return cls(name, mean, np.where(constant, unit, reach * ranged.std(axis=0)))
        largest = np.maximum(high - mean, mean - low).max(where=~constant, initial=0)
        return cls(name, mean, np.full_like(mean, largest or unit.max()))

    def apply(self, rows: Floats) -> Floats:
        scaled = (rows if self.warp is None else self.warp.apply(rows)) - self.offset
        scaled /= self.scale
        return scaled


def principal_axes(rows: Floats, count: int) -> Floats:
    """The `count` orthonormal directions of largest variance, as rows."""
    from sklearn.decomposition import PCA  # slow to import, and seldom needed

    centred = Scaling.fit("uniform", rows).apply(rows)
    with np.errstate(invalid="ignore"):  # identical rows have no variance to share out
        return PCA(count, copy=False, random_state=0).fit(centred).components_
