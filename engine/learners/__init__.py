"""The metric learners. A line in `LEARNERS` makes one an `algorithm`."""

from engine.learners.agop import AGOP
from engine.learners.base import MetricLearner
from engine.learners.boostmetric import BoostMetric
from engine.learners.euclidean import Euclidean
from engine.learners.frobmetric import FrobMetric
from engine.learners.itml import ITML
from engine.learners.lmnn import LMNN
from engine.learners.mlkr import MLKR
from engine.learners.nca import NCA
from engine.learners.rca import RCA
from engine.learners.simba import SimbaMetric

LEARNERS: dict[str, type[MetricLearner]] = {
    "euclidean": Euclidean,
    "simba": SimbaMetric,
    "lmnn": LMNN,
    "frobmetric": FrobMetric,
    "nca": NCA,
    "itml": ITML,
    "boostmetric": BoostMetric,
    "rca": RCA,
    "agop": AGOP,
    "mlkr": MLKR,
}

__all__ = [
    "AGOP",
    "ITML",
    "LEARNERS",
    "LMNN",
    "MLKR",
    "NCA",
    "RCA",
    "BoostMetric",
    "Euclidean",
    "FrobMetric",
    "MetricLearner",
    "SimbaMetric",
]
