"""Correcting the judge: by its own entities, which know more than any one pair, and by marks."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from engine._compute.arrays import Bools, Floats, Ints, Singles, sample
from engine.linkage.judge import Judge, contested, similarity, tree_features
from engine.linkage.pairs import Pairs
from engine.linkage.rivals import Contest, Rivals, bounded
from engine.trends.bins import Bins
from engine.trends.boosting import Booster
from engine.trends.growing import Growth
from engine.trends.links import Softmax

_GUESSES, _WORTH_OF_GUESSES = (
    10_000,
    300,
)  # of each stratum, which together weigh as much as this many marks
_HOPELESS = -8.0  # a log-odds that parts the strata
_MARKED = 99.0  # a log-odds that no rival outbids
_FEWEST_FOR_TREES, _FEWEST_OF_EACH = 300, 30
_TREES, _ANCHORS = 200, 2000
_GROWTH = Growth(
    symmetric=False,
    rate=0.06,
    max_leaves=12,
    max_depth=11,
    leaf_penalty=3.0,
    min_rows=10.0,
    tree_share=0.25,
)


@dataclass(frozen=True, eq=False)
class Lesson:
    """Some candidate pairs, which include every one that has a row in a marked pair."""

    judge: Judge  # with no correction yet
    pairs: Pairs
    measures: Singles
    sources: Ints
    guesses: Floats  # from 0 to 1: what its entities say of each pair; NaN where it is not to count
    scarcity: float  # what the log-odds lose when they are fitted to pairs without their rivals
    seed: int

    def learned(self, marked: Ints, same: Bools) -> Judge:
        judge = replace(self.judge, coefficients=self._coefficients(marked, same))
        if len(same) < _FEWEST_FOR_TREES or min(same.sum(), np.sum(~same)) < _FEWEST_OF_EACH:
            return judge
        # Where no mark lies, as when the different pairs were drawn at random, the linear stage's
        # own answers hold the trees in place.
        anchors = np.setdiff1d(self._strata[0], marked)
        anchors = anchors[sample(len(anchors), _ANCHORS, self.seed)]
        taught = np.append(marked, anchors)
        alone, rivals = self._heard(judge, marked, same, taught)
        truth = np.append(same, expit(contested(alone, rivals)[len(marked) :]))
        features = tree_features(self.measures[taught], alone, rivals)
        booster = Booster(
            bins=Bins.of(features, quantities=features.shape[1]),
            link=Softmax(),
            outputs=np.column_stack([truth, 1 - truth]),
            scores=np.zeros((len(truth), 2)),
            weights=_weights([anchors], len(marked)),
            grown=[0],
            growth=_GROWTH,
            max_rounds=_TREES,
            seed=self.seed,
        )
        return replace(judge, forest=booster.forest(max(booster)))

    def held_out(self, marked: Ints, same: Bools, is_held: Bools) -> Floats:
        """The log-odds of some marked pairs, by a judge that learned from the others."""
        known, held = (marked[~is_held], same[~is_held]), marked[is_held]
        judge = self.learned(*known)
        return judge.among_rivals(self.measures[held], *self._heard(judge, *known, held))

    def alone(self, judge: Judge) -> Floats:
        """The log-odds of each of its pairs, by its own judge or by one that it has taught."""
        log_odds, terms = self._terms
        if judge.coefficients is None:
            return log_odds
        return log_odds + terms @ judge.coefficients.astype(np.float32)

    @cached_property
    def _terms(self) -> tuple[Floats, Singles]:
        return self.judge.terms(self.measures)

    @cached_property
    def _contest(self) -> Contest:
        return Contest(self.pairs, self.sources)

    @cached_property
    def _strata(self) -> list[Ints]:
        """Some hopeful guesses, and some hopeless ones. Those cost nothing, until a wrong mark
        tries to lift them."""
        is_hopeful = (self._terms[0] > _HOPELESS) | (self.guesses > 0.3)
        strata = [
            np.flatnonzero(own & ~np.isnan(self.guesses)) for own in (is_hopeful, ~is_hopeful)
        ]
        return [own[sample(len(own), _GUESSES, self.seed)] for own in strata]

    def _coefficients(self, marked: Ints, same: Bools) -> Floats:
        """Logistic regression under a unit normal prior, on top of the log-odds as they stand."""
        log_odds, terms = self._terms
        strata = [np.setdiff1d(own, marked) for own in self._strata]
        guessed = np.concatenate(strata)
        rivalry = self._contest.settle(log_odds) - bounded(log_odds)
        offsets = np.append((log_odds + rivalry + self.scarcity)[marked], log_odds[guessed])
        truth, terms = np.append(same, self.guesses[guessed]), terms[np.append(marked, guessed)]
        weights = _weights(strata, len(marked))

        def loss(coefficients: Floats) -> tuple[float, Floats]:
            scores = offsets + terms @ coefficients.astype(np.float32)
            errors = np.multiply(weights, expit(scores) - truth, dtype=np.float32)
            misfit = weights @ (np.logaddexp(0, scores) - np.multiply(truth, scores))
            return misfit + coefficients @ coefficients / 2, errors @ terms + coefficients

        start = np.zeros(terms.shape[1])
        coefficients = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
        coefficients[-1] += self.scarcity  # the last term is the constant
        return coefficients

    def _heard(self, judge: Judge, marked: Ints, same: Bools, at: Ints) -> tuple[Floats, Singles]:
        """The log-odds of some pairs alone, and their rivals."""
        alone = self.alone(judge)
        claims = self._contest.claims(with_marks(alone, marked, same))
        rivals = Rivals.within(self.pairs, self.sources, similarity(self.measures), alone, claims)
        return alone[at], rivals.of_both(self.pairs.take(at), self.sources)


def _weights(strata: list[Ints], marks: int) -> Floats:
    """Of the marks, and then of each stratum's guesses."""
    each = [min(_WORTH_OF_GUESSES / max(len(own), 1), 1) for own in strata]
    return np.repeat([1.0, *each], [marks, *map(len, strata)])


def with_marks(log_odds: Floats, marked: Ints, same: Bools) -> Floats:
    log_odds = log_odds.copy()
    log_odds[marked] = np.where(same, _MARKED, -_MARKED)
    return log_odds
