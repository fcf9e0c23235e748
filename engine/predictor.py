"""All that it takes to classify: what was learned, and the rows that vote."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from engine.analysis.calibration import Calibration, Evidence
from engine.analysis.margins import rows_with_margins
from engine.arrays import Floats, Ints
from engine.classifiers import CLASSIFIERS, NeighborClassifier, Reference
from engine.classifiers.base import Vote
from engine.metric import Metric
from engine.neighbors import Index
from engine.space import Space
from engine.splits import sample
from engine.tables import Dataset

_CALIBRATION_ROWS = 4000
_CALIBRATION_CELLS = 2**21  # rows × classes


@dataclass(frozen=True, eq=False)
class Fold:
    """A metric that was learned without some rows, and so can judge them fairly."""

    metric: Metric
    numbers: Ints  # of those rows, as sent


@dataclass(frozen=True)
class Rule:
    classifier: str
    params: dict[str, Any]
    calibration: Calibration = field(default_factory=Calibration)

    @cached_property
    def voter(self) -> NeighborClassifier:
        return CLASSIFIERS[self.classifier](**self.params)


@dataclass(frozen=True, eq=False)
class Fit:
    """What was learned. It holds no rows."""

    space: Space
    rule: Rule
    class_weights: Floats | None
    folds: list[Fold]


class Decision(NamedTuple):
    """For a batch of rows."""

    at: slice
    vote: Vote
    winners: Ints
    probabilities: Floats | None


@dataclass(frozen=True, eq=False)
class Predictor:
    data: Dataset
    fit: Fit

    @cached_property
    def reference(self) -> Reference:
        return self.fit.space.reference(self.data)

    def decide(self, points: Floats, rule: Rule, *, probabilities: bool) -> Iterator[Decision]:
        reference, weights = self.reference, self.fit.class_weights
        for at in rule.voter.batches(reference, len(points)):
            vote = rule.voter.vote(reference, points[at])
            if not probabilities and weights is None:
                yield Decision(at, vote, vote.winners(reference, vote.scores(reference)), None)
                continue
            evidence = Evidence.of(vote, reference, points[at])
            chances = rule.calibration.probabilities(evidence)
            winners = evidence.winners if weights is None else (chances * weights).argmax(axis=1)
            yield Decision(at, vote, winners, chances)

    def classify(self, values: Floats) -> Ints:
        decisions = self.decide(self.fit.space.embed(values), self.fit.rule, probabilities=False)
        return np.concatenate([np.empty(0, np.int64), *(each.winners for each in decisions)])

    def baseline_index(self) -> Index:
        return self.fit.space.reference(self.data, self.fit.space.baseline).index

    def baseline(self, values: Floats, index: Index) -> Ints:
        """What Euclidean 1-NN predicts, under the same scaling and PCA."""
        space = self.fit.space
        return self.data.labels[index.nearest(space.embed(values, space.baseline)).rows[:, 0]]

    def assess(self, data: Dataset, rule: Rule) -> tuple[Ints, Floats]:
        """The prediction for each labelled row, and the probability given to its own label."""
        winners, chances = np.empty(len(data), np.int64), np.zeros(len(data))
        for at, _, won, given in self.decide(
            self.fit.space.embed(data.values), rule, probabilities=True
        ):
            assert given is not None
            known = np.flatnonzero(data.labels[at] < given.shape[1])
            winners[at], chances[at][known] = won, given[known, data.labels[at][known]]
        return winners, chances


def out_of_fold(
    data: Dataset, space: Space, folds: list[Fold], rows: Ints
) -> Iterator[tuple[Reference, Ints]]:
    """Each fold's share of `rows`, with all the rows laid out under that fold's metric."""
    for fold in folds:
        if len(own := rows[np.isin(data.numbers[rows], fold.numbers)]):
            yield space.reference(data, fold.metric), own


def calibrate(
    voter: NeighborClassifier, data: Dataset, space: Space, folds: list[Fold]
) -> Calibration:
    eligible = rows_with_margins(data.labels, data.groups)
    most = min(_CALIBRATION_ROWS, _CALIBRATION_CELLS // len(data.classes))
    parts, truth = [], []
    for reference, rows in out_of_fold(data, space, folds, eligible[sample(len(eligible), most)]):
        for at in voter.batches(reference, len(rows)):
            asked = reference.points[rows[at]], data.groups[rows[at]]
            parts.append(Evidence.of(voter.vote(reference, *asked), reference, *asked))
            truth.append(data.labels[rows[at]])
        del reference  # before the next is built
    return Calibration.fit(Evidence.join(parts), np.concatenate(truth)) if parts else Calibration()
