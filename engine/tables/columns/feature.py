"""A column that a model learns from."""

import math
from dataclasses import dataclass, field
from functools import cached_property

from engine._compute.arrays import LARGEST_VALUE
from engine.tables.cells.dates import POSIX_CENTURY
from engine.tables.cells.forms import MISSING_WORDS, trimmed
from engine.tables.cells.table import fold
from engine.tables.values import BLOCKS
from engine.text.texts import LONGEST

UNSEEN = -1  # a category's code where training never met it
MAX_CATEGORIES = 50  # that are encoded with a column each; the rarer ones share one
TEXT_WIDTH = 600  # about as many features as a text becomes


@dataclass(frozen=True)
class Feature:
    name: str
    position: int  # in the training table
    type: str  # a key of `COLUMN_TYPES`
    categories: list[str] = field(default_factory=list)  # a forgotten one is left as ""
    unit: str | None = ""  # None where the model was trained before units were read
    clock: str = "h:mm"  # or m:ss: how a duration with one colon is read
    century: int = POSIX_CENTURY  # the first of the hundred years that two digits can mean
    placeholders: list[str] = field(default_factory=list)  # words that stand for a missing value
    verbatim: bool = True  # whether a text's markup and quoted mail are read, as they once were
    complete: bool = False  # whether training never saw it blank
    # The defaults of these are how a model that was stored without them reads its cells.
    numbering: str | None = None  # a key of `NUMBERINGS`, where a date was written as a number
    local_time: bool = False  # whether a time keeps its own zone's hour and weekday
    bare_unit: str | None = None  # of a bare number among percentages or durations; "" if unclear
    sizes: list[float] = field(default_factory=list)  # their least and greatest, other than 0
    point_groups: bool = True  # whether a point may part thousands, as in 7.125,5

    def codes(self, categories: list[str]) -> list[int]:
        return [self._codes.get(each, self._codes.get(fold(each), UNSEEN)) for each in categories]

    def plain_value(self, cell: object) -> float | None:
        """Of a cell that needs no reading: a number, a category spelled as it is known, or a text,
        for which 0 stands. None for any other, which may need parsing, a warning or a refusal."""
        if cell is None:
            return None if self.complete or self.type in BLOCKS else math.nan
        if self.type == "category":
            return self._exact.get(str(cell)) if type(cell) in (str, int) else None
        if isinstance(cell, int | float) and self.type in ("number", "boolean") and not self.unit:
            return cell if abs(cell) <= LARGEST_VALUE else None
        if self.type == "text" and isinstance(cell, str) and len(cell) <= LONGEST:
            return None if trimmed(cell) in ("", *MISSING_WORDS) else 0
        return None

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {category: code for code, category in enumerate(self.categories) if category}

    @cached_property
    def _codes(self) -> dict[str, int]:
        exact = self._exact
        return {fold(category): code for category, code in exact.items()} | exact


def encoded_width(features: list[Feature]) -> int:
    counts = (sum(map(bool, feature.categories)) for feature in features)
    texts = sum(feature.type == "text" for feature in features)
    return sum(min(count, MAX_CATEGORIES + 1) or 1 for count in counts) + texts * TEXT_WIDTH
