"""A column of free text, which is read into a block of its own."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from engine.tables.cells.conventions import Conventions
from engine.tables.cells.forms import spell, trimmed
from engine.tables.cells.table import as_list
from engine.tables.columns.feature import Feature
from engine.text import Texts
from engine.text.mail import as_read
from engine.text.texts import LONGEST

_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]{1,3}")  # Thai, kana and Han
_MANY = 200  # distinct cells in a sample, which are too many to be answers from a list
_MUCH_LONGER = 1.25 * LONGEST
_WORD = re.compile(r"(?<![^\W_])[^\W\d_]{3}(?![^\W_])|[^\W\d_]{4,}")  # not the "fab" of 9fab41
_FEWEST_SHARED = 4  # words, which is more than the prefixes that a column of ids has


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


def share_words(cells: list[str]) -> bool:
    """Whether most of these different cells have a word that some others have, but not all."""
    words = [set(_WORD.findall(cell.casefold())) for cell in cells]
    counts = Counter(word for own in words for word in own)
    shared = {word for word, count in counts.items() if 3 <= count <= 0.9 * len(cells)}
    sharing = sum(not shared.isdisjoint(own) for own in words)
    return len(shared) >= _FEWEST_SHARED and sharing > len(cells) / 2


def fit(conventions: Conventions, feature: Feature) -> Feature:
    return replace(feature, verbatim=False)


def read(conventions: Conventions, position: int, feature: Feature) -> Texts:
    blanks = {"", *conventions.missing}
    texts = [spell(cell) or "" for cell in as_list(conventions.table.columns[position])]
    cut = [row for row, text in enumerate(texts) if len(text) > _MUCH_LONGER]
    if not feature.verbatim:
        cut = [row for row in cut if len(as_read(texts[row])) > _MUCH_LONGER]
    if cut:
        finding = (
            f"only the first {LONGEST:,} characters of a text are read. Put what matters first, or "
            f"split the text. Rows with much more: {len(cut):,}."
        )
        conventions.warn("long_text", feature.name, finding, count=len(cut), first_row=cut[0])
    written = ["" if trimmed(text) in blanks else text for text in texts]
    return Texts.of(written, verbatim=feature.verbatim)
