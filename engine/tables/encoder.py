"""Typed rows to a matrix with no gaps, by what the training rows showed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.arrays import Floats, Ints
from engine.tables.dataset import Dataset
from engine.tables.schema import UNSEEN, Feature, Schema

_MOST_CATEGORIES = 50  # with a column each; the rarer ones share one
_REST = -2  # stands for those


def encoded_width(features: list[Feature]) -> int:
    return sum(min(len(each.categories), _MOST_CATEGORIES + 1) or 1 for each in features)


@dataclass(frozen=True, eq=False)
class Encoder:
    """A number stays one column. A category becomes a column of 0 and 1."""

    fills: Floats  # for each feature
    sources: Ints  # for each encoded column, its feature
    categories: Floats  # for each encoded column, its category's code, or NaN

    @classmethod
    def fit(cls, data: Dataset) -> Self:
        """A missing number becomes the median, which an outlier cannot drag, and a missing
        category the commonest."""
        fills, columns = [], []
        for at, feature in enumerate(data.schema.features):
            values = data.values[:, at]
            values = values[~np.isnan(values)]
            if feature.type != "category":
                fills.append(np.median(values) if len(values) else 0.0)
                columns.append((at, np.nan))
                continue
            if not len(values):
                fills.append(UNSEEN)
                columns.append((at, _REST))
                continue
            codes, counts = np.unique(values, return_counts=True)
            common = codes[np.argsort(-counts, kind="stable")]
            fills.append(common[0])
            columns += [(at, code) for code in np.sort(common[:_MOST_CATEGORIES])]
            columns += [(at, _REST)] * (len(codes) > _MOST_CATEGORIES)
        sources, categories = zip(*columns, strict=True)
        return cls(np.array(fills, np.float64), np.array(sources), np.array(categories, np.float64))

    def encode(self, values: Floats) -> Floats:
        missing = np.isnan(values)
        values = np.ascontiguousarray(
            np.where(missing, self.fills, values) if missing.any() else values
        )
        if not (indicators := ~np.isnan(self.categories)).any():
            return values
        encoded = values.take(self.sources, axis=1)
        encoded[:, indicators] = encoded[:, indicators] == self.categories[indicators]
        for rest in np.flatnonzero(self.categories == _REST):
            encoded[:, rest] = 1 - encoded[:, self.sources == self.sources[rest]].sum(axis=1)
        return encoded

    def codes_of(self, feature: int) -> list[Floats]:
        """Views of every category code that this holds for a feature."""
        columns = slice(*np.searchsorted(self.sources, [feature, feature + 1]))
        return [self.fills[feature : feature + 1], self.categories[columns]]

    def names(self, schema: Schema) -> list[str]:
        def name(feature: Feature, code: float) -> str:
            if np.isnan(code):
                return feature.name
            return f"{feature.name}={'(other)' if code == _REST else feature.categories[int(code)]}"

        return [
            name(schema.features[at], code)
            for at, code in zip(self.sources, self.categories, strict=True)
        ]
