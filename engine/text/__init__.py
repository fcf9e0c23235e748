"""Free text: a cell, its words and characters, and the sentence encoder that gives its meaning."""

from engine.text.passages import Passage, Values, figures
from engine.text.text_model import TextModel

__all__ = ["Passage", "TextModel", "Values", "figures"]
