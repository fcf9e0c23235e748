"""What every decision rule shares: each answer is a weighted sum of named neighbours."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from engine._compute.arrays import Bools, Floats, Ints, frozen, slices
from engine.errors import InvalidOption
from engine.neighbors import Index, Layout
from engine.options.estimator import Estimator
from engine.tables import Dataset
from engine.task import Task

_TIE = 1e-6  # scores this close differ only by rounding


@dataclass(frozen=True, eq=False)
class Reference:
    """The labelled rows that vote, as points in the learned space."""

    points: Floats
    labels: Ints
    class_count: int
    groups: Ints | None = None
    layout: Layout | None = None  # of `index`, where it is already known
    target: Any = None  # of the rows, for a task that tallies more than their classes

    @classmethod
    def of(cls, points: Floats, data: Dataset, layout: Layout | None = None) -> Self:
        target = data.target
        return cls(points, target.codes, target.width, data.groups, layout, target)

    def tally(self, vote: "Vote") -> Floats:
        """(queries, classes): the weight that each class gathers from the rows."""
        count, classes = len(vote.rows), self.class_count
        cells = self.labels[vote.rows] + classes * np.arange(count)[:, None]
        totals: Any = np.bincount(cells.ravel(), vote.weights.ravel(), minlength=count * classes)
        return totals.reshape(count, classes)

    def scores(self, vote: "Vote") -> Floats:
        return self.tally(vote) if vote.trend is None else self.tally(vote) + vote.trend

    def winners(self, vote: "Vote", scores: Floats) -> NDArray[Any]:
        """The class with the largest score: in a tie, that of the nearest row."""
        if vote.trend is not None:
            return scores.argmax(axis=1)
        labels, queries = self.labels[vote.rows], np.arange(len(vote.rows))
        own = scores[queries[:, None], labels]
        return labels[queries, np.argmax(own >= own.max(axis=1, keepdims=True) - _TIE, axis=1)]

    def doubted(self, winners: NDArray[Any], scores: Floats, doubts: Floats) -> NDArray[Any]:
        """The winners, once each doubt's share of the scores has gone to the classes' own."""
        hedged = self.hedge(doubts, 0 * doubts).applied(scores.clip(0, 1))
        return np.where(doubts > 0, hedged.argmax(axis=1), winners)

    def hedge(self, doubts: Floats, overshoots: Floats) -> "Hedge":
        return Hedge(doubts, self.class_sizes / len(self.labels))

    @cached_property
    def truth(self) -> Floats:
        return frozen(self.labels)

    @cached_property
    def spread(self) -> float:
        return float(self.truth.std()) or 1.0

    @cached_property
    def index(self) -> Index:
        return Index(self.points, self.labels, self.groups, self.layout)

    @cached_property
    def weighted_index(self) -> Index:
        return Index(
            self.points,
            self.labels,
            self.groups,
            Layout.of(self.points, self.labels, keep_axes=True),
        )

    @cached_property
    def class_sizes(self) -> Ints:
        return np.bincount(self.labels, minlength=self.class_count)

    def available(self, leave_out: Ints | None) -> int:
        """How many rows every query can count on."""
        if leave_out is None:
            return len(self.points)
        return len(self.points) - self._largest_group

    @cached_property
    def _largest_group(self) -> int:
        return 1 if self.groups is None else int(np.bincount(self.groups).max())


class Hedge(NamedTuple):
    """What to say of unfamiliar rows."""

    doubts: Floats  # for each query, from 0 to 1
    fallback: Floats  # the classes' shares, or for each query a further error of its number

    def applied(self, probabilities: Floats) -> Floats:
        return probabilities + self.doubts[:, None] * (self.fallback - probabilities)


class Vote(NamedTuple):
    """The rows that decide each query, nearest first. All arrays have one row per query."""

    rows: Ints
    distances: Floats
    weights: Floats  # each row's say; they sum to 1, less what is left to a trend
    axis_weights: Floats | None = None  # where the rule weights the axes for each query
    trend: Floats | None = None  # the part of the scores that no row accounts for
    # What the trend expects by itself, times how far a calibration may believe that, from 0 to 1.
    trusted_trend: Floats | None = None

    def blended(self, trend: Floats, kept: Floats | float) -> "Vote":
        """Each row keeps a share of its weight, and the trend's own scores get all the rest."""
        weights = self.weights * kept
        rest = 1 - weights.sum(axis=1, keepdims=True)
        return self._replace(weights=weights, trend=rest * trend, trusted_trend=trend)

    def with_corrections(self, corrected: Bools) -> "Vote":
        """A query that equals a corrected row is decided by its equals alone, among which that row
        counts twice. On a noisy table, the rows around it would otherwise outvote it."""
        counts = (self.distances == 0) * (1.0 + corrected)
        applies, totals = counts.max(axis=1, keepdims=True) > 1, counts.sum(axis=1, keepdims=True)
        weights = np.divide(counts, totals, out=self.weights.copy(), where=applies)
        trend, trusted = (
            None if each is None else np.where(applies, 0, each)
            for each in (self.trend, self.trusted_trend)
        )
        return self._replace(weights=weights, trend=trend, trusted_trend=trusted)


def favour(probabilities: Floats, winners: Ints) -> Floats:
    """Make each row's winner its most probable class. It shares evenly with the classes above it,
    and leads them by one bit."""
    queries = np.arange(len(winners))
    rivals = probabilities >= probabilities[queries, winners][:, None]
    shared = np.mean(probabilities, axis=1, where=rivals)
    levelled = np.where(rivals, np.nextafter(shared, 0)[:, None], probabilities)
    levelled[queries, winners] = shared
    return levelled


class NeighborClassifier(ClassifierMixin, Estimator):
    """Classifies by the nearest training rows, in Euclidean distance: put a learner before it."""

    _usual_sizes = {"k": 3}  # noqa: RUF012 (an annotation would make it a parameter)
    supervision = frozenset({"classes", "numbers", "pairs"})

    def vote(self, reference: Reference, queries: Floats, leave_out: Ints | None = None) -> Vote:
        """`leave_out` gives each query a group of rows that may not vote on it."""
        raise NotImplementedError

    def size(self, name: str, rows: int) -> int:
        """A neighbourhood's size among that many rows."""
        return min(getattr(self, name, None) or self._usual_sizes[name], rows)

    def check_fits(self, rows: int, hint: str = "") -> None:
        """Refuse a neighbourhood that the caller set larger than the training rows."""
        for name in self._usual_sizes:
            if (size := getattr(self, name, None) or 0) > rows:
                raise InvalidOption(
                    f"`{name}` is {size}, but only {rows} rows can vote (n_samples = {rows}). "
                    f"The largest `{name}` is {rows}.{hint}",
                    option=name,
                )

    def check_task(self, task: Task) -> None:
        if task.supervision not in self.supervision:
            raise InvalidOption(
                f"This `classifier` does not work for {task.name}. Use `local_ridge` or `knn`.",
                option="classifier",
            )

    def classify(self, reference: Reference, queries: Floats) -> Ints:
        winners = np.empty(len(queries), np.int64)
        for at in self.batches(reference, len(queries)):
            vote = self.vote(reference, queries[at])
            winners[at] = reference.winners(vote, reference.scores(vote))
        return winners

    def batches(self, reference: Reference, count: int) -> list[slice]:
        """Slices of the queries, so that memory does not grow with their number."""
        sizes = (self.size(name, len(reference.points)) for name in self._usual_sizes)
        cells = max(100, reference.class_count, reference.points.shape[1], *sizes)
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
        """Each class's share of the vote. `NearMarginClassifier` gives calibrated ones."""
        queries = self._queries(X)
        vote = self.vote(self._reference, queries)
        scores = self._reference.scores(vote)
        shares = scores.clip(min=0)
        shares /= shares.sum(axis=1, keepdims=True)
        return favour(shares, self._reference.winners(vote, scores))

    def _queries(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)
