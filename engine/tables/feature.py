"""A column that a model learns from."""

from dataclasses import dataclass, field
from functools import cached_property

from engine.tables.dates import POSIX_CENTURY
from engine.tables.table import fold

UNSEEN = -1  # a category's code where training never met it
MOST_CATEGORIES = 50  # that are encoded with a column each; the rarer ones share one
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
    complete: bool = False  # whether training never saw it blank
    optional: bool = False  # the first release ignored such a column, so rows may lack it

    def codes(self, categories: list[str]) -> list[int]:
        return [self._codes.get(each, self._codes.get(fold(each), UNSEEN)) for each in categories]

    @cached_property
    def _codes(self) -> dict[str, int]:
        exact = {category: code for code, category in enumerate(self.categories)}
        return {fold(category): code for category, code in exact.items()} | exact


def encoded_width(features: list[Feature]) -> int:
    counts = (sum(map(bool, feature.categories)) for feature in features)
    texts = sum(feature.type == "text" for feature in features)
    return sum(min(count, MOST_CATEGORIES + 1) or 1 for count in counts) + texts * TEXT_WIDTH
