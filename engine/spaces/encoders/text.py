"""A text becomes its sentence vector, its topics, and a sketch of its spelling."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from engine._compute.arrays import Floats, Ints, sample
from engine._compute.memo import remembered
from engine._compute.threads import in_parallel
from engine.spaces.encoders.base import ColumnEncoder
from engine.tables import Dataset, Schema, Values
from engine.text import TextModel, Texts
from engine.text.grams import AT_ONCE, GramWeights, Vocabulary

TOPICS, SKETCH = 128, 96
_GRAM_WEIGHT = 0.4  # beside a sentence vector, where there is one
_SPELLING, _SPELLING_OF_NAMES = 0.5, 2.0  # the sketch's weight beside the topics'
_FEW_WORDS = 4  # a column whose texts have fewer on average is taken to hold names
_SIZE = 2.0  # puts two texts about as far apart as a few scaled columns put two rows
_MAX_LEXICON_LETTERS = 2_000_000  # that a lexicon is learned from


@dataclass(frozen=True, eq=False)
class Lexicon:
    """One column's grams, and their principal directions (latent semantic analysis)."""

    column: int
    vocabulary: Vocabulary
    topics: GramWeights
    spelling: float

    def encode(self, texts: list[str]) -> Floats:
        bag, topics = self.vocabulary.bag(texts), np.zeros((len(texts), TOPICS))
        self.topics.add_to(topics, bag)
        # A text with few known grams is not stretched to look like any other.
        topics /= np.linalg.norm(topics, axis=1, keepdims=True).clip(min=0.3)
        return np.hstack([topics, self.spelling * bag.sketch(SKETCH)])


@remembered
def lexicon_of(data: Dataset, column: int) -> Lexicon:
    """It needs no labels, so every candidate and fold shares it."""
    texts = data.values.texts(column).normalized()
    most = _MAX_LEXICON_LETTERS * len(texts) // (1 + sum(map(len, texts)))
    texts = [texts[at] for at in sample(len(texts), most)]
    vocabulary = Vocabulary.fit(texts)
    grams = vocabulary.matrix(texts)
    axes = np.zeros((grams.shape[1], TOPICS))
    if count := min(TOPICS, *grams.shape):
        _, sizes, found = randomized_svd(grams, count, n_iter=2, random_state=0)
        axes[:, :count] = found.T * (sizes > 1e-4 * sizes[0])
    short = np.mean([text.count(" ") + 1 for text in texts if text] or [0]) < _FEW_WORDS
    return Lexicon(
        column, vocabulary, GramWeights.of(axes), _SPELLING_OF_NAMES if short else _SPELLING
    )


@dataclass(frozen=True, eq=False)
class TextEncoder(ColumnEncoder):
    """A blank lies at the origin."""

    model: TextModel | None
    lexicons: list[Lexicon]

    shares_scale = True

    @classmethod
    def fit(cls, data: Dataset, columns: Ints) -> Self:
        return cls(data.schema.text_model, [lexicon_of(data, int(at)) for at in columns])

    @cached_property
    def sources(self) -> Ints:  # type: ignore[override]
        columns = np.array([lexicon.column for lexicon in self.lexicons], np.int64)
        return columns.repeat(sum(self._widths.values()))

    @property
    def _widths(self) -> dict[str, int]:
        return {"meaning": self.model.width if self.model else 0, "topic": TOPICS, "gram": SKETCH}

    def encode(self, values: Values) -> Floats:
        return np.hstack([self._column(each, values.texts(each.column)) for each in self.lexicons])

    def _column(self, lexicon: Lexicon, cells: Texts) -> Floats:
        """`reasons` asks about one text many times over, so each is encoded once."""
        texts, places = cells.distinct()
        encoded = np.zeros((len(texts), sum(self._widths.values())))
        meanings, grams = np.hsplit(encoded, [self._widths["meaning"]])

        def fill(at: slice) -> None:
            grams[at] = lexicon.encode(texts.take(at).normalized())

        in_parallel(fill, len(texts), AT_ONCE)
        if self.model:
            meanings[:] = texts.vectors(self.model)
            grams *= _GRAM_WEIGHT
        encoded *= _SIZE
        return encoded[places]

    def names(self, schema: Schema) -> list[str]:
        return [
            f"{schema.names[lexicon.column]}.{part}[{at}]"
            for lexicon in self.lexicons
            for part, width in self._widths.items()
            for at in range(width)
        ]
