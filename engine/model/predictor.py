"""All that it takes to predict: what was learned, and the rows that vote."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Bools, Floats, Ints, release
from engine.model.assessment import Assessment
from engine.model.domain import Domain, Doubt
from engine.neighbors import Index, Layout
from engine.rules import Reference, Rule
from engine.rules.base import Vote
from engine.rules.calibration import Support
from engine.rules.policy import Policy
from engine.spaces import Metric, Space
from engine.tables import Dataset, Values
from engine.trends import Trend

Batches = Callable[[Ints], Iterable[Ints]]

_FADING_RANKS = 4, 16
_CROWD = 0.2  # of the voters
_OUTDATING = 0.25  # the weight of added rows at which the trend's own probabilities are ignored


@dataclass(frozen=True, eq=False)
class Fold:
    """A space that was learned without some rows, and so can judge them fairly."""

    space: Space
    numbers: Ints  # of those rows, as sent
    voters: Ints | None = None  # the numbers of the only rows that may vote on them as on new rows


class Trajectory(Protocol):
    """How a label moves with time. All else is learned from labels with that movement removed."""

    def caught_up(self, data: Dataset, expect: Callable[[Values], Floats]) -> Self:
        """With the shifts that the rows after its end show, beside what is expected of them."""

    def removed(self, data: Dataset) -> Dataset: ...

    def restored(self, predicted: Floats, values: Values) -> Floats: ...

    def widened(self, uncertainty: Floats, predicted: Floats, values: Values) -> Floats:
        """For the restored predictions, which are the less sure the further ahead they lie."""


@dataclass(frozen=True, eq=False)
class Fit:
    """What was learned. It holds no rows."""

    space: Space
    rule: Rule
    class_weights: Floats | None
    folds: list[Fold]
    trend: Trend | None = None
    trajectory: Trajectory | None = None
    domain: Domain | None = None
    bounds: Floats | None = None  # the least and the greatest that a label can be
    wild: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The numbers of the rows whose labels were too wild to learn from."""
    stand_ins: Floats = field(default_factory=lambda: np.empty(0))  # what those rows vote instead
    by_residual: bool = False  # see `Predictor._with_trend`


class Votes(NamedTuple):
    """For the batch `at` of the rows that were asked about."""

    at: slice
    points: Floats
    vote: Vote
    leave_out: Ints | None  # for each, the group that could not vote


class Decision(NamedTuple):
    """For the batch `at` of the rows that were asked about."""

    at: slice
    points: Floats
    vote: Vote
    winners: NDArray[Any]  # in the form of `Labels.truth`
    uncertainty: Any = None
    """If calibrated, what the task makes of the vote: each class's probability, or the likely size
    of each number's error."""
    doubt: Doubt | None = None  # None where every row is plainly familiar


@dataclass(frozen=True, eq=False)
class Predictor:
    data: Dataset
    fit: Fit
    points: Floats | None = None  # stored with their layout, so that loading builds nothing
    layout: Layout | None = None

    @cached_property
    def trajectory(self) -> Trajectory | None:
        """The fit's, which rows that were added later have brought up to date."""
        trajectory, trend = self.fit.trajectory, self.fit.trend
        if trajectory is None or trend is None:
            return trajectory
        return trajectory.caught_up(self.data, lambda values: trend.predict(values, 1)[:, 0])

    @cached_property
    def steady(self) -> Dataset:
        """The rows as they vote: with stand-ins for wild labels, and without the trajectory."""
        data, fit = self.data, self.fit
        if len(fit.wild):
            truth, is_wild = data.y.truth.copy(), np.isin(data.numbers, fit.wild)
            truth[is_wild] = fit.stand_ins[np.searchsorted(fit.wild, data.numbers[is_wild])]
            data = replace(data, target=data.y.with_truth(truth))
        return self.trajectory.removed(data) if self.trajectory else data

    @cached_property
    def reference_as_sent(self) -> Reference:
        """To tally a vote by the rows' own labels."""
        return self.data.task.reference.of(self.reference.points, self.data)

    @cached_property
    def reference(self) -> Reference:
        if self.points is None:
            return self.under(self.fit.space.metric)
        return self.data.task.reference.of(self.points, self.steady, self.layout)

    def under(self, metric: Metric) -> Reference:
        """The rows under another metric of the same space."""
        points = self.fit.space.embed(self.data.values, metric)
        release(self.data.values.dense)
        return self.data.task.reference.of(points, self.steady)

    def baseline_index(self) -> Index:
        return self.under(self.fit.space.baseline).index

    def forget_index(self) -> None:
        vars(self).pop("reference", None)

    def laid_out(self) -> Self:
        return replace(self, points=self.reference.index.points, layout=self.reference.index.layout)

    def votes(self, values: Values, rule: Rule, own: Dataset | None = None) -> Iterator[Votes]:
        """Where the values stand for the table's `own` rows, none of those helps with itself."""
        points, trend, data = self.fit.space.embed(values), self.fit.trend, self.data
        for at in rule.voter.batches(self.reference, len(points)):
            leave_out = None if own is None else own.groups[at]
            vote = rule.voter.vote(self.reference, points[at], leave_out)
            if trend is not None and rule.trend_share:
                if own is None:
                    expected = trend.predict(values[at], data.y.width)
                else:
                    expected = trend.predict_unseen(values[at], own.numbers[at], data.y.width)
                vote = self._with_trend(vote, expected, rule.trend_share)
            if len(data.corrected) and own is None:
                vote = vote.with_corrections(self._corrected[vote.rows])
            yield Votes(at, points[at], vote, leave_out)

    def _with_trend(self, vote: Vote, expected: Floats, share: float) -> Vote:
        """A row that the trend has not learned from keeps its whole weight, so that a correction or
        a new class is not outvoted by a trend that knows nothing of it. `by_residual`, it adds only
        what the trend misses of its own label, and only nearby."""
        in_trend = self._in_trend[vote.rows]
        if in_trend.all():
            return vote.blended(expected, 1 - share)
        if not self.fit.by_residual:
            added = np.sum(np.abs(vote.weights), axis=1, where=~in_trend, keepdims=True)
            trust = (1 - added / _OUTDATING).clip(min=0)
            blended = vote.blended(expected, 1 - share * in_trend)
            return blended._replace(trusted_trend=trust * expected)
        says = _says(vote.distances, ~in_trend)
        blended = vote.blended(expected, 1 - share * (1 - says))
        rises = expected[:, None] - self._trend_of_own(vote.rows, says > 0)
        weights = share * says * vote.weights
        return blended._replace(trend=blended.trend + np.sum(weights[..., None] * rises, axis=1))

    def _trend_of_own(self, rows: Ints, wanted: Bools) -> Floats:
        """Each is worked out when it is first wanted. Any other may be 0."""
        assert self.fit.trend is not None
        expected, is_known = self._own_trend
        if len(new := np.unique(rows[wanted & ~is_known[rows]])):
            expected[new] = self.fit.trend.predict(self.data.values[new], self.data.y.width)
            is_known[new] = True
        return expected[rows]

    def _doubted_votes(
        self, values: Values, rule: Rule, own: Dataset | None = None
    ) -> Iterator[tuple[Votes, Doubt | None]]:
        domain = self.fit.domain
        is_odd = domain is not None and not domain.is_within_ranges(values)
        tamed = domain.tamed(values) if domain and is_odd else values
        for votes in self.votes(tamed, rule, own):
            nearest = votes.vote.distances[:, 0]
            if domain is None or (not is_odd and domain.is_near(nearest)):
                yield votes, None
                continue
            # Every date of a table runs on, which alone must not make a row distant.
            later, earlier = domain.in_the_past(tamed[votes.at], nearest)
            if len(later):
                found = self.reference.index.nearest(self.fit.space.embed(earlier))
                nearest = nearest.copy()
                nearest[later] = found.distances[:, 0]
            doubt = domain.doubt(values[votes.at], nearest)
            if len(self.data.corrected):  # the caller has said what such a row is
                doubt.shares[(nearest == 0) & self._corrected[votes.vote.rows[:, 0]]] = 0
            yield votes, doubt

    def support(self, votes: Votes, doubt: Doubt | None = None) -> Support:
        calibration, reference = self.data.task.calibration, self.reference
        support = calibration.support(votes.vote, reference, votes.points, votes.leave_out)
        if doubt is None:
            return support
        hedge = reference.hedge(doubt.shares, doubt.overshoots)
        return support._replace(winners=self._winners(votes.vote, doubt), hedge=hedge)

    def _winners(self, vote: Vote, doubt: Doubt | None) -> NDArray[Any]:
        scores = self.reference.scores(vote)
        winners = self.reference.winners(vote, scores)
        return winners if doubt is None else self.reference.doubted(winners, scores, doubt.shares)

    def decide(
        self,
        values: Values,
        rule: Rule | None = None,
        policy: Policy | None = None,
        *,
        calibrated: bool = False,
        own: Dataset | None = None,
    ) -> Iterator[Decision]:
        """The one way from rows to predictions, by its own rule and policy or by others."""
        rule, policy = rule or self.fit.rule, policy or Policy(self.fit.class_weights)
        for votes, doubt in self._doubted_votes(values, rule, own):
            at, points, vote, _ = votes
            if calibrated or policy.needs_probabilities:
                winners, uncertainty = rule.calibration.decide(self.support(votes, doubt), policy)
            else:
                winners, uncertainty = self._winners(vote, doubt), None
            if trajectory := self.trajectory:
                winners = trajectory.restored(winners, values[at])
                if uncertainty is not None:
                    uncertainty = trajectory.widened(uncertainty, winners, values[at])
            yield Decision(at, points, vote, self.bounded(winners), uncertainty, doubt)

    def bounded(self, predicted: NDArray[Any]) -> NDArray[Any]:
        if (bounds := self.fit.bounds) is None:
            return predicted
        return np.minimum(np.maximum(predicted, bounds[0]), bounds[1])  # quicker than `clip`

    def rest(self, decision: Decision) -> Floats | None:
        """The part of the scores that the rows' own labels do not account for."""
        if self.fit.trajectory is None and self.fit.bounds is None:
            return decision.vote.trend
        return decision.winners[:, None] - self.reference_as_sent.tally(decision.vote)

    def predict(self, values: Values) -> NDArray[Any]:
        return np.concatenate([np.empty(0, np.int64), *(d.winners for d in self.decide(values))])

    def expected(self, values: Values, rule: Rule | None = None, *, doubts: bool = True) -> Floats:
        """(rows, outputs): each class's probability, or the number."""
        rule, trajectory = rule or self.fit.rule, self.trajectory
        votes = self._doubted_votes(values, rule)
        supports = (self.support(each, doubt if doubts else None) for each, doubt in votes)
        expected = np.concatenate([rule.calibration.expected(support) for support in supports])
        return self.bounded(trajectory.restored(expected.T, values).T if trajectory else expected)

    def assess(
        self,
        data: Dataset,
        rule: Rule | None = None,
        policy: Policy | None = None,
        own: Dataset | None = None,
    ) -> Assessment:
        decisions = self.decide(data.values, rule, policy, calibrated=True, own=own)
        return data.task.assessment.of(data, decisions)

    def out_of_fold(self, rows: Ints) -> Iterator[tuple["Predictor", Ints]]:
        """Each fold's share of `rows`, with all the rows in that fold's space."""
        for fold in self.fit.folds:
            own = rows[np.isin(self.data.numbers[rows], fold.numbers)]
            if len(own):
                yield Predictor(self.data, replace(self.fit, space=fold.space)), own

    def as_if_new(self, rows: Ints) -> Iterator[tuple["Predictor", Ints]]:
        """The same, but with only the rows that could have voted on that share, had it been new."""
        for fold in self.fit.folds:
            own = rows[np.isin(self.data.numbers[rows], fold.numbers)]
            voters = self.data if fold.voters is None else self.data.among(fold.voters)
            if len(own) and len(voters):
                yield Predictor(voters, replace(self.fit, space=fold.space)), own

    def calibrated(self, rule: Rule, batches: Batches = lambda rows: [rows]) -> Rule:
        """`batches` may cut the work short, by leaving out the last of the rows."""
        return replace(rule, calibration=self.data.task.calibrate(self, rule, batches))

    @cached_property
    def _corrected(self) -> Bools:
        return np.isin(self.data.numbers, self.data.corrected)

    @cached_property
    def _in_trend(self) -> Bools:
        assert self.fit.trend is not None
        return np.isin(self.data.numbers, self.fit.trend.later, invert=True)

    @cached_property
    def _own_trend(self) -> tuple[Floats, Bools]:
        return np.zeros((len(self.data), self.data.y.width)), np.zeros(len(self.data), bool)


def _says(distances: Floats, is_added: Bools) -> Floats:
    """How far each added voter may correct the trend, from 0 to 1. A lone one fades out among the
    query's nearest rows. Where many were added, they show a change, and all count."""
    count = distances.shape[1]
    near, far = (distances[:, [min(rank, count) - 1]] for rank in _FADING_RANKS)
    closeness = 1 - (distances - near).clip(min=0) / (far - near + 1e-12)
    crowding = (is_added.sum(axis=1, keepdims=True) - 1) / (_CROWD * count)
    return np.maximum(closeness, crowding).clip(0, 1) * is_added
