"""Risk-based weighted nearest neighbours (Miao et al.).

The paper's first pages fix the distance (Eq. 5), the exponential kernel on each feature's local
leave-one-out risk (Eq. 6) and the final vote. How the risk is measured is our reconstruction.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from engine.arrays import Floats, Ints, frozen
from engine.classifiers.base import NeighborClassifier, Reference, Vote
from engine.classifiers.knn import Voters
from engine.parallel import in_parallel, inner, kernel

_TIE = 1e-6  # gaps closer than this share of a feature's range differ only by rounding


class RBWNNClassifier(NeighborClassifier):
    """A k-NN vote in which each query weights the features by how well they classify near it.

    Y. Miao, X. Tao, Y. Sun, Y. Li and J. Lu, "Risk-based adaptive metric learning for nearest
    neighbour classification", Neurocomputing, 2015.
    """

    k: Voters = None
    region: Annotated[
        int | None,
        Field(ge=2, description="Rows in which risks are measured: 40, or all of a smaller table."),
    ] = None
    risk_k: Annotated[
        int, Field(ge=1, le=10**6, description="Neighbours in each feature's leave-one-out vote.")
    ] = 5
    sharpness: Annotated[
        float, Field(ge=0, le=700, description="c in w ∝ exp(−c · risk). 0 gives plain k-NN.")
    ] = 10.0
    iterations: Annotated[
        int, Field(ge=1, le=10, description="Times that the region is found and weighed.")
    ] = 2

    def vote(self, reference: Reference, queries: Floats) -> Vote:
        count = len(reference.points)
        k, size = self.voters(count), self.region or min(40, count)
        region = reference.index.nearest(queries, size).rows
        for remaining in reversed(range(self.iterations)):
            axis_weights = self._axis_weights(reference, region)
            region, distances = reference.weighted_index.nearest(
                queries, size if remaining else k, weights=axis_weights
            )
        return Vote(region, distances, np.full(region.shape, 1 / k), axis_weights)

    def _axis_weights(self, reference: Reference, regions: Ints) -> Floats:
        """Miao et al., Eq. 6."""
        points, labels = frozen(reference.points), frozen(reference.labels, np.int64)
        risks = np.zeros((len(regions), points.shape[1]))
        k = min(self.risk_k, regions.shape[1] - 1)
        in_parallel(lambda at: local_risks(points, labels, regions[at], k, risks[at]), len(risks), 32)
        kernel_values = np.exp(-self.sharpness * risks)
        return kernel_values / kernel_values.sum(axis=1, keepdims=True)


@kernel
def local_risks(points: Floats, labels: Ints, regions: Ints, k: int, risks: Floats) -> None:
    """Fill `risks` with each feature's leave-one-out k-NN error among each region's rows."""
    size = regions.shape[1]
    classes, ordered_classes = np.empty(size, np.int64), np.empty(size, np.int64)
    values, ordered = np.empty(size), np.empty(size)
    votes = np.zeros(size)
    for query, region in enumerate(regions):
        mixed = False
        for member, row in enumerate(region):  # a class goes by its first member here
            classes[member] = 0
            while labels[region[classes[member]]] != labels[row]:
                classes[member] += 1
            mixed |= classes[member] > 0
        for axis in range(points.shape[1] if mixed else 0):
            for member, row in enumerate(region):
                values[member] = points[row, axis]
            _sort(values, classes, ordered, ordered_classes)
            errors = 0.0
            for member in range(size):
                errors += _error(ordered, ordered_classes, member, k, votes)
            risks[query, axis] = errors / size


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
def _error(values: Floats, classes: Ints, left_out: int, k: int, votes: Floats) -> float:
    """The chance that the k nearest of the sorted `values` misjudge one of them. Rows tied for
    the last places share those votes, and classes tied for the lead share the verdict."""
    centre, tie = values[left_out], _TIE * (values[-1] - values[0])
    first = max(0, left_out - k)  # the k nearest and the row itself are values[first : last + 1]
    while first < left_out and first + k + 1 < len(values):
        if centre - values[first] <= values[first + k + 1] - centre:
            break
        first += 1
    last = first + k
    radius = max(centre - values[first], values[last] - centre)
    while first > 0 and centre - values[first - 1] <= radius + tie:
        first -= 1
    while last + 1 < len(values) and values[last + 1] - centre <= radius + tie:
        last += 1

    inside = 0
    for other in range(first, last + 1):
        inside += other != left_out and abs(values[other] - centre) < radius - tie
    tied = last - first - inside
    for other in range(first, last + 1):  # in whole numbers, times `tied`, so that ties are exact
        if other != left_out:
            closer = abs(values[other] - centre) < radius - tie
            votes[classes[other]] += tied if closer else k - inside

    own, rivals, beaten = votes[classes[left_out]], 0, False
    for other in range(first, last + 1):
        beaten |= votes[classes[other]] > own
        rivals += votes[classes[other]] == own
        votes[classes[other]] = 0
    return 1.0 if beaten else 1 - 1 / rivals
