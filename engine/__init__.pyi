from .api import relearn, train
from .errors import (
    AmbiguousFile,
    ArtifactDamaged,
    InvalidData,
    InvalidOption,
    NearmarginError,
    TooLarge,
)
from .estimator import NearMarginClassifier, NearMarginRegressor
from .learners import (
    AGOP,
    ITML,
    LMNN,
    MLKR,
    NCA,
    RCA,
    BoostMetric,
    Euclidean,
    FrobMetric,
    SimbaMetric,
)
from .model import Model
from .rules import (
    KNNClassifier,
    LocalRidgeClassifier,
    NearestNeighborClassifier,
    RBWNNClassifier,
)
from .stored.artifact import load, save
from .tasks.matching.model import MatchingModel

__all__ = [
    "AGOP",
    "ITML",
    "LMNN",
    "MLKR",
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
    "MatchingModel",
    "Model",
    "NearMarginClassifier",
    "NearMarginRegressor",
    "NearestNeighborClassifier",
    "NearmarginError",
    "RBWNNClassifier",
    "SimbaMetric",
    "TooLarge",
    "load",
    "relearn",
    "save",
    "train",
]
