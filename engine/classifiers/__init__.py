"""The decision rules. A line in `CLASSIFIERS` makes one a `classifier`."""

from engine.classifiers.base import NeighborClassifier, Reference
from engine.classifiers.knn import KNNClassifier, NearestNeighborClassifier
from engine.classifiers.local_ridge import LocalRidgeClassifier
from engine.classifiers.rbwnn import RBWNNClassifier

CLASSIFIERS: dict[str, type[NeighborClassifier]] = {
    "1nn": NearestNeighborClassifier,
    "knn": KNNClassifier,
    "rbwnn": RBWNNClassifier,
    "local_ridge": LocalRidgeClassifier,
}

__all__ = [
    "CLASSIFIERS",
    "KNNClassifier",
    "LocalRidgeClassifier",
    "NearestNeighborClassifier",
    "NeighborClassifier",
    "RBWNNClassifier",
    "Reference",
]
