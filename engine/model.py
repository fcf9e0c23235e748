"""A trained model: a space, the rows in it, and a decision rule. It never changes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.analysis.margins import Margins
from engine.arrays import Floats
from engine.classifiers import CLASSIFIERS, NeighborClassifier, Reference
from engine.options import RuleOptions
from engine.outcome import Outcome
from engine.space import Space
from engine.tables import Dataset, Table


@dataclass(frozen=True, eq=False)
class Model:
    data: Dataset  # the rows that vote
    space: Space
    outcome: Outcome
    guaranteed: bool  # whether the held-out rows scored this very model
    margins: Margins
    baseline_margins: Floats
    radius: float  # the largest norm of a scaled row
    variances: Floats  # of each scaled feature

    def predict(self, X: Any) -> NDArray[Any]:
        """The label of each row of a matrix or a data frame."""
        return self._labels[self._rule.classify(self.reference, self.transform(X))]

    def transform(self, X: Any) -> Floats:
        """Each row's point in the learned space."""
        return self.space.embed(self.data.schema.read(Table.from_python(X)))

    def rule(self, options: RuleOptions) -> NeighborClassifier:
        """The model's classifier, or the one that a caller's options make of it."""
        own = options.classifier in (None, "auto", self.outcome.classifier)
        if own and options.k is None and not options.classifier_params:
            return self._rule
        if own:
            rule = options.rule(self.outcome.classifier, self.outcome.classifier_params)
        else:
            rule = options.rule(str(options.classifier))
        rule.check_fits(len(self.data))
        return rule

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.space.embed(self.data.values), self.data.labels, len(self._labels))

    @cached_property
    def _rule(self) -> NeighborClassifier:
        return CLASSIFIERS[self.outcome.classifier](**self.outcome.classifier_params)

    @cached_property
    def _labels(self) -> NDArray[Any]:
        mixed = len(set(map(type, self.data.classes))) > 1
        return np.array(self.data.classes, dtype=object if mixed else None)
