"""What every decision rule shares: each answer is a weighted sum of named neighbours."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from engine.arrays import Floats, Ints, slices
from engine.errors import InvalidOption
from engine.neighbors import Index
from engine.parameters import Estimator


@dataclass(frozen=True, eq=False)
class Reference:
    """The labelled rows that vote, as points in the learned space."""

    points: Floats
    labels: Ints
    class_count: int
    groups: Ints | None = None

    @cached_property
    def index(self) -> Index:
        return Index(self.points, self.labels, self.groups)

    @cached_property
    def weighted_index(self) -> Index:
        return Index(self.points, self.labels, self.groups, keep_axes=True)


class Vote(NamedTuple):
    """The rows that decide each query, nearest first. All arrays have one row per query."""

    rows: Ints
    distances: Floats
    weights: Floats  # each row's say; they sum to 1
    axis_weights: Floats | None = None  # where the rule weights the axes for each query

    def scores(self, reference: Reference) -> Floats:
        """(queries, classes): the weight that each class gathers."""
        count, classes = len(self.rows), reference.class_count
        cells = reference.labels[self.rows] + classes * np.arange(count)[:, None]
        totals: Any = np.bincount(cells.ravel(), self.weights.ravel(), minlength=count * classes)
        return totals.reshape(count, classes)

    def winners(self, reference: Reference, scores: Floats) -> Ints:
        """The class with the largest score; in a tie, the one with the nearest row."""
        labels, queries = reference.labels[self.rows], np.arange(len(self.rows))
        return labels[queries, scores[queries[:, None], labels].argmax(axis=1)]


def favour(probabilities: Floats, winners: Ints) -> Floats:
    """Lower each class that ties with its row's winner by one bit, so that `argmax` agrees."""
    queries = np.arange(len(winners))
    best = probabilities[queries, winners]
    lowered = np.minimum(probabilities, np.nextafter(best, 0)[:, None])
    lowered[queries, winners] = best
    return lowered


class NeighborClassifier(ClassifierMixin, Estimator):
    """Classifies by the nearest training rows, in Euclidean distance: put a learner before it."""

    _usual_voters = 3

    def vote(self, reference: Reference, queries: Floats) -> Vote:
        raise NotImplementedError

    def voters(self, rows: int) -> int:
        """How many of that many training rows decide a query. A default shrinks to fit."""
        return self._sizes().get("k") or min(self._usual_voters, rows)

    def check_fits(self, rows: int, hint: str = "") -> None:
        """Refuse a neighbourhood that the caller set larger than the training rows."""
        for name, size in self._sizes().items():
            if size > rows:
                raise InvalidOption(
                    f"`{name}` is {size}, but only {rows} rows can vote (n_samples = {rows}). "
                    f"The largest `{name}` is {rows}.{hint}"
                )

    def shrunk(self, rows: int) -> Self:
        """This rule, cut to fit an inner fold of the training rows."""
        sizes = {name: min(size, rows) for name, size in self._sizes().items()}
        return type(self)(**self.settings() | sizes)

    def _sizes(self) -> dict[str, int]:
        return {name: size for name in ("k", "region") if (size := getattr(self, name, None))}

    def classify(self, reference: Reference, queries: Floats) -> Ints:
        """The class of each query, in memory that does not grow with their number."""
        winners = np.empty(len(queries), np.int64)
        for at in self.batches(reference, len(queries)):
            vote = self.vote(reference, queries[at])
            winners[at] = vote.winners(reference, vote.scores(reference))
        return winners

    def batches(self, reference: Reference, count: int) -> list[slice]:
        cells = max(100, reference.class_count, reference.points.shape[1], *self._sizes().values())
        return list(slices(count, 2**21 // cells + 1))

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._check_parameters()
        points, labels = validate_data(self, X, y, dtype=np.float64, copy=True)
        check_classification_targets(labels)
        self.check_fits(len(points))
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self._reference = Reference(points, codes, len(self.classes_))
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.generic]:
        queries = self._queries(X)
        return self.classes_[self.classify(self._reference, queries)]

    def predict_proba(self, X: ArrayLike) -> Floats:
        queries = self._queries(X)
        vote = self.vote(self._reference, queries)
        scores = vote.scores(self._reference)
        return favour(scores, vote.winners(self._reference, scores))

    def _queries(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)
