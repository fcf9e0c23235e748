"""All that it takes to predict: what was learned, and the rows that vote."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Bools, Floats, Ints, release
from engine.model.assessment import Assessment
from engine.neighbors import Index, Layout
from engine.rules import Reference, Rule
from engine.rules.base import Vote
from engine.rules.calibration import Support
from engine.rules.policy import Policy
from engine.spaces import Metric, Space
from engine.tables import Dataset, Values
from engine.trends import Trend

Batches = Callable[[Ints], Iterable[Ints]]


@dataclass(frozen=True, eq=False)
class Fold:
    """A space that was learned without some rows, and so can judge them fairly."""

    space: Space
    numbers: Ints  # of those rows, as sent
    voters: Ints | None = None  # the numbers of the only rows that may vote on them as on new rows


class Trajectory(Protocol):
    """How a label moves with time. All else is learned from labels with that movement removed."""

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


@dataclass(frozen=True, eq=False)
class Predictor:
    data: Dataset
    fit: Fit
    points: Floats | None = None  # stored with their layout, so that loading builds nothing
    layout: Layout | None = None

    @cached_property
    def steady(self) -> Dataset:
        """The rows as they vote, without their labels' trajectory."""
        return self.fit.trajectory.removed(self.data) if self.fit.trajectory else self.data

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
                vote = vote.blended(expected, 1 - rule.trend_share * self._in_trend[vote.rows])
            if len(data.corrected) and own is None:
                vote = vote.with_corrections(self._corrected[vote.rows])
            yield Votes(at, points[at], vote, leave_out)

    def support(self, votes: Votes) -> Support:
        calibration = self.data.task.calibration
        return calibration.support(votes.vote, self.reference, votes.points, votes.leave_out)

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
        for votes in self.votes(values, rule, own):
            at, points, vote, _ = votes
            if calibrated or policy.needs_probabilities:
                winners, uncertainty = rule.calibration.decide(self.support(votes), policy)
            else:
                winners, uncertainty = (
                    self.reference.winners(vote, self.reference.scores(vote)),
                    None,
                )
            yield self._in_time(Decision(at, points, vote, winners, uncertainty), values[at])

    def _in_time(self, decision: Decision, values: Values) -> Decision:
        """With the trajectory restored. It goes into the part that no row accounts for."""
        if (trajectory := self.fit.trajectory) is None:
            return decision
        winners, uncertainty = trajectory.restored(decision.winners, values), decision.uncertainty
        if uncertainty is not None:
            uncertainty = trajectory.widened(uncertainty, winners, values)
        rest = winners[:, None] - self.reference_as_sent.tally(decision.vote)
        vote = decision.vote._replace(trend=rest)
        return decision._replace(vote=vote, winners=winners, uncertainty=uncertainty)

    def predict(self, values: Values) -> NDArray[Any]:
        return np.concatenate([np.empty(0, np.int64), *(d.winners for d in self.decide(values))])

    def expected(self, values: Values, rule: Rule | None = None) -> Floats:
        """(rows, outputs): each class's probability, or the number."""
        rule = rule or self.fit.rule
        supports = map(self.support, self.votes(values, rule))
        expected = np.concatenate([rule.calibration.expected(support) for support in supports])
        trajectory = self.fit.trajectory
        return trajectory.restored(expected.T, values).T if trajectory else expected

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
        """A row that the trend has not learned from keeps its whole weight, so that a correction or
        a new class is not outvoted by a trend that knows nothing of it."""
        assert self.fit.trend is not None
        return np.isin(self.data.numbers, self.fit.trend.later, invert=True)
