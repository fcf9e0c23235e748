"""Bring features to comparable units before a metric is learned."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from engine._compute.arrays import Bools, Floats, chunks
from engine.spaces.warp import Warp

ScalingName = Literal["range", "standard", "uniform", "none", "rank"]
AnyScaling = ScalingName | Literal["learned"]  # which only `auto` makes, from the labels


@dataclass(frozen=True, eq=False)
class Scaling:
    name: AnyScaling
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
        # Moments in the units of `range` neither overflow nor cancel.
        to_range = cls("range", middle, reach)
        shift, variance = moments(rows, lambda at: to_range.apply(rows[at]))
        mean = middle + reach * shift
        if name == "standard":
            return cls(name, mean, np.where(constant, unit, reach * np.sqrt(variance)))
        largest = np.maximum(high - mean, mean - low).max(where=~constant, initial=0)
        return cls(name, mean, np.full_like(mean, largest or unit.max()))

    @classmethod
    def fit_but(cls, name: ScalingName, rows: Floats, spared: Bools) -> Self:
        """Leaving the `spared` features as they are."""
        if not spared.any():
            return cls.fit(name, rows)
        offset, scale = np.zeros(len(spared)), np.ones(len(spared))
        if spared.all():
            return cls(name, offset, scale)
        own = cls.fit(name, rows[:, ~spared])
        offset[~spared], scale[~spared] = own.offset, own.scale
        return cls(name, offset, scale, own.warp and own.warp.around(spared))

    def apply(self, rows: Floats) -> Floats:
        scaled = (rows if self.warp is None else self.warp.apply(rows)) - self.offset
        scaled /= self.scale
        return scaled


def moments(rows: Floats, scaled: Callable[[slice], Floats]) -> tuple[Floats, Floats]:
    """Each column's mean and variance, where `scaled` gives a slice of the rows at a time."""
    mean = np.sum([scaled(at).sum(axis=0) for at in chunks(rows)], axis=0) / len(rows)
    squares = [np.sum((scaled(at) - mean) ** 2, axis=0) for at in chunks(rows)]
    return mean, np.sum(squares, axis=0) / len(rows)


def principal_axes(rows: Floats, count: int) -> Floats:
    """The `count` orthonormal directions of largest variance, as rows."""
    from sklearn.decomposition import PCA  # slow to import, and seldom needed

    centred = Scaling.fit("uniform", rows).apply(rows)
    with np.errstate(invalid="ignore"):  # identical rows have no variance to share out
        return PCA(count, copy=False, random_state=0).fit(centred).components_
