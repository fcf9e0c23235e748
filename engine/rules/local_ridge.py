"""Kernel ridge regression on the labels of each query's own neighbourhood."""

from collections.abc import Iterator
from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import Field
from sklearn.base import clone

from engine._compute.arrays import Floats, Ints, frozen
from engine._compute.threads import in_parallel, share
from engine.errors import InvalidOption
from engine.rules.base import NeighborClassifier, Reference, Vote
from engine.rules.kriging import krige, settle

LEAST_RIDGE = 1e-4  # what float32 can still solve
_LEAST_WORK = 2**16  # queries × k², for another core to be worth waking
_RARE = 10  # a class with fewer rows is smoothed less, or it could never win

Kernel = Literal["rough", "smooth", "manhattan"]  # in the order of their codes in `kriging`
Ridge = Annotated[float, Field(ge=LEAST_RIDGE, le=1e6)]


class LocalRidgeClassifier(NeighborClassifier):
    """Weights the k nearest rows by ordinary kriging: weights that sum to 1, some negative.

    Kriging is G. Matheron's best linear unbiased predictor, here of each class's indicator.
    """

    _usual_sizes = {"k": 96}  # noqa: RUF012

    k: Annotated[
        int | None,
        Field(ge=1, le=2048, description="Rows in the region: 96, or all of a smaller table."),
    ] = None
    ridge: Annotated[
        Ridge | Annotated[list[Ridge], Field(min_length=1, max_length=16)],
        Field(description="How much to smooth. With a list, the answers are averaged."),
    ] = 0.05
    kernel: Annotated[
        Kernel | Annotated[list[Kernel], Field(min_length=1, max_length=16)],
        Field(
            description="1/(1 + u/4), where u is the distance, its square, or the Manhattan "
            "distance. A list pairs up with `ridge`."
        ),
    ] = "rough"
    consensus: Annotated[
        int | None,
        Field(ge=1, le=2048, description="Nearest rows that decide alone if they agree: all k."),
    ] = None

    def vote(self, reference: Reference, queries: Floats, leave_out: Ints | None = None) -> Vote:
        votes = self.votes(reference, queries, leave_out)
        return votes[0]._replace(weights=np.mean([vote.weights for vote in votes], axis=0))

    def votes(self, reference: Reference, queries: Floats, leave_out: Ints | None) -> list[Vote]:
        """One vote for each pair of a kernel and a ridge. They share a search."""
        k = self.size("k", reference.available(leave_out))
        regions, distances = reference.index.nearest(queries, k, leave_out=leave_out)
        kernels, ridges = np.broadcast_arrays(np.atleast_1d(self.kernel), np.atleast_1d(self.ridge))
        smoothing = np.minimum(reference.class_sizes / _RARE, 1) ** 3
        ridges = np.maximum(ridges[:, None] * smoothing, LEAST_RIDGE)  # (pairs, classes)
        index, queries = reference.index, frozen(queries)
        codes = np.array([get_args(Kernel).index(kernel) for kernel in kernels])
        weights = np.zeros((len(queries), len(kernels), k))
        left = settle(reference.truth, regions, distances, self.consensus or k, weights)
        problem = index.points, index.labels, queries, regions, distances, codes, ridges
        size = max(share(len(left), 64), _LEAST_WORK // k**2)
        in_parallel(lambda at: krige(*problem, left[at], weights), len(left), size)
        return [Vote(regions, distances, weights[:, pair]) for pair in range(len(kernels))]

    def singles(self) -> Iterator["LocalRidgeClassifier"]:
        """The rules whose votes `votes` gives."""
        for kernel, ridge in np.broadcast(self.kernel, self.ridge):
            yield clone(self).set_params(kernel=kernel.item(), ridge=ridge.item())

    def check_fits(self, rows: int, hint: str = "") -> None:
        super().check_fits(rows, hint)
        if len({np.size(self.kernel), np.size(self.ridge)} - {1}) > 1:
            raise InvalidOption(
                "`kernel` and `ridge` must be lists of one length, or one value.", option="kernel"
            )
