"""The distribution of margins, in the form in which the service reports it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine._compute.arrays import Floats

_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_CDF_POINTS = 256


@dataclass(frozen=True)
class Summary:
    """Every field is null where no row has a margin."""

    mean: float | None
    variance: float | None
    min: float | None
    max: float | None
    negative_fraction: float | None
    quantiles: dict[str, float | None]

    @classmethod
    def of(cls, margins: Floats) -> Self:
        if not len(margins):
            return cls(None, None, None, None, None, {str(q): None for q in _QUANTILES})
        return cls(
            mean=float(margins.mean()),
            variance=float(margins.var()),
            min=float(margins.min()),
            max=float(margins.max()),
            negative_fraction=float(np.mean(margins < 0)),
            quantiles={str(q): float(np.quantile(margins, q)) for q in _QUANTILES},
        )


@dataclass(frozen=True)
class Cdf:
    """The share of rows whose margin is at most each `margin`, at up to 256 points."""

    margin: list[float]
    fraction: list[float]

    @classmethod
    def of(cls, margins: Floats) -> Self:
        ordered = np.sort(margins)
        ranks = np.linspace(0, len(ordered) - 1, min(len(ordered), _CDF_POINTS))
        points = np.unique(ordered[ranks.round().astype(int)])
        counts = np.searchsorted(ordered, points, side="right")
        return cls(points.tolist(), (counts / max(len(ordered), 1)).tolist())


@dataclass(frozen=True)
class Distribution:
    summary: Summary
    cdf: Cdf

    @classmethod
    def of(cls, margins: Floats) -> Self:
        return cls(Summary.of(margins), Cdf.of(margins))
