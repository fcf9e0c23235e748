"""A piecewise linear map of each feature. The `rank` scaling uses one to even out skew."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine._compute.arrays import Bools, Floats, Ints, frozen
from engine._compute.kernels import kernel
from engine._compute.threads import in_parallel

STRAIGHT = np.array([0.0, 1.0])  # the knots of the identity map
_KNOTS = 65
_RANK_SHARE = 0.75  # the rest is the value itself, so that an outlier stays somewhat apart


@dataclass(frozen=True, eq=False)
class Warp:
    """Straight lines between each feature's knots, continued past the ends."""

    sources: Floats  # all features' knots, one feature after another
    targets: Floats
    starts: Ints  # where each feature's knots begin, and where the last one's end

    @classmethod
    def fit(cls, rows: Floats, middle: Floats, reach: Floats, constant: Bools) -> Self:
        """`middle` and `reach` are those of the `range` scaling."""
        sources, targets = [], []
        picks = np.linspace(0, len(rows) - 1, _KNOTS).round().astype(int)
        for j, column in enumerate(rows.T):
            values = middle[j] + reach[j] * np.array([-1, 1]) if constant[j] else np.sort(column)
            knots = values if constant[j] else np.unique(values[picks])
            ranks = np.searchsorted(values, knots) + np.searchsorted(values, knots, side="right")
            even = 2 * (ranks - ranks[0]) / (ranks[-1] - ranks[0]) - 1
            sources.append(knots)
            targets.append(_RANK_SHARE * even + (1 - _RANK_SHARE) * (knots - middle[j]) / reach[j])
        return cls.through(sources, targets)

    @classmethod
    def through(cls, sources: list[Floats], targets: list[Floats]) -> Self:
        starts = np.cumsum([0, *map(len, sources)])
        return cls(np.concatenate([[], *sources]), np.concatenate([[], *targets]), starts)

    def around(self, spared: Bools) -> Self:
        """This warp over more features, with the identity map for the `spared` ones."""

        def widened(values: Floats) -> list[Floats]:
            own = iter(np.split(values, self.starts[1:-1]))
            return [STRAIGHT if straight else next(own) for straight in spared]

        return self.through(widened(self.sources), widened(self.targets))

    def knots(self) -> list[dict[str, list[float]]]:
        parts = (np.split(values, self.starts[1:-1]) for values in (self.sources, self.targets))
        return [{"from": a.tolist(), "to": b.tolist()} for a, b in zip(*parts, strict=True)]

    def apply(self, rows: Floats) -> Floats:
        rows, warped = frozen(rows), np.empty(rows.shape)
        knots = frozen(self.sources), frozen(self.targets), frozen(self.starts, np.int64)
        size = 2**16 // rows.shape[1] + 1
        in_parallel(lambda at: _interpolate(rows[at], *knots, warped[at]), len(rows), size)
        return warped


@kernel
def _interpolate(rows: Floats, sources: Floats, targets: Floats, starts: Ints, out: Floats) -> None:
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            low, span = starts[j], starts[j + 1] - starts[j] - 1
            while span > 1:
                low += span // 2 * (sources[low + span // 2] <= rows[i, j])
                span -= span // 2
            share = (rows[i, j] - sources[low]) / (sources[low + 1] - sources[low])
            out[i, j] = targets[low] + share * (targets[low + 1] - targets[low])
