"""A column of true and false, or yes and no, which are read as 1 and 0."""

import pyarrow as pa

from engine.tables.cells.conventions import Conventions
from engine.tables.cells.numbers import BOOLEANS
from engine.tables.columns.feature import Feature
from engine.tables.columns.types import number

read = number.read


def recognises(sample: pa.ChunkedArray, conventions: Conventions) -> bool:
    found = {cell.lower() for cell in sample.to_pylist()}
    return found <= BOOLEANS.keys() and found not in ({"t"}, {"f"}, {"y"}, {"n"})


def fit(conventions: Conventions, feature: Feature) -> Feature:
    return feature
