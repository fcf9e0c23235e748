"""A column of numbers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine._compute.arrays import Floats
from engine.errors import AmbiguousFile
from engine.tables import numbers
from engine.tables.cells import as_text, as_typed, mostly
from engine.tables.conventions import Conventions
from engine.tables.feature import Feature


def recognises(sample: pa.ChunkedArray, conventions: Conventions) -> bool:
    if pc.any(pc.match_substring_regex(sample, "^0[0-9]+$")).as_py():  # 01 is a code
        return False
    return numbers.cast_plain(sample) is not None or mostly(sample, numbers.is_number)


def read(conventions: Conventions, position: int, feature: Feature) -> Floats:
    typed = as_typed(conventions.table.columns[position])
    if typed and (typed.kind != "date" or np.isnan(typed.values).all()):
        return conventions.without_codes(typed.values)
    return conventions.without_codes(_parse(conventions, position, feature))


def _parse(conventions: Conventions, position: int, feature: Feature) -> Floats:
    table, mark = conventions.table, conventions.mark
    plain = mark == "." or (mark is None and table.format.delimiter != ";")
    if plain and (values := numbers.cast_plain(as_text(table.columns[position]))) is not None:
        return values
    text = conventions.text(position)
    if plain and (values := numbers.cast_plain(text)) is not None:
        return values
    text = pc.utf8_normalize(text, "NFKC")  # full-width digits, and spaces that do not break
    if feature.type == "boolean" or not pc.any(pc.match_substring_regex(text, "[0-9]")).as_py():
        truths = pc.index_in(pc.utf8_lower(text), pa.array(list(numbers.BOOLEANS)))
        text = pc.coalesce(pa.array(map(str, numbers.BOOLEANS.values())).take(truths), text)
    fits = {mark: numbers.fit(text, mark) for mark in conventions.options.decimal or numbers.MARKS}
    whole = [mark for mark, fit in fits.items() if pc.all(fit, min_count=0).as_py()]
    if not whole:
        best = max(fits.values(), key=lambda fit: pc.sum(fit).as_py())
        noun = "true or false" if feature.type == "boolean" else "a finite number"
        raise conventions.stray(text, pc.index(best, False).as_py(), position, noun)
    return numbers.parse(text, whole[0] if len(whole) == 1 else _mark(conventions, text, position))


def _mark(conventions: Conventions, text: pa.ChunkedArray, position: int) -> str:
    """The decimal mark of a column that either would fit."""
    delimiter, trained = conventions.table.format.delimiter, conventions.trained
    doubtful = pc.match_substring_regex(text, "[.,]" if delimiter == ";" else ",")
    if conventions.mark is not None or (row := pc.index(doubtful, True).as_py()) < 0:
        return conventions.mark or "."
    if trained.decimal and delimiter in (None, trained.delimiter):
        return trained.decimal
    raise AmbiguousFile(
        f"{conventions.where(text, row, position)} could have a decimal mark or a thousands "
        "separator. Set `decimal` to `.` or `,`."
    )
