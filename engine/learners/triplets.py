"""Constraints of the form "this row is nearer to that one than to the other".

Triplet r stands for the matrix A_r = (x − far)(x − far)ᵀ − (x − near)(x − near)ᵀ, so that
⟨A_r, M⟩ is by how much it holds, in squared distances. No A_r is ever formed.
"""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from engine._compute.arrays import Floats, Ints, frozen
from engine._compute.kernels import kernel, loose_kernel
from engine._compute.threads import in_parallel
from engine.errors import InvalidOption
from engine.learners.base import MetricLearner, Report, Step
from engine.learners.examples import Examples

_MAX_DEFAULT_TRIPLETS = 250_000

Row = Annotated[int, Field(ge=0, le=2**31)]
Passes = Annotated[
    int,
    Field(ge=1, le=100, description="Times that neighbours are found, under the metric so far."),
]


def gaps(points: Floats, triplets: Ints) -> Floats:
    """⟨A_r, M⟩ for each triplet (row, near, far), given the points under M."""
    points, triplets, out = frozen(points), frozen(triplets, np.int64), np.empty(len(triplets))
    in_parallel(lambda at: _gaps(points, triplets[at], out[at]), len(out), 2**15)
    return out


def combine(rows: Floats, triplets: Ints, weights: Floats) -> Floats:
    """Σ_r weights_r · A_r, in O(triplets · d + rows · d²)."""
    pulls = np.zeros_like(rows)
    _pull(frozen(rows), frozen(triplets, np.int64), frozen(weights), pulls)
    total = rows.T @ pulls
    return (total + total.T) / 2


def distinct(*sets: Ints) -> Ints:
    """The union of sets of triplets, in order of their first row, which is kind to the cache."""
    triplets = np.concatenate(sets)
    triplets = triplets[np.lexsort(triplets.T[::-1])]
    return triplets[np.diff(triplets, axis=0, prepend=-1).any(axis=1)]


def nearest_triplets(examples: Examples, factor: Floats, count: int) -> Ints:
    """Zou et al.'s NN selection: each row with its nearhit and nearmiss. More triplets than rows
    reach to the second nearest, and so on."""
    rows, index = examples.with_margins(), examples.index(factor)
    depth = min(math.ceil(math.sqrt(count / len(rows))), examples.count)
    if count < len(rows):
        rows = rows[np.linspace(0, len(rows) - 1, count).round().astype(int)]
    hits, misses = index.nearhits(rows, depth).rows, index.nearmisses(rows, depth).rows
    ranks = sorted(np.ndindex(depth, depth), key=max)
    triplets = np.concatenate([np.column_stack([rows, hits[:, i], misses[:, j]]) for i, j in ranks])
    return triplets[(triplets >= 0).all(axis=1)][:count]


def random_triplets(examples: Examples, rng: np.random.Generator, count: int) -> Ints:
    """Zou et al.'s random selection: any row, any other of its class, and any of another class.
    Neither shares the row's group."""
    order, sizes = np.lexsort((examples.groups, examples.labels)), np.bincount(examples.labels)
    labels, groups = examples.labels[order], examples.groups[order]
    places = rng.choice(np.flatnonzero(np.isin(order, examples.with_margins())), count)
    start, size = (sizes.cumsum() - sizes)[labels[places]], sizes[labels[places]]
    keys = labels * (groups.max() + 1) + groups  # in this order, each key is one run of rows
    first, end = (np.searchsorted(keys, keys[places], side) for side in ("left", "right"))
    near = start + (end - start + rng.integers(size - (end - first))) % size
    far = (start + rng.integers(size, examples.count)) % examples.count
    clash = groups[far] == groups[places]
    for row in np.unique(first[clash]):
        allowed = np.flatnonzero((labels != labels[row]) & (groups != groups[row]))
        again = clash & (first == row)
        far[again] = rng.choice(allowed, again.sum())
    return order[np.column_stack([places, near, far])]


class TripletLearner(MetricLearner):
    """A learner that takes its triplets from the labels, or from the caller."""

    triplets: Annotated[
        Literal["nearest", "random"]
        | list[Annotated[list[Row], Field(min_length=3, max_length=3)]],
        Field(description="How triplets are chosen, or a list of [row, nearer row, farther row]."),
    ] = "nearest"
    n_triplets: Annotated[
        int | None,
        Field(ge=1, le=10**7, description="Triplets in each pass: by default several per row."),
    ] = None
    passes: Passes = 2

    _triplets_per_row = 4

    def check_fits(self, rows: int, width: int) -> None:
        if isinstance(self.triplets, str):
            return
        if not len(self.triplets) or np.max(self.triplets) >= rows:
            raise InvalidOption(
                f"`triplets` must name some rows, each from 0 to {rows - 1}.", option="triplets"
            )

    def params_for(self, numbers: Ints) -> dict[str, Any]:
        if isinstance(self.triplets, str):
            return {}
        kept = np.array(self.triplets)[np.isin(self.triplets, numbers).all(axis=1)]
        if not len(kept):
            raise InvalidOption(
                "Each of `triplets` names a row that is held out. See `holdout`.", option="triplets"
            )
        return {"triplets": np.searchsorted(numbers, kept).tolist()}

    def _solve(self, rows: Floats, triplets: Ints, report: Report) -> str:
        """Learn from fixed triplets."""
        raise NotImplementedError

    def _guide(self, factor: Floats) -> Floats:
        """The metric under which the next pass finds its neighbours."""
        return factor

    def _learn(self, examples: Examples, rng: np.random.Generator, report: Report) -> str:
        count = self.n_triplets or min(
            self._triplets_per_row * examples.count, _MAX_DEFAULT_TRIPLETS
        )
        if not isinstance(self.triplets, str):
            return self._solve(examples.rows, np.array(self.triplets), report)
        if not len(examples.with_margins()):
            return "no_constraints"
        if self.triplets == "random":
            return self._solve(examples.rows, random_triplets(examples, rng, count), report)
        factor, done = np.ones(examples.width), 0

        def follow(step: Step) -> None:
            nonlocal factor
            if step.fraction or not done:  # each pass starts from I, which is not a better metric
                factor = step.factor
                report(step._replace(fraction=(done + step.fraction) / self.passes))

        # Earlier triplets stay. A metric that forgot them would swing back to break them.
        triplets = np.empty((0, 3), np.int64)
        for done in range(self.passes):  # noqa: B007
            triplets = np.concatenate(
                [triplets, nearest_triplets(examples, self._guide(factor), count)]
            )
            stopped = self._solve(examples.rows, triplets, follow)
        return stopped


@loose_kernel
def _gaps(points: Floats, triplets: Ints, out: Floats) -> None:
    for at in range(len(triplets)):
        row, near, far = points[triplets[at, 0]], points[triplets[at, 1]], points[triplets[at, 2]]
        total = 0.0
        for axis in range(len(row)):
            total += (row[axis] - far[axis]) ** 2 - (row[axis] - near[axis]) ** 2
        out[at] = total


@kernel
def _pull(rows: Floats, triplets: Ints, weights: Floats, pulls: Floats) -> None:
    """The triplets' signed graph Laplacian, times the rows."""
    for at in range(len(triplets)):
        if weights[at] != 0:
            for end, weight in ((2, weights[at]), (1, -weights[at])):
                row, other = triplets[at, 0], triplets[at, end]
                for axis in range(rows.shape[1]):
                    pulls[row, axis] += weight * (rows[row, axis] - rows[other, axis])
                for axis in range(rows.shape[1]):
                    pulls[other, axis] -= weight * (rows[row, axis] - rows[other, axis])
