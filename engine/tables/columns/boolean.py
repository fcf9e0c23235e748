"""A column of true and false, or yes and no, which are read as 1 and 0."""

import pyarrow as pa

from engine.tables.columns import number
from engine.tables.conventions import Conventions
from engine.tables.feature import Feature
from engine.tables.numbers import BOOLEANS

read = number.read


def recognises(sample: pa.ChunkedArray, conventions: Conventions) -> bool:
    found = {cell.lower() for cell in sample.to_pylist()}
    return found <= BOOLEANS.keys() and found not in ({"t"}, {"f"}, {"y"}, {"n"})


def fit(conventions: Conventions, feature: Feature) -> Feature:
    return feature
