"""Fitting a trend on inner folds, so that each row also has a prediction that never saw it."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.stats import rankdata

from engine._compute.arrays import Floats
from engine._compute.threads import parallel_map
from engine.spaces.terms import Terms
from engine.splits import Split, Splitter
from engine.tables import Dataset
from engine.training.progress import Progress
from engine.trends import Trend
from engine.trends.additive import AdditiveFit
from engine.trends.component import ComponentFit, Problem
from engine.trends.ngrams import NgramFit
from engine.trends.trees import KINDS, Boosted, TreeFit, boost
from engine.trends.trend import Member

_HALF_LIFE = 0.15  # of a row's weight, as a share of the table
_EVEN_PULL = 2  # on the parts' weights, towards their mean, in units of log-likelihood


@dataclass(frozen=True, eq=False)
class TrendFit:
    """A trend, with what it showed of each term on each fold. `trend_space` is made from that."""

    data: Dataset
    splits: list[Split]
    trend: Trend
    design: csr_array
    effects: Floats  # by member: the additive model's, before it is weighted
    gains: Floats  # by member: each term's share of the trees' gain
    additivity: float  # the share of the trend's skill that the additive model has alone
    text_sizes: Floats  # how far each text's n-grams move the scores, beside the terms' 1


class TrendFitter:
    """Forward splits leave their members out of date, so one more is then fitted to all the rows.

    Where there is a time column, each component is fitted twice, and stacking weighs the two: once
    with no knowledge of time, and once with recent rows counting for more.
    """

    def __init__(
        self, data: Dataset, splitter: Splitter, splits: list[Split], *, fast: bool
    ) -> None:
        self._data, self._held_splits, self._fast = data, splits, fast
        whole = Split.holding(np.zeros(len(data), bool))
        self._splits = [*splits, whole] if splitter.is_forward else splits
        self._terms = Terms.fit(data)
        self._positions = self._terms.positions(data.values)
        self._timeless = self._terms.without(self._positions, data.schema.time_place)
        self._design = self._terms.design(self._timeless)
        self._first_trees: list[Boosted] = []

    def first_fold_trees(self, progress: Progress) -> Floats:
        """What they expect of that fold's held rows. `fit` does not grow them again, so there must
        be only one link to choose from."""
        (problem,) = self._problems(progress)
        self._first_trees = parallel_map(partial(boost, problem, 0), range(len(KINDS)))
        return problem.link.expected(np.mean([each.scores for each in self._first_trees], axis=0))

    def fit(self, progress: Progress) -> TrendFit:
        by_link = map(AdditiveFit.of, self._problems(progress))
        additive = min(by_link, key=lambda fit: fit.squared_error)  # which settles the link
        problem = additive.problem
        progress.advance(0.3)
        trees, ngrams = TreeFit.of(problem, additive, self._first_trees), NgramFit.of(problem)

        additives, forests, judged = [additive], [trees], problem
        if self._data.schema.time_column is not None:
            # Only the trees see the time itself, since they hold their last value beyond its end.
            recent = replace(problem, recency=_recency(self._data.times, _HALF_LIFE))
            additives.append(AdditiveFit.of(recent))
            forests.append(TreeFit.of(replace(recent, positions=self._positions), additives[1]))
            judged = replace(problem, recency=_recency(self._data.times, 2 * _HALF_LIFE))

        every: list[ComponentFit] = [*additives, *forests, ngrams]
        fits = [fit for fit in every if fit.scores]
        parts = np.array([scores for fit in fits for scores in fit.scores])
        weights, additivity = _stack(judged, parts)
        ends = np.cumsum([len(fit.scores) for fit in fits])
        weights_of = dict(zip(fits, np.split(weights, ends[:-1]), strict=True))
        members = []
        for fold, split in enumerate(self._splits):
            # The additive model is stored once, with the weight that it has within the trees too.
            borrowed = {
                start: weights_of[start][:, None] + grown.head_start(fold, weights_of[grown])
                for start, grown in zip(additives, forests, strict=True)
                if grown.boosted
            }
            pairs = (weights_of | borrowed).items()
            components, biases = zip(*(fit.weighted(fold, own) for fit, own in pairs), strict=True)
            bias = sum(biases, problem.intercept)
            members.append(Member(bias, list(components), held=self._data.numbers[split.held]))

        judges, last = members[: len(self._held_splits)], members[len(self._held_splits) :]
        (offset, scale), outputs = problem.units, np.arange(self._data.y.width)
        trend = Trend(
            terms=self._terms,
            link=problem.link.name,
            members=last or judges,
            judges=judges if last else [],
            offset=offset,
            scale=scale,
            outputs=outputs,
            later=outputs[:0],
            lexicons=ngrams.lexicons,
        )
        of_terms = len(parts) - len(ngrams.scores)
        terms_size = _size(np.tensordot(weights[:of_terms], parts[:of_terms], 1))
        text_sizes = np.array([weights[-1] * _size(scores) for scores in ngrams.text_scores])
        weight_of = {fit: own.sum() + 1e-6 for fit, own in weights_of.items()}
        folds = range(len(self._splits))
        effects = [[model.effects for model in fit.models] for fit in additives]
        gains = [[fit.gains(fold) for fold in folds] for fit in forests]
        return TrendFit(
            data=self._data,
            splits=self._held_splits,
            trend=trend,
            design=self._terms.design(self._positions),
            effects=np.average(effects, axis=0, weights=[weight_of[fit] for fit in additives]),
            gains=np.average(gains, axis=0, weights=[weight_of.get(fit, 1) for fit in forests]),
            additivity=additivity,
            text_sizes=text_sizes / (terms_size + 1e-9),
        )

    def _problems(self, progress: Progress) -> list[Problem]:
        """One for each link that the task allows."""
        return [
            Problem(
                data=self._data,
                splits=self._splits,
                terms=self._terms,
                positions=self._timeless,
                design=self._design,
                link=link,
                fast=self._fast,
                overdue=lambda: progress.overdue,
            )
            for link in self._data.task.loss.links(self._data.y)
        ]


def _recency(times: Floats, half_life: float) -> Floats:
    """By rank, so that one stray date cannot take all the weight."""
    return 0.5 ** ((1 - rankdata(times) / len(times)) / half_life)


def _size(scores: Floats) -> float:
    return float(np.sqrt(scores.var(axis=0).sum()))


def _stack(problem: Problem, parts: Floats) -> tuple[Floats, float]:
    """The weight of each of (parts, rows, outputs), and the first one's share of their skill."""
    link, truth, even = problem.link, problem.held_outputs, np.full(len(parts), 1 / len(parts))
    by_row = problem.weights(np.concatenate([split.held for split in problem.splits]))

    def loss_at(weights: Floats) -> tuple[float, Floats]:
        loss, slopes = link.loss(np.tensordot(weights, parts, 1) + problem.intercept, truth, by_row)
        return loss, np.tensordot(parts, slopes)

    dispersion = link.dispersion(loss_at(even)[0] / len(truth))

    def objective(weights: Floats) -> tuple[float, Floats]:
        (loss, gradient), drift = loss_at(weights), weights - even
        value = loss / dispersion + _EVEN_PULL * drift @ drift
        return value, gradient / dispersion + 2 * _EVEN_PULL * drift

    weights = minimize(objective, even, jac=True, bounds=[(0, None)] * len(even)).x.round(3)
    first_alone = np.eye(len(even))[0]
    none, first, whole = (loss_at(each)[0] for each in (0 * even, first_alone, weights))
    return weights, float(np.clip((none - first) / max(none - whole, 1e-9), 0, 1))
