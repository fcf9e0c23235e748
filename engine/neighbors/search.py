"""What the search kernels are given, and what they fill in."""

from typing import NamedTuple

from engine._compute.arrays import Floats, Ints, Singles

ANY_CLASS, SAME_CLASS, OTHER_CLASS = range(3)


class Search(NamedTuple):
    points: Floats
    groups: Ints
    scale: float  # see `Frame`
    queries: Floats
    coarse: Singles  # the queries in the tree's coordinates
    slack: Floats  # how far the rounding of coordinates can move a distance from each query
    query_labels: Ints
    query_groups: Ints  # a row of the query's own group is never its neighbour; -1 is none
    wanted: Ints  # which classes qualify
    best_squares: Floats  # (queries, k), of distances times `scale`
    best_rows: Ints


class Weights(NamedTuple):
    """Each query's own weight for each axis, at most 1."""

    exact: Floats
    coarse: Singles
