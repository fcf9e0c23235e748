"""A trained model: a predictor, and what was measured about it. It never changes."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from engine.analysis import history
from engine.arrays import Floats, Ints
from engine.classifiers import Reference
from engine.measurements import Measurements
from engine.metric import Metric
from engine.neighbors import Index, Layout
from engine.options import RuleOptions
from engine.outcome import Outcome
from engine.predictor import Predictor, Rule
from engine.splits import sample
from engine.tables import Dataset
from engine.tables.readers.python import from_python
from engine.trust import Trial, Trust


@dataclass(frozen=True, eq=False)
class Model(Predictor):
    outcome: Outcome
    trials: list[Trial]
    measured: Measurements
    revised: bool  # its rows have changed since it was scored
    points: Floats  # stored with their layout, so that loading builds nothing
    layout: Layout

    @classmethod
    def of(
        cls,
        served: Predictor,
        outcome: Outcome,
        trials: list[Trial],
        measured: Measurements,
        *,
        revised: bool = False,
    ) -> Self:
        index = served.reference.index
        parts = outcome, trials, measured, revised, index.points, index.layout
        return cls(served.data, served.fit, *parts)

    @cached_property
    def kept_baseline(self) -> Index:
        """For `/evaluate`, which may be called again and again."""
        return self.baseline_index()

    @cached_property
    def reference(self) -> Reference:
        data = self.data
        return Reference(self.points, data.labels, len(data.classes), data.groups, self.layout)

    @property
    def rows(self) -> Dataset:
        """Every row that it holds: those that vote, and those that `refit: false` keeps aside."""
        return reduce(Dataset.merged, self._aside, self.data)

    @property
    def roster(self) -> Dataset:
        """`rows` without their features, which would have to be copied."""
        parts = (replace(part, values=part.values[:, :0]) for part in (self.data, *self._aside))
        return reduce(Dataset.merged, parts)

    @property
    def numbers_aside(self) -> Ints:
        return next((held.numbers for held in self._aside), np.empty(0, np.int64))

    @property
    def _aside(self) -> list[Dataset]:
        return [trial.held for trial in self.trials if trial.fit is None]

    def predict(self, X: Any) -> NDArray[Any]:
        """The label of each row of a matrix, a data frame or a list of records."""
        return self.data.class_array[self.classify(self._read(X))]

    def transform(self, X: Any) -> Floats:
        """Each row's point in the learned space."""
        return self.fit.space.embed(self._read(X))

    @cached_property
    def trust(self) -> Trust:
        # Not given the model itself: in a cycle, its memory would wait for the collector.
        served = Predictor(self.data, self.fit)
        vars(served)["reference"] = self.reference
        return Trust(served, self.trials, revised=self.revised)

    @property
    def traced(self) -> Predictor:
        """The predictor that `history` follows: the first that held-out rows scored, if any."""
        return self.trust.scored[0] if self.trials else self

    def rule_under(self, options: RuleOptions) -> Rule:
        """Its own rule, or the one that a caller's options make of it, not yet calibrated."""
        own = self.fit.rule
        name = own.classifier if options.classifier in (None, "auto") else str(options.classifier)
        if name == own.classifier and options.k is None and not options.classifier_params:
            return own
        voter = options.rule(name, own.params if name == own.classifier else None)
        voter.check_fits(len(self.data))
        return Rule(name, voter.settings())

    @cached_property
    def history(self) -> list[history.HistoryStep]:
        data, space, steps = self.traced.data, self.traced.fit.space, []
        held = self.trials[0].held if self.trials else data.take(np.empty(0, np.int64))
        held = held.take(sample(len(held), history.SAMPLE))
        rows = sample(len(data), history.SAMPLE)
        for snapshot in space.snapshots:
            metric = Metric(snapshot.factor.astype(np.float64)).after(space.axes)
            index, points = space.reference(data, metric).index, space.embed(held.values, metric)
            steps.append(history.score(snapshot, index, rows, points, held.labels))
        return steps

    def _read(self, X: Any) -> Floats:
        return self.data.schema.read(from_python(X)).values
