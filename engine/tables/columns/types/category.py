"""A column of categories, each of which is read as its place in the feature's list."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from engine._compute.arrays import Floats
from engine.tables.cells.conventions import Conventions
from engine.tables.columns.feature import Feature


def recognises(sample: pa.ChunkedArray, conventions: Conventions) -> bool:
    return True


def fit(conventions: Conventions, feature: Feature) -> Feature:
    known = conventions.categories(feature.position).dictionary.to_pylist()
    return replace(feature, categories=sorted(known))


def read(conventions: Conventions, position: int, feature: Feature) -> Floats:
    cells = conventions.table.columns[position]
    if isinstance(cells, list | tuple) and conventions.options.missing_values is None:
        plain = list(map(feature.plain_value, cells))  # for a few rows, Arrow's calls cost more
        if None not in plain:
            return np.array(plain, np.float64)
    encoded = conventions.categories(position)
    codes = np.array([*feature.codes(encoded.dictionary.to_pylist()), np.nan])
    return codes[encoded.indices.fill_null(-1).to_numpy()]
