"""A category becomes a feature of 0 and 1."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine._compute.arrays import Floats, Ints
from engine.spaces.encoders.base import ColumnEncoder
from engine.tables import MAX_CATEGORIES, Dataset, Schema, Values

_OTHER = -2  # the code of the feature that the rarer categories share
_BLANK = -3
_NAMES = {_OTHER: "(other)", _BLANK: "(blank)"}


@dataclass(frozen=True, eq=False)
class CategoryEncoder(ColumnEncoder):
    sources: Ints
    codes: Floats  # for each feature, its category
    fills: Floats  # for each feature, the category that a missing one counts as

    @classmethod
    def fit(cls, data: Dataset, columns: Ints) -> Self:
        features = []
        for at in columns:
            values = data.values.dense[:, at]
            codes, counts = np.unique(np.nan_to_num(values, nan=_BLANK), return_counts=True)
            common = codes[np.argsort(-counts, kind="stable")].tolist()
            fill = _BLANK if _BLANK in common else common[0]
            own = sorted(common[:MAX_CATEGORIES])
            if len(common) > MAX_CATEGORIES:
                own.append(_OTHER)
            features += [(at, code, fill) for code in own]
        sources, codes, fills = np.array(features, np.float64).T.copy()
        return cls(sources.astype(np.int64), codes, fills)

    def encode(self, values: Values) -> Floats:
        own = values.dense.take(self.sources, axis=1)
        encoded = (np.where(np.isnan(own), self.fills, own) == self.codes).astype(np.float64)
        for other in np.flatnonzero(self.codes == _OTHER):
            encoded[:, other] = 1 - encoded[:, self.sources == self.sources[other]].sum(axis=1)
        return encoded

    def names(self, schema: Schema) -> list[str]:
        return [
            f"{feature.name}={_NAMES.get(code) or feature.categories[int(code)]}"
            for at, code in zip(self.sources, self.codes, strict=True)
            for feature in [schema.features[at]]
        ]

    def categories(self, column: int) -> Floats:
        return self.codes[self.sources == column]
