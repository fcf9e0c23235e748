"""All that it takes to predict: what was learned, and the rows that vote."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from engine._compute.arrays import Floats, Ints, release, sample
from engine.neighbors import Index, Layout
from engine.neighbors.margins import rows_with_margins
from engine.rules import Reference, Rule
from engine.rules.base import Vote
from engine.rules.calibration import Calibration, Support
from engine.spaces import Metric, Space
from engine.tables import Dataset

_CALIBRATION_ROWS = 4000
_CALIBRATION_CELLS = 2**21  # rows × classes


@dataclass(frozen=True, eq=False)
class Fold:
    """A metric that was learned without some rows, and so can judge them fairly."""

    metric: Metric
    numbers: Ints  # of those rows, as sent


@dataclass(frozen=True, eq=False)
class Fit:
    """What was learned. It holds no rows."""

    space: Space
    rule: Rule
    class_weights: Floats | None
    folds: list[Fold]


class Decision(NamedTuple):
    """For the batch `at` of the rows that were asked about."""

    at: slice
    points: Floats
    vote: Vote
    winners: Ints
    probabilities: Floats | None


@dataclass(frozen=True, eq=False)
class Predictor:
    data: Dataset
    fit: Fit
    points: Floats | None = None  # stored with their layout, so that loading builds nothing
    layout: Layout | None = None

    @cached_property
    def reference(self) -> Reference:
        data, points = self.data, self.points
        if points is None:
            return self.under(self.fit.space.metric)
        return Reference(
            points, data.target.codes, len(data.target.labels), data.groups, self.layout
        )

    def under(self, metric: Metric) -> Reference:
        """The rows under another metric of the same space."""
        data, points = self.data, self.fit.space.embed(self.data.values, metric)
        release(data.values)
        return Reference(points, data.target.codes, len(data.target.labels), data.groups)

    def laid_out(self) -> Self:
        return replace(self, points=self.reference.index.points, layout=self.reference.index.layout)

    def decide(
        self, values: Floats, rule: Rule | None = None, *, probabilities: bool = False
    ) -> Iterator[Decision]:
        """The one way from rows to predictions, by its own rule or by another."""
        reference, weights, rule = self.reference, self.fit.class_weights, rule or self.fit.rule
        points = self.fit.space.embed(values)
        for at in rule.voter.batches(reference, len(points)):
            vote, chances = rule.voter.vote(reference, points[at]), None
            if probabilities or weights is not None:
                support = Support.of(vote, reference, points[at])
                chances = rule.calibration.probabilities(support)
                winners = support.winners if weights is None else (chances * weights).argmax(axis=1)
            else:
                winners = vote.winners(reference, vote.scores(reference))
            yield Decision(at, points[at], vote, winners, chances)

    def classify(self, values: Floats) -> Ints:
        return np.concatenate([np.empty(0, np.int64), *(d.winners for d in self.decide(values))])

    def assess(self, data: Dataset, rule: Rule) -> tuple[Ints, Floats]:
        """The prediction for each labelled row, and the probability given to its own label."""
        winners, chances = np.empty(len(data), np.int64), np.zeros(len(data))
        for at, _, _, won, given in self.decide(data.values, rule, probabilities=True):
            assert given is not None
            known = np.flatnonzero((truth := data.target.codes[at]) < given.shape[1])
            winners[at], chances[at][known] = won, given[known, truth[known]]
        return winners, chances

    def baseline_index(self) -> Index:
        return self.under(self.fit.space.baseline).index

    def baseline(self, values: Floats, index: Index) -> Ints:
        """What Euclidean 1-NN predicts, under the same scaling and PCA."""
        space = self.fit.space
        return index.labels[index.nearest(space.embed(values, space.baseline)).rows[:, 0]]

    def out_of_fold(self, rows: Ints) -> Iterator[tuple[Reference, Ints]]:
        """Each fold's share of `rows`, with all the rows laid out under that fold's metric."""
        for fold in self.fit.folds:
            if len(own := rows[np.isin(self.data.numbers[rows], fold.numbers)]):
                yield self.under(fold.metric), own

    def calibrated(self, rule: Rule) -> Rule:
        data, voter, parts, truth = self.data, rule.voter, [], []
        eligible = rows_with_margins(data.target.codes, data.groups)
        most = min(_CALIBRATION_ROWS, _CALIBRATION_CELLS // len(data.target.labels))
        for reference, rows in self.out_of_fold(eligible[sample(len(eligible), most)]):
            for at in voter.batches(reference, len(rows)):
                asked = reference.points[rows[at]], data.groups[rows[at]]
                parts.append(Support.of(voter.vote(reference, *asked), reference, *asked))
                truth.append(data.target.codes[rows[at]])
            del reference  # before the next is built
        if not parts:
            return rule
        return replace(
            rule, calibration=Calibration.fit(Support.join(parts), np.concatenate(truth))
        )
