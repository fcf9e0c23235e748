from .artifact import load, save
from .classifiers import KNNClassifier, NearestNeighborClassifier, RBWNNClassifier
from .errors import ArtifactDamaged, InvalidData, InvalidOption, NearmarginError, TooLarge
from .learners import ITML, LMNN, NCA, RCA, BoostMetric, Euclidean, FrobMetric, SimbaMetric
from .model import Model
from .training import train

__all__ = [
    "ITML",
    "LMNN",
    "NCA",
    "RCA",
    "ArtifactDamaged",
    "BoostMetric",
    "Euclidean",
    "FrobMetric",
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
