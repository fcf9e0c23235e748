"""Metric learning and exact nearest-neighbour classification, usable with no server.

The names below are the public interface. The modules beneath them may change between releases.
"""

from engine.artifact import load, save
from engine.classifiers import KNNClassifier, NearestNeighborClassifier, RBWNNClassifier
from engine.errors import ArtifactDamaged, InvalidData, InvalidOption, NearmarginError, TooLarge
from engine.learners import Euclidean, SimbaMetric
from engine.model import Model
from engine.training import train

__all__ = [
    "ArtifactDamaged",
    "Euclidean",
    "InvalidData",
    "InvalidOption",
    "KNNClassifier",
    "Model",
    "NearestNeighborClassifier",
    "NearmarginError",
    "RBWNNClassifier",
    "SimbaMetric",
    "TooLarge",
    "load",
    "save",
    "train",
]
