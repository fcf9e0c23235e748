from .artifact import load, save
from .classifiers import (
    KNNClassifier,
    LocalRidgeClassifier,
    NearestNeighborClassifier,
    RBWNNClassifier,
)
from .errors import (
    AmbiguousFile,
    ArtifactDamaged,
    InvalidData,
    InvalidOption,
    NearmarginError,
    TooLarge,
)
from .estimator import NearMarginClassifier
from .learners import AGOP, ITML, LMNN, NCA, RCA, BoostMetric, Euclidean, FrobMetric, SimbaMetric
from .model import Model
from .training import train

__all__ = [
    "AGOP",
    "ITML",
    "LMNN",
    "NCA",
    "RCA",
    "AmbiguousFile",
    "ArtifactDamaged",
    "BoostMetric",
    "Euclidean",
    "FrobMetric",
    "InvalidData",
    "InvalidOption",
    "KNNClassifier",
    "LocalRidgeClassifier",
    "Model",
    "NearMarginClassifier",
    "NearestNeighborClassifier",
    "NearmarginError",
    "RBWNNClassifier",
    "SimbaMetric",
    "TooLarge",
    "load",
    "save",
    "train",
]
