"""The decision rules. A line in `CLASSIFIERS` makes one a `classifier`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from engine.rules.base import NeighborClassifier, Reference
from engine.rules.knn import KNNClassifier, NearestNeighborClassifier
from engine.rules.local_ridge import LocalRidgeClassifier
from engine.rules.rbwnn import RBWNNClassifier

CLASSIFIERS: dict[str, type[NeighborClassifier]] = {
    "1nn": NearestNeighborClassifier,
    "knn": KNNClassifier,
    "rbwnn": RBWNNClassifier,
    "local_ridge": LocalRidgeClassifier,
}


@dataclass(frozen=True)
class Rule:
    """A classifier, and the calibration that turns its votes into probabilities."""

    classifier: str
    params: dict[str, Any]
    calibration: Any = None  # the task's own, once it is fitted
    trend_share: float = 0.0  # of each answer, where the model has a trend

    @classmethod
    def of(cls, voter: NeighborClassifier, trend_share: float = 0.0) -> Self:
        name = next(name for name, kind in CLASSIFIERS.items() if type(voter) is kind)
        return cls(name, voter.settings(), trend_share=trend_share)

    @cached_property
    def voter(self) -> NeighborClassifier:
        return CLASSIFIERS[self.classifier](**self.params)


__all__ = [
    "CLASSIFIERS",
    "KNNClassifier",
    "LocalRidgeClassifier",
    "NearestNeighborClassifier",
    "NeighborClassifier",
    "RBWNNClassifier",
    "Reference",
    "Rule",
]
