"""The nearest row's label, and a vote among the k nearest (Miao et al., Algorithm 1)."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from engine._compute.arrays import Floats, Ints
from engine.rules.base import NeighborClassifier, Reference, Vote

Voters = Annotated[
    int | None, Field(ge=1, description="Rows that vote: 3 by default, or all of a smaller table.")
]


class NearestNeighborClassifier(NeighborClassifier):
    """1-NN, the rule that Zou et al.'s margins and bound describe."""

    _usual_sizes = {"k": 1}  # noqa: RUF012

    def vote(self, reference: Reference, queries: Floats, leave_out: Ints | None = None) -> Vote:
        return Vote(
            *reference.index.nearest(queries, leave_out=leave_out), np.ones((len(queries), 1))
        )


class KNNClassifier(NeighborClassifier):
    """A vote among the k nearest rows."""

    k: Voters = None
    weights: Annotated[
        Literal["uniform", "distance"],
        Field(description="An equal say for each row, or one in proportion to 1/distance."),
    ] = "uniform"

    def vote(self, reference: Reference, queries: Floats, leave_out: Ints | None = None) -> Vote:
        k = self.size("k", reference.available(leave_out))
        rows, distances = reference.index.nearest(queries, k, leave_out=leave_out)
        say = np.ones_like(distances)
        if self.weights == "distance":  # relative to the nearest: at distance 0, twins take all
            np.divide(distances[:, :1], distances, out=say, where=distances > 0)
        return Vote(rows, distances, say / say.sum(axis=1, keepdims=True))
