"""From rows and options to a model; and several methods compared on the same rows."""

from engine.training.pipeline import train, validate
from engine.training.progress import Progress

__all__ = ["Progress", "train", "validate"]
