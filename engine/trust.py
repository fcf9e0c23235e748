"""What a model's held-out rows say about new ones. Each figure is worked out on first use."""

import functools
import threading
import weakref
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import orjson

from engine.analysis import conformal
from engine.arrays import Bools, Floats, Ints
from engine.metric import Metric
from engine.neighbors import Index
from engine.predictor import Fit, Predictor, Rule, calibrate
from engine.space import Space
from engine.splits import one_per_group, sample
from engine.tables import Dataset

_MOST_SCORED = 50_000
_MOST_HELD = 20_000
_RULES_REMEMBERED = 16


@dataclass(frozen=True, eq=False)
class Trial:
    """Held-out rows, and what was learned without them. `cv` makes one for each fold."""

    held: Dataset
    wrong: Bools  # for each of its `scored_rows`; empty once the rows have been revised
    fit: Fit | None  # None where that is the served model's own


def scored_rows(held: Dataset) -> Ints:
    """Exact scoring grows with the square of a table's size, so a large hold-out is sampled."""
    return sample(len(held), _MOST_SCORED)


class Trust:
    def __init__(self, served: Predictor, trials: list[Trial], *, revised: bool) -> None:
        self._served, self._trials = served, trials
        self.guaranteed = not revised and any(trial.fit is None for trial in trials)
        self._turn = threading.RLock()  # of many first requests, one does the work
        remember, this = functools.lru_cache(_RULES_REMEMBERED), weakref.proxy(self)  # no cycle
        self._calibrated = remember(_calibrate)
        self._chances = remember(functools.partial(Trust._assess, this))

    @cached_property
    def scored(self) -> list[Predictor]:
        """The predictor of each trial."""
        served = self._served

        def predictor(trial: Trial) -> Predictor:
            kept = np.flatnonzero(~np.isin(served.data.numbers, trial.held.numbers))
            return served if trial.fit is None else Predictor(served.data.take(kept), trial.fit)

        return list(map(predictor, self._trials))

    def calibrated(self, rule: Rule) -> Rule:
        """A rule that the caller chose at predict time, with probabilities fitted for it."""
        if rule is self._served.fit.rule:
            return rule
        # A refitted model keeps no folds of its own, and borrows those of its trial.
        with self._turn:
            borrows = self._trials and not self._served.fit.folds
            return self._calibrated(_key(rule), self.scored[0] if borrows else self._served)

    def least_probability(self, rule: Rule, alpha: float) -> float | None:
        own = rule is self._served.fit.rule
        with self._turn:
            return conformal.least_probability(self._chances(None if own else _key(rule)), alpha)

    def novelty(self, values: Floats) -> Floats:
        """1 − the conformal p-value of each row's distance to the training rows.

        Distances are taken under a metric that the held-out rows did not shape, even after a refit.
        The refitted one has drawn those rows in, and would make all others look novel.
        """
        with self._turn:
            space, metric, index, held = self._familiar
        distances = index.nearest(space.embed(values, metric)).distances[:, 0]
        return 1 - conformal.p_values(held, distances)

    @cached_property
    def held(self) -> list[Dataset]:
        """Each trial's rows. A guarantee needs independent ones: one from each group."""
        parts = [trial.held for trial in self._trials]
        if self.guaranteed:
            parts = [held.take(one_per_group(held.groups)) for held in parts]
        return [held.take(sample(len(held), _MOST_HELD // len(parts))) for held in parts]

    @property
    def rows(self) -> int:
        return sum(map(len, self.held))

    @cached_property
    def _familiar(self) -> tuple[Space, Metric, Index, Floats]:
        """The model's rows under such a metric, and the sorted distances of held-out rows to them.
        Under `cv` every row shaped some fold's metric, so only the Euclidean one will do."""
        served, (trial, *others) = self._served, self._trials
        space = served.fit.space if others or trial.fit is None else trial.fit.space
        metric = space.baseline if others else space.metric
        own = metric is served.fit.space.metric
        index = (served.reference if own else space.reference(served.data, metric)).index
        distances = [
            index.nearest(space.embed(held.values, metric), leave_out=held.groups).distances[:, 0]
            for held in self.held
        ]
        return space, metric, index, np.sort(np.concatenate(distances))

    def _assess(self, key: bytes | None) -> Floats:
        chances = []
        for predictor, held in zip(self.scored, self.held, strict=True):
            rule = predictor.fit.rule if key is None else self._calibrated(key, predictor)
            chances.append(predictor.assess(held, rule)[1])
        return np.concatenate(chances)


def _calibrate(key: bytes, predictor: Predictor) -> Rule:
    rule, fit = Rule(*orjson.loads(key)), predictor.fit
    return replace(rule, calibration=calibrate(rule.voter, predictor.data, fit.space, fit.folds))


def _key(rule: Rule) -> bytes:
    return orjson.dumps([rule.classifier, rule.params])
