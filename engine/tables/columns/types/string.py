"""A column that is kept as it was sent, to be compared cell by cell. No cell is ever refused."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from engine.tables.cells.conventions import Conventions
from engine.tables.cells.forms import as_strings
from engine.tables.columns.feature import Feature
from engine.text.texts import Strings

_ALSO_NAMES = ("NA", "None", "null", "NULL", "nan")
_ROWS_PER_NAMESAKE = 200  # a word that is commoner than this in a column of names is no name


def recognises(sample: pa.ChunkedArray, conventions: Conventions) -> bool:
    """Only a task asks for this type."""
    return False


def fit(conventions: Conventions, feature: Feature) -> Feature:
    """Among names, a missing word such as NULL is a name too for as long as it is rare."""
    blanks = conventions.missing
    if "name" in feature.name.casefold() and conventions.options.missing_values is None:
        cells = as_strings(conventions.table.columns[feature.position], [])
        most = len(cells) / _ROWS_PER_NAMESAKE
        names = [word for word in _ALSO_NAMES if pc.equal(cells, word).true_count <= most]
        blanks = [word for word in blanks if word not in names]
    return replace(feature, placeholders=list(blanks))


def read(conventions: Conventions, position: int, feature: Feature) -> Strings:
    given = conventions.options.missing_values
    blanks = feature.placeholders if given is None else given
    return Strings.from_arrow(as_strings(conventions.table.columns[position], blanks))
