"""A column of free text, which is read into a block of its own."""

import re

import numpy as np
import pyarrow as pa

from engine.tables.cells.conventions import Conventions
from engine.tables.cells.forms import spell, trimmed
from engine.tables.cells.table import as_list
from engine.tables.columns.feature import Feature
from engine.text import Texts
from engine.text.texts import LONGEST

_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]{1,3}")  # Thai, kana and Han
_MANY = 200  # distinct cells in a sample, which are too many to be answers from a list
_MUCH_LONGER = 1.25


def recognises(sample: pa.ChunkedArray, conventions: Conventions) -> bool:
    """Prose, rather than names, addresses or codes, whose words have capitals and digits."""
    cells = sample.unique().to_pylist()
    if len(cells) < 4 or len(cells) <= min(len(sample) / 2, _MANY):
        return False
    split = [_UNSPACED.sub(" word ", cell[:LONGEST]).split() or [cell] for cell in cells[:_MANY]]
    if (length := np.mean([len(words) for words in split])) < 3 or length >= 12:
        return bool(length >= 12)
    plain = np.mean([w[0].isalpha() and not w[0].isupper() for words in split for w in words[1:]])
    numbered = np.mean([any(word[0].isdigit() for word in words) for words in split])
    starts_with_number = np.mean([words[0][0].isdigit() for words in split])
    return bool(starts_with_number < 0.5 and (plain >= 0.55 or (length >= 6 and numbered < 0.5)))


def fit(conventions: Conventions, feature: Feature) -> Feature:
    return feature


def read(conventions: Conventions, position: int, feature: Feature) -> Texts:
    blanks = {"", *conventions.missing}
    texts = [spell(cell) or "" for cell in as_list(conventions.table.columns[position])]
    if cut := [row for row, text in enumerate(texts) if len(text) > _MUCH_LONGER * LONGEST]:
        finding = (
            f"only the first {LONGEST:,} characters of a text are read. Put what matters first, or "
            f"split the text. Rows with much more: {len(cut):,}."
        )
        conventions.warn("long_text", feature.name, finding, count=len(cut), first_row=cut[0])
    return Texts.of(["" if trimmed(text) in blanks else text for text in texts])
