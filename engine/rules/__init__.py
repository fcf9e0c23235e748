"""The decision rules. A line in `CLASSIFIERS` makes one a `classifier`."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from engine.rules.base import NeighborClassifier, Reference
from engine.rules.calibration import Calibration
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
    calibration: Calibration = field(default_factory=Calibration)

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
