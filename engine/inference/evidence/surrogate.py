"""A stand-in for a model, which answers for hundreds of mixtures of two rows at the cost of a few
predictions: the model's own trend, plus a smoother that is fitted to the rest of its answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from engine._compute.arrays import Bools, Floats, Ints, Singles, sample
from engine._compute.memo import remembered
from engine.inference.evidence.smoother import Smoother
from engine.inference.overrides import calibrated
from engine.model import Model, Predictor
from engine.rules import Rule
from engine.tables import Values
from engine.trends import Trend

_CANDIDATES, _MIXTURES = 500, 1000  # the rows that the model is asked about
_MAX_CELLS = 2**21  # in each of those samples
_TYPICAL_ROWS, _FEWEST_TYPICAL_ROWS, _MAX_TYPICAL_CELLS = 16, 4, 2000


class Parts(NamedTuple):
    """Some rows, with what each column adds to the sums that the surrogate is a function of."""

    values: Values
    features: Floats  # scaled
    smoother: Singles
    trend: Floats | None  # (outputs, rows, columns)


@dataclass(frozen=True, eq=False)
class Surrogate:
    predictor: Predictor
    typical: Values
    base: Floats  # the model's own mean answer to the typical rows, for each output
    smoother: Smoother
    weights: Floats  # the smoother's, for each output
    intercepts: Floats
    trend: Trend | None
    slope: float  # of the answers on the trend's

    @classmethod
    def fit(cls, predictor: Predictor, rule: Rule) -> Self:
        data, space = predictor.data, predictor.fit.space
        most = max(_MAX_CELLS // len(space.scaling.scale), _TYPICAL_ROWS)
        rows = data.values[sample(len(data), min(_CANDIDATES, most))]
        rows, count = Values.concatenate([rows, _mixtures(rows, min(_MIXTURES, most))]), len(rows)
        points, answers = _answers(predictor, rule, rows)
        wanted = np.clip(_MAX_TYPICAL_CELLS // rows.width, _FEWEST_TYPICAL_ROWS, _TYPICAL_ROWS)
        typical = rows[_herded([points[:count], answers[:count]], wanted)]

        trend = predictor.fit.trend if rule.trend_share else None
        trends = trend.predict(rows, data.y.width) if trend else np.zeros_like(answers)
        features = space.scaled(rows)
        smoother = Smoother.around(features, answers, space.encoder.sources, space.metric)
        weights, intercepts, left = smoother.fit(features, np.hstack([answers, trends]))
        # Frisch and Waugh: the slope between what the smoother leaves of each is the joint fit's.
        of_answers, of_trends = np.hsplit(left, 2)
        evidence = np.vdot(of_trends, of_trends)
        slope = np.vdot(of_answers, of_trends) / evidence if evidence else 0.0
        weights, intercepts = (
            own - slope * other for own, other in (np.split(weights, 2), np.split(intercepts, 2))
        )
        base = predictor.expected(typical, rule, doubts=False).mean(axis=0)
        return cls(predictor, typical, base, smoother, weights, intercepts, trend, float(slope))

    def effects(self, rows: Values, outputs: Ints, answers: Floats) -> Floats:
        """(rows, columns). They lead from the `base` to the model's own `answers`: what the
        surrogate misses of those goes to the columns that set each row apart."""
        parts, differs = self._parts(rows), _differs(rows, self.typical)
        steps = np.diff(self._along(parts, outputs))
        gains = np.take_along_axis(steps, self._turns[None], axis=3).mean(axis=2)
        effects = np.mean(gains * differs, axis=1)
        missed = answers - self.base[outputs] - effects.sum(axis=1)
        blame = (_shares(self._apart(parts)) + 1e-12) * differs.any(axis=1)
        return effects + missed[:, None] * _shares(blame)

    def _parts(self, values: Values) -> Parts:
        fit = self.predictor.fit
        tamed = fit.domain.tamed(values) if fit.domain else values
        features = fit.space.scaled(tamed).clip(-1e100, 1e100)  # their squares are summed
        trend = None
        if self.trend:
            trend = self.trend.attribute(tamed, self._background).transpose(2, 0, 1)
        return Parts(values, features, self.smoother.parts(features, values.width), trend)

    def _apart(self, rows: Parts) -> Floats:
        """What each column adds to a row's mean squared distance from the typical rows."""
        space, typical = self.predictor.fit.space, self._starts.features
        squares = (rows.features - typical.mean(axis=0)) ** 2 + typical.var(axis=0)
        apart = np.zeros(rows.values.dense.shape)
        np.add.at(apart.T, space.encoder.sources, (squares * self._diagonal).T)
        return apart

    @cached_property
    def _diagonal(self) -> Floats:
        return self.predictor.fit.space.metric.diagonal

    @cached_property
    def _starts(self) -> Parts:
        return self._parts(self.typical)

    @cached_property
    def _orders(self) -> Ints:
        """(typical rows, 2, columns): a random order of the columns, and its reverse."""
        rng = np.random.default_rng(0)
        orders = np.array([rng.permutation(self.typical.width) for _ in range(len(self.typical))])
        return np.stack([orders, orders[:, ::-1]], axis=1)

    @cached_property
    def _turns(self) -> Ints:
        """Each column's place in each of the orders."""
        return self._orders.argsort(axis=2)

    def _along(self, rows: Parts, outputs: Ints) -> Floats:
        """(rows, typical rows, 2, columns + 1): each row's output, as each typical row is turned
        into it a column at a time."""
        predictor, starts = self.predictor, self._starts
        worth = self.smoother.along(
            rows.smoother, starts.smoother, self._orders, self.weights[outputs]
        )
        worth += self.intercepts[outputs, None, None, None]
        if self.trend:
            worth += self.slope * self._trend_along(rows, outputs)
        if trajectory := predictor.trajectory:
            turn = self._turns[..., predictor.data.schema.time_place or 0, None]
            worth = np.where(
                np.arange(worth.shape[3]) > turn,
                trajectory.restored(worth.T, rows.values).T,
                trajectory.restored(worth.swapaxes(1, 3), self.typical).swapaxes(1, 3),
            )
        return predictor.bounded(worth)

    def _trend_along(self, rows: Parts, outputs: Ints) -> Floats:
        assert self.trend and rows.trend is not None and self._starts.trend is not None
        starts = self._starts.trend
        moves = rows.trend[:, :, self._orders]
        moves -= np.take_along_axis(starts[:, :, None], self._orders[None], axis=3)[:, None]
        scores = np.empty((*moves.shape[:-1], moves.shape[-1] + 1))
        scores[..., 0], scores[..., 1:] = self._typical_scores[:, None, :, None], moves
        scores = scores.cumsum(axis=-1, out=scores)
        expected = self.trend.expected(scores.reshape(len(scores), -1).T, len(self.base))
        return expected.reshape(*scores.shape[1:], -1)[np.arange(len(outputs)), ..., outputs]

    @cached_property
    def _background(self) -> Floats:
        assert self.trend
        return self.trend.terms.positions(self.typical)

    @cached_property
    def _typical_scores(self) -> Floats:
        assert self.trend
        return self.trend.scores(self.typical).T


@remembered
def surrogate_of(model: Model, rule: Rule) -> Surrogate:
    return Surrogate.fit(model.predictor, calibrated(model, rule))


def _mixtures(rows: Values, count: int) -> Values:
    """Each takes a random share of its cells from one row, and the others from another."""
    rng = np.random.default_rng(0)
    first, second = rng.integers(len(rows), size=(2, count, 1))
    is_first = rng.random((count, rows.width)) < rng.random((count, 1))
    return rows.take_cells(np.where(is_first, first, second))


def _answers(predictor: Predictor, rule: Rule, rows: Values) -> tuple[Floats, Floats]:
    """The rows' points, and their answers before any doubt, trajectory or bound."""
    points, answers = [], []
    for votes in predictor.votes(rows, rule):
        points.append(votes.points)
        answers.append(rule.calibration.expected(predictor.support(votes)))
    return np.vstack(points), np.vstack(answers)


def _herded(views: list[Floats], count: int) -> Ints:
    """Rows of which each keeps the mean of those so far nearest to the mean of all."""
    centred = [view - view.mean(axis=0) for view in views]
    points = np.hstack([view / (np.linalg.norm(view) or 1) for view in centred])
    chosen, squares = list[int](), np.sum(points**2, axis=1)
    for _ in range(min(count, len(points))):
        gaps = squares + 2 * points @ points[chosen].sum(axis=0)
        gaps[chosen] = np.inf
        chosen.append(int(gaps.argmin()))
    return np.array(chosen)


def _differs(rows: Values, typical: Values) -> Bools:
    """(rows, typical rows, columns)."""
    own, others = np.vsplit(Values.concatenate([rows, typical]).comparable(), [len(rows)])
    return (own[:, None] != others) & ~(np.isnan(own[:, None]) & np.isnan(others))


def _shares(sizes: Floats) -> Floats:
    totals = sizes.sum(axis=1, keepdims=True)
    return sizes / np.where(totals > 0, totals, 1)
