"""All that it takes to predict: what was learned, and the rows that vote."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Bools, Floats, Ints, release, sample, shuffled
from engine.model.assessment import Assessment
from engine.neighbors import Index, Layout
from engine.neighbors.margins import rows_with_margins
from engine.rules import Reference, Rule
from engine.rules.base import Vote
from engine.rules.calibration import Calibration, Spread, Support
from engine.rules.match import Match
from engine.rules.policy import Policy
from engine.spaces import Metric, Space
from engine.tables import Dataset, Pairs
from engine.tables.values import Values
from engine.trends import Trend

_CALIBRATION_ROWS = 3000
_CALIBRATION_CELLS = 2**21  # rows × classes
_MOST_KEPT_CELLS = 2**23

Batches = Callable[[Ints], Iterable[Ints]]


@dataclass(frozen=True, eq=False)
class Fold:
    """A space that was learned without some rows, and so can judge them fairly."""

    space: Space
    numbers: Ints  # of those rows, as sent


@dataclass(frozen=True, eq=False)
class Fit:
    """What was learned. It holds no rows."""

    space: Space
    rule: Rule
    class_weights: Floats | None
    folds: list[Fold]
    trend: Trend | None = None


class Decision(NamedTuple):
    """For the batch `at` of the rows that were asked about."""

    at: slice
    points: Floats
    vote: Vote
    winners: NDArray[Any]  # classes' codes, or numbers
    probabilities: Floats | None = None
    spreads: Floats | None = None  # the likely size of each number's error


@dataclass(frozen=True, eq=False)
class Predictor:
    data: Dataset
    fit: Fit
    points: Floats | None = None  # stored with their layout, so that loading builds nothing
    layout: Layout | None = None

    @cached_property
    def reference(self) -> Reference:
        if self.points is None:
            return self.under(self.fit.space.metric)
        return Reference.of(self.points, self.data, self.layout)

    def under(self, metric: Metric) -> Reference:
        """The rows under another metric of the same space."""
        points = self.fit.space.embed(self.data.values, metric)
        release(self.data.values.dense)
        return Reference.of(points, self.data)

    def forget_index(self) -> None:
        vars(self).pop("reference", None)

    def laid_out(self) -> Self:
        return replace(self, points=self.reference.index.points, layout=self.reference.index.layout)

    def decide(
        self,
        values: Values,
        rule: Rule | None = None,
        policy: Policy | None = None,
        *,
        calibrated: bool = False,
        own: Ints | None = None,
    ) -> Iterator[Decision]:
        """The one way from rows to predictions, by its own rule and policy or by others. Where the
        values stand for some of its `own` rows, each is decided without that row's help."""
        rule, policy = rule or self.fit.rule, policy or Policy(self.fit.class_weights)
        for at, points, vote, leave_out in self._votes(values, rule, own):
            if not (calibrated or policy.needs_probabilities):
                yield Decision(
                    at, points, vote, vote.winners(self.reference, vote.scores(self.reference))
                )
                continue
            support = Support.of(vote, self.reference, points, leave_out)
            if isinstance(rule.calibration, Spread):
                yield Decision(
                    at, points, vote, support.winners, None, rule.calibration.scales(support)
                )
                continue
            assert isinstance(rule.calibration, Calibration)
            chances = rule.calibration.probabilities(support)
            winners = policy.choose(chances) if policy.needs_probabilities else support.winners
            yield Decision(at, points, vote, winners, chances)

    def _votes(
        self, values: Values, rule: Rule, own: Ints | None
    ) -> Iterator[tuple[slice, Floats, Vote, Ints | None]]:
        points, trend, data = self.fit.space.embed(values), self.fit.trend, self.data
        for at in rule.voter.batches(self.reference, len(points)):
            leave_out = None if own is None else data.groups[own[at]]
            vote = rule.voter.vote(self.reference, points[at], leave_out)
            if trend is not None and rule.trend_share:
                if own is None:
                    expected = trend.predict(values[at], data.target.width)
                else:
                    expected = trend.predict_unseen(
                        values[at], data.numbers[own[at]], data.target.width
                    )
                vote = vote.beside(expected, 1 - rule.trend_share * self._in_trend[vote.rows])
            if len(data.corrected) and own is None:
                vote = vote.heeding(self._corrected[vote.rows])
            yield at, points[at], vote, leave_out

    @cached_property
    def _corrected(self) -> Bools:
        return np.isin(self.data.numbers, self.data.corrected)

    @cached_property
    def _in_trend(self) -> Bools:
        """A row that the trend has not learned from speaks for itself in full, so that a correction
        or a new class is not outvoted by a trend that knows nothing of it."""
        assert self.fit.trend is not None
        return np.isin(self.data.numbers, self.fit.trend.later, invert=True)

    def predict(self, values: Values) -> NDArray[Any]:
        return np.concatenate([np.empty(0, np.int64), *(d.winners for d in self.decide(values))])

    def assess(
        self,
        data: Dataset,
        rule: Rule | None = None,
        policy: Policy | None = None,
        own: Ints | None = None,
    ) -> Assessment:
        """Of labelled rows, which may have classes that come after its own."""
        width, parts = data.target.width, [Assessment.empty(data.target.width)]
        sampled = np.isin(np.arange(len(data)), sample(len(data), _MOST_KEPT_CELLS // width))
        decisions = self.decide(data.values, rule, policy, calibrated=True, own=own)
        for at, _, _, winners, given, spreads in decisions:
            truth = data.target.truth[at]
            if given is None:
                assert spreads is not None
                figures, given = (-np.abs(truth - winners) / spreads, spreads), winners[:, None]
            else:
                given, rows = (
                    np.pad(given, [(0, 0), (0, width - given.shape[1])]),
                    np.arange(len(given)),
                )
                figures = given[rows, data.target.codes[at]], given[rows, winners]
            kept = sampled[at], given[sampled[at]]
            parts.append(Assessment(truth, data.groups[at], winners, *figures, *kept))
        return Assessment.join(parts)

    def baseline_index(self) -> Index:
        return self.under(self.fit.space.baseline).index

    def baseline(self, values: Values, index: Index) -> NDArray[Any]:
        """What Euclidean 1-NN predicts, under the same scaling and PCA."""
        points = self.fit.space.embed(values, self.fit.space.baseline)
        return self.data.target.truth[index.nearest(points).rows[:, 0]]

    def out_of_fold(self, rows: Ints) -> Iterator[tuple["Predictor", Ints]]:
        """Each fold's share of `rows`, with all the rows in that fold's space."""
        for fold in self.fit.folds:
            if len(own := rows[np.isin(self.data.numbers[rows], fold.numbers)]):
                yield Predictor(self.data, replace(self.fit, space=fold.space)), own

    def calibrated(self, rule: Rule, batches: Batches = lambda rows: [rows]) -> Rule:
        """`batches` may cut the work short, by leaving out the last of the rows."""
        if isinstance(self.data.target, Pairs):
            return replace(rule, calibration=self._match())
        data, parts, truth = self.data, [], []
        eligible, kind = scorable(data), Spread if data.target.is_number else Calibration
        most = min(_CALIBRATION_ROWS, _CALIBRATION_CELLS // data.target.width)
        for judge, rows in self.out_of_fold(eligible[shuffled(len(eligible))[:most]]):
            for own in batches(rows):
                for at, points, vote, leave_out in judge._votes(data.values[own], rule, own):
                    parts.append(Support.of(vote, judge.reference, points, leave_out))
                    truth.append(data.target.truth[own[at]])
            del judge  # before the next is built
        known: Any = parts and (Support.join(parts), np.concatenate(truth))
        return replace(rule, calibration=kind.fit(*known) if known else kind())

    def _match(self) -> Match:
        """From the pairs that lie within a fold, each in that fold's space."""
        distances, same = [np.empty(0)], [np.empty(0, bool)]
        for fold in self.fit.folds:
            own = self.data.among(fold.numbers)
            assert isinstance(own.target, Pairs)
            first, second = (own.values[rows] for rows in own.target.ends.T)
            distances.append(fold.space.apart(first, second))
            same.append(own.target.same)
        return Match.fit(np.concatenate(distances), np.concatenate(same))


def scorable(data: Dataset) -> Ints:
    """The rows that the others could get right, or wrong."""
    if data.target.is_number:
        return np.flatnonzero(np.bincount(data.groups)[data.groups] < len(data))
    return rows_with_margins(data.target.codes, data.groups)
