"""A trained model, which never changes, and its stored form."""

from engine.model.model import Model
from engine.model.options import TrainingOptions
from engine.model.predictor import Predictor
from engine.model.trained import Trained

__all__ = ["Model", "Predictor", "Trained", "TrainingOptions"]
