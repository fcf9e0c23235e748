"""The metric learners. A line in `LEARNERS` makes one an `algorithm`."""

from engine.learners.base import MetricLearner
from engine.learners.euclidean import Euclidean
from engine.learners.simba import SimbaMetric

LEARNERS: dict[str, type[MetricLearner]] = {
    "euclidean": Euclidean,
    "simba": SimbaMetric,
}

__all__ = ["LEARNERS", "Euclidean", "MetricLearner", "SimbaMetric"]
