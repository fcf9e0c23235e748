"""All that it takes to predict: what was learned, and the rows that vote."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from engine._compute.arrays import Floats, Ints, release, sample
from engine.model.assessment import Assessment
from engine.neighbors import Index, Layout
from engine.neighbors.margins import rows_with_margins
from engine.rules import Reference, Rule
from engine.rules.base import Vote
from engine.rules.calibration import Calibration, Support
from engine.rules.policy import Policy
from engine.spaces import Metric, Space
from engine.tables import Dataset

_CALIBRATION_ROWS = 4000
_CALIBRATION_CELLS = 2**21  # rows × classes
_MOST_KEPT_CELLS = 2**23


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
        self,
        values: Floats,
        rule: Rule | None = None,
        policy: Policy | None = None,
        *,
        probabilities: bool = False,
    ) -> Iterator[Decision]:
        """The one way from rows to predictions, by its own rule and policy or by others."""
        reference, rule = self.reference, rule or self.fit.rule
        points, policy = self.fit.space.embed(values), policy or Policy(self.fit.class_weights)
        for at in rule.voter.batches(reference, len(points)):
            vote, chances = rule.voter.vote(reference, points[at]), None
            if probabilities or policy.needs_probabilities:
                support = Support.of(vote, reference, points[at])
                chances = rule.calibration.probabilities(support)
                winners = policy.choose(chances) if policy.needs_probabilities else support.winners
            else:
                winners = vote.winners(reference, vote.scores(reference))
            yield Decision(at, points[at], vote, winners, chances)

    def classify(self, values: Floats) -> Ints:
        return np.concatenate([np.empty(0, np.int64), *(d.winners for d in self.decide(values))])

    def assess(
        self, data: Dataset, rule: Rule | None = None, policy: Policy | None = None
    ) -> Assessment:
        """Of labelled rows, which may have classes that come after its own."""
        classes = len(data.target.labels)
        parts = [Assessment.empty(classes)]
        sampled = np.isin(np.arange(len(data)), sample(len(data), _MOST_KEPT_CELLS // classes))
        for decision in self.decide(data.values, rule, policy, probabilities=True):
            assert decision.probabilities is not None
            unknown = classes - decision.probabilities.shape[1]
            given = np.pad(decision.probabilities, [(0, 0), (0, unknown)])
            truth, winners, at = data.target.codes[decision.at], decision.winners, decision.at
            own, won = (given[np.arange(len(given)), codes] for codes in (truth, winners))
            kept = sampled[at], given[sampled[at]]
            parts.append(Assessment(truth, data.groups[at], winners, own, won, *kept))
        return Assessment.join(parts)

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
