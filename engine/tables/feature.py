"""A column that a model learns from."""

from dataclasses import dataclass, field
from functools import cached_property

from engine.tables.table import fold

UNSEEN = -1  # a category's code where training never met it
MOST_CATEGORIES = 50  # that are encoded with a column each; the rarer ones share one


@dataclass(frozen=True)
class Feature:
    name: str
    position: int  # in the training table
    type: str  # a key of `COLUMN_TYPES`
    categories: list[str] = field(default_factory=list)  # a forgotten one is left as ""

    def codes(self, categories: list[str]) -> list[int]:
        return [self._codes.get(each, self._codes.get(fold(each), UNSEEN)) for each in categories]

    @cached_property
    def _codes(self) -> dict[str, int]:
        exact = {category: code for code, category in enumerate(self.categories)}
        return {fold(category): code for category, code in exact.items()} | exact


def encoded_width(features: list[Feature]) -> int:
    counts = (sum(map(bool, feature.categories)) for feature in features)
    return sum(min(count, MOST_CATEGORIES + 1) or 1 for count in counts)
