"""All that it takes to classify: a space, the rows in it, and a decision rule."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from engine.arrays import Floats, Ints
from engine.classifiers import CLASSIFIERS, NeighborClassifier, Reference
from engine.options import RuleOptions
from engine.space import Space
from engine.tables import Dataset


@dataclass(frozen=True, eq=False)
class Predictor:
    data: Dataset  # the rows that vote
    space: Space
    classifier: str
    classifier_params: dict[str, Any]

    @cached_property
    def reference(self) -> Reference:
        return self.space.reference(self.data)

    @cached_property
    def rule(self) -> NeighborClassifier:
        return CLASSIFIERS[self.classifier](**self.classifier_params)

    def rule_under(self, options: RuleOptions) -> NeighborClassifier:
        """Its own rule, or the one that a caller's options make of it."""
        own = options.classifier in (None, "auto", self.classifier)
        if own and options.k is None and not options.classifier_params:
            return self.rule
        if own:
            rule = options.rule(self.classifier, self.classifier_params)
        else:
            rule = options.rule(str(options.classifier))
        rule.check_fits(len(self.data))
        return rule

    def classify(self, values: Floats) -> Ints:
        return self.rule.classify(self.reference, self.space.embed(values))
