"""Risk-based weighted nearest neighbours (Miao et al.).

The paper's first pages fix the distance (Eq. 5), the exponential kernel on each feature's local
leave-one-out risk (Eq. 6) and the final vote. How the risk is measured is our reconstruction.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from engine._compute.arrays import Floats, Ints, frozen
from engine._compute.kernels import inner, kernel
from engine._compute.threads import in_parallel
from engine.rules.base import NeighborClassifier, Reference, Vote
from engine.rules.knn import Voters

_TIE = 1e-6  # gaps closer than this share of a feature's range differ only by rounding


class RBWNNClassifier(NeighborClassifier):
    """A k-NN vote in which each query weights the features by how well they classify near it.

    Y. Miao, X. Tao, Y. Sun, Y. Li and J. Lu, "Risk-based adaptive metric learning for nearest
    neighbour classification", Neurocomputing, 2015.
    """

    _usual_sizes = {"k": 3, "region": 40}  # noqa: RUF012
    supervision = frozenset({"classes", "pairs"})

    k: Voters = None
    region: Annotated[
        int | None,
        Field(
            ge=2,
            le=2048,
            description="Rows in which risks are measured: 40, or all if fewer.",
        ),
    ] = None
    risk_k: Annotated[
        int, Field(ge=1, le=10**6, description="Neighbours in each feature's leave-one-out vote.")
    ] = 5
    sharpness: Annotated[
        float, Field(ge=0, le=700, description="c in w ∝ exp(−c · risk). 0 gives plain k-NN.")
    ] = 8.0
    iterations: Annotated[
        int, Field(ge=1, le=10, description="Times that the region is found and weighed.")
    ] = 2

    def vote(self, reference: Reference, queries: Floats, leave_out: Ints | None = None) -> Vote:
        # The second index is asked for at once, so that the first query builds it, whatever it is.
        count, _ = reference.available(leave_out), reference.weighted_index
        k, size = self.size("k", count), self.size("region", count)
        region, distances = reference.index.nearest(queries, max(k, size), leave_out=leave_out)
        # In a region of one class no feature has any risk, so all weigh the same.
        even = np.full(queries.shape, 1 / queries.shape[1])
        rows, distances = region[:, :k].copy(), distances[:, :k] * np.sqrt(even[:, :1])
        labels = reference.labels[region[:, :size]]
        if len(mixed := np.flatnonzero((labels != labels[:, :1]).any(axis=1))):
            groups = None if leave_out is None else leave_out[mixed]
            found = self._adapt(reference, queries[mixed], groups, region[mixed, :size], k)
            rows[mixed], distances[mixed], even[mixed] = found
        return Vote(rows, distances, np.full(rows.shape, 1 / k), even)

    def _adapt(
        self, reference: Reference, queries: Floats, leave_out: Ints | None, region: Ints, k: int
    ) -> tuple[Ints, Floats, Floats]:
        """Each query's k voters, their distances, and its weights."""
        risks, size = np.zeros(queries.shape), region.shape[1]
        for done in range(1, self.iterations + 1):
            # Risks are averaged over the iterations. Good weights make the next region one class,
            # where every feature looks perfect, and its risks alone would undo them.
            risks += self._risks(reference, region)
            kernel_values = np.exp(-self.sharpness * risks / done)
            weights = kernel_values / kernel_values.sum(axis=1, keepdims=True)  # Eq. 6
            region, distances = reference.weighted_index.nearest(  # Eq. 5
                queries, size if done < self.iterations else k, leave_out=leave_out, weights=weights
            )
        return region, distances, weights

    def _risks(self, reference: Reference, regions: Ints) -> Floats:
        points, labels = frozen(reference.points), frozen(reference.labels, np.int64)
        risks = np.zeros((len(regions), points.shape[1]))
        k = min(self.risk_k, regions.shape[1] - 1)
        in_parallel(
            lambda at: local_risks(points, labels, regions[at], k, risks[at]), len(risks), 32
        )
        return risks


@kernel
def local_risks(points: Floats, labels: Ints, regions: Ints, k: int, risks: Floats) -> None:
    """Fill `risks` with each feature's leave-one-out k-NN risk among each region's rows."""
    size = regions.shape[1]
    classes, ordered_classes = np.empty(size, np.int64), np.empty(size, np.int64)
    values, ordered = np.empty(size), np.empty(size)
    for query, region in enumerate(regions):
        mixed = False
        for member, row in enumerate(region):
            classes[member] = labels[row]
            mixed |= classes[member] != classes[0]
        for axis in range(points.shape[1] if mixed else 0):
            for member, row in enumerate(region):
                values[member] = points[row, axis]
            _sort(values, classes, ordered, ordered_classes)
            first, total = 0, 0.0  # a row and its k nearest are a run of values, which moves on
            for member, centre in enumerate(ordered):
                while (
                    first + k + 1 < size
                    and ordered[first + k + 1] - centre < centre - ordered[first]
                ):
                    first += 1
                first = max(first, member - k)
                total += _wrong_share(ordered, ordered_classes, member, first, k)
            risks[query, axis] = total / size


@inner
def _sort(values: Floats, classes: Ints, ordered: Floats, ordered_classes: Ints) -> None:
    """By counting smaller values: for a few dozen, vector comparisons beat branches."""
    ordered_classes[:] = -1
    for member in range(len(values)):
        rank = 0
        for other in range(len(values)):
            rank += values[other] < values[member]
        while ordered_classes[rank] >= 0:
            rank += 1
        ordered[rank], ordered_classes[rank] = values[member], classes[member]


@inner
def _wrong_share(values: Floats, classes: Ints, left_out: int, first: int, k: int) -> float:
    """Among sorted `values`, the share of one row's k votes that go to other classes: 1 − Eq. 2.
    Its run starts at `first`. Rows tied for the last places share those votes."""
    centre, tie, last = values[left_out], _TIE * (values[-1] - values[0]), first + k
    radius = max(centre - values[first], values[last] - centre)
    tied_below = first > 0 and centre - values[first - 1] <= radius + tie
    tied_above = last + 1 < len(values) and values[last + 1] - centre <= radius + tie
    inside, reached, wrong_inside, wrong_reached = 0, -1, 0, 0
    if not (tied_below or tied_above):
        for other in range(first, last + 1):
            wrong_reached += classes[np.uint64(other)] != classes[left_out]
        return wrong_reached / k
    for other in range(len(values)):
        gap, wrong = abs(values[other] - centre), classes[other] != classes[left_out]
        closer, within = (gap < radius - tie) & (other != left_out), gap <= radius + tie
        inside += closer
        reached += within
        wrong_inside += closer & wrong
        wrong_reached += within & wrong
    return (wrong_inside + (k - inside) * (wrong_reached - wrong_inside) / (reached - inside)) / k
