"""Free text: a column of it, its n-grams, and the sentence encoder that gives its meaning."""

from engine.text.text_model import TextModel
from engine.text.texts import Texts

__all__ = ["TextModel", "Texts"]
