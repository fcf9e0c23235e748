"""The map from typed rows to points: encoders, scalings and warps, and the metric."""

from engine.spaces.metric import Metric
from engine.spaces.scaling import Scaling, ScalingName
from engine.spaces.space import EUCLIDEAN, LearnerSpec, Recipe, Space

__all__ = ["EUCLIDEAN", "LearnerSpec", "Metric", "Recipe", "Scaling", "ScalingName", "Space"]
