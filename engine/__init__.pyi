from .artifact import load, save
from .classifiers import KNNClassifier, NearestNeighborClassifier, RBWNNClassifier
from .errors import ArtifactDamaged, InvalidData, InvalidOption, NearmarginError, TooLarge
from .learners import Euclidean, SimbaMetric
from .model import Model
from .training import train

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
