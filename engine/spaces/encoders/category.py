"""A category becomes a feature of 0 and 1."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine._compute.arrays import Floats, Ints
from engine.tables import Dataset, Schema
from engine.tables.feature import MOST_CATEGORIES, UNSEEN

_OTHER = -2  # the code of the feature that the rarer categories share


@dataclass(frozen=True, eq=False)
class CategoryEncoder:
    sources: Ints
    codes: Floats  # for each feature, its category
    fills: Floats  # for each feature, the category that a missing one counts as

    @classmethod
    def fit(cls, data: Dataset, columns: Ints) -> Self:
        features = []
        for at in columns:
            values = data.values[:, at]
            codes, counts = np.unique(values[~np.isnan(values)], return_counts=True)
            common = codes[np.argsort(-counts, kind="stable")].tolist()
            own = sorted(common[:MOST_CATEGORIES])
            own += [_OTHER] * (len(common) > MOST_CATEGORIES or not common)
            features += [(at, code, common[0] if common else UNSEEN) for code in own]
        sources, codes, fills = np.array(features, np.float64).T.copy()
        return cls(sources.astype(np.int64), codes, fills)

    def encode(self, values: Floats) -> Floats:
        own = values.take(self.sources, axis=1)
        encoded = (np.where(np.isnan(own), self.fills, own) == self.codes).astype(np.float64)
        for other in np.flatnonzero(self.codes == _OTHER):
            encoded[:, other] = 1 - encoded[:, self.sources == self.sources[other]].sum(axis=1)
        return encoded

    def names(self, schema: Schema) -> list[str]:
        return [
            f"{feature.name}={'(other)' if code == _OTHER else feature.categories[int(code)]}"
            for at, code in zip(self.sources, self.codes, strict=True)
            for feature in [schema.features[at]]
        ]
