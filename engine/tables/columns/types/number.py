"""A column of numbers, which may have a unit or be durations."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine._compute.arrays import Bools, Floats
from engine.tables.cells import dates, numbers, units
from engine.tables.cells.conventions import Conventions
from engine.tables.cells.forms import (
    as_floats,
    as_text,
    as_typed,
    distinct,
    mask,
    mostly,
    placeholders,
)
from engine.tables.columns.feature import Feature

_BARE_MEANINGS = {"%": "a fraction, so that 0.05 is 5% and 5 is 500%", units.DAYS: "days"}
# Nobody writes these with a comma and three decimals, as the price of a litre in euros may be.
_GROUPED_MONEY = r"^[-−(]?(?:US)?[$£¥₹] ?[0-9]+,[0-9]{3}"


def recognises(sample: pa.ChunkedArray, conventions: Conventions) -> bool:
    if pc.any(pc.match_substring_regex(sample, "^0[0-9]+$")).as_py():  # 01 is a code
        return False
    if numbers.cast_plain(sample) is not None:
        return True
    cells = pc.unique(sample).to_pylist()
    found = {cell: quantity.unit for cell in cells if (quantity := units.split(cell))}
    if all(dates.is_date(cell, conventions.pattern) for cell in found):  # 9:05 is a time of day
        return False
    if mostly(sample, numbers.is_number):
        return True
    # Beside other units, 2 years and 3 rooms are answers to a question rather than measures.
    usual = Counter(found.values()).most_common(1)[0][0]
    alike = {cell for cell, unit in found.items() if not unit or units.ratio(unit, usual)}
    if len(alike) < len(cells) and len(alike) <= 20 and usual:  # as `10+ years` is among 1 to 9
        return False
    return mostly(sample, alike.__contains__)


def fit(conventions: Conventions, feature: Feature) -> Feature:
    if as_typed(conventions.table.columns[feature.position]):
        return feature
    sample = conventions.sample(feature.position)
    if numbers.cast_plain(sample) is not None:
        return feature
    cells = sample.to_pylist()
    colons = {cell.count(":") for cell in cells if re.fullmatch("[0-9:]+", cell)}
    unit = _usual_unit(cells)
    if unit == units.DAYS and colons & {1, 2} == {1}:
        detail = "a duration such as 37:46 was read as hours and minutes. If it is minutes and "
        conventions.warn("ambiguous_cells", feature.name, detail + "seconds, write it as 0:37:46.")
    return replace(
        feature,
        unit=unit,
        clock="m:ss" if {1, 2} <= colons else "h:mm",
        placeholders=placeholders(sample, lambda cell: units.split(cell) is not None),
    )


def _usual_unit(cells: list[str]) -> str:
    """A currency is often written on the first row alone. Any other rare unit is a slip."""
    written = Counter(found.unit for found in map(units.split, cells) if found)
    bare = written.pop("", 0)
    unit = max(written, key=written.__getitem__, default="")
    return unit if written.total() >= bare or (units.is_symbol(unit) and unit != "%") else ""


def read(conventions: Conventions, position: int, feature: Feature) -> Floats:
    column = conventions.table.columns[position]
    typed = as_typed(column)
    if typed and (typed.kind != "date" or np.isnan(typed.values).all()):
        values = typed.values
    elif (plain := _plain(conventions, position)) is not None:
        values = plain
    else:
        return conventions.without_codes(_written(conventions, position, feature))
    values = conventions.without_codes(values)
    if feature.unit and not (typed and typed.kind == "duration"):
        _warn_of_bare(conventions, feature, ~np.isnan(values))
    return values


def _plain(conventions: Conventions, position: int) -> Floats | None:
    """The quick way, where a point can only be a decimal mark."""
    table, mark = conventions.table, conventions.mark
    if mark == "," or (mark is None and table.format.delimiter == ";"):
        return None
    if conventions.trained.decimal == "," and not conventions.options.decimal:
        return None
    values = numbers.cast_plain(as_text(table.columns[position]))
    return numbers.cast_plain(conventions.text(position)) if values is None else values


def _written(conventions: Conventions, position: int, feature: Feature) -> Floats:
    column = conventions.table.columns[position]
    text = conventions.text(position, feature.placeholders)
    typed = np.full(len(text), np.nan)
    if isinstance(column, list | tuple):  # a JSON number has no decimal mark to doubt
        typed = as_floats([cell if type(cell) in (int, float) else None for cell in column])
        text = pc.if_else(np.isnan(typed), text, None)
        _warn_of_bare(conventions, feature, ~np.isnan(conventions.without_codes(typed)))
    text = pc.utf8_normalize(text, "NFKC")  # full-width digits, and spaces that do not break
    if feature.type == "boolean" or not pc.any(pc.match_substring_regex(text, "[0-9]")).as_py():
        truths = pc.index_in(pc.utf8_lower(text), pa.array(list(numbers.BOOLEANS)))
        text = pc.coalesce(pa.array(map(str, numbers.BOOLEANS.values())).take(truths), text)
    digits, factors = _without_units(conventions, text, feature)
    marks = conventions.options.decimal or numbers.MARKS
    fits = {mark: mask(numbers.fit(digits, mark)) for mark in marks}
    mark = conventions.settle(
        text,
        feature.name,
        fits,
        differ=mask(pc.match_substring_regex(digits, "[.,]")),
        option="decimal",
        likely=lambda: _likely_mark(conventions, text),
        noun="true or false" if feature.type == "boolean" else "a finite number",
    )
    values = numbers.parse(pc.if_else(fits[mark], digits, None), mark) * factors
    return np.where(np.isnan(typed), values, typed)


def _likely_mark(conventions: Conventions, text: pa.ChunkedArray) -> str | None:
    """The decimal mark of a column that either would fit."""
    table, trained = conventions.table, conventions.trained
    delimiter = table.format.delimiter if table.width > 1 else None
    if trained.decimal and delimiter is None:
        return trained.decimal
    if conventions.mark or (trained.decimal and delimiter == trained.delimiter):
        return conventions.mark or trained.decimal
    if pc.any(pc.match_substring_regex(text, _GROUPED_MONEY)).as_py():
        return "."
    return None if delimiter == ";" or pc.any(pc.match_substring(text, ",")).as_py() else "."


def _without_units(
    conventions: Conventions, text: pa.ChunkedArray, feature: Feature
) -> tuple[pa.ChunkedArray, Floats | float]:
    """Each cell's number, and the factor that brings it to the feature's unit."""
    wanted = feature.unit
    if wanted is None or not (wanted or mask(pc.match_substring_regex(text, "[^-0-9., ]")).any()):
        return text, 1.0
    cells, places = distinct(text)
    split = [units.split(cell, feature.clock) or units.Quantity(cell, wanted) for cell in cells]
    factors = np.array([*(each.factor for each in split), 1.0])[places]
    codes = {unit: code for code, unit in enumerate(dict.fromkeys(each.unit for each in split))}
    written = np.array([*(codes[each.unit] for each in split), -1])[places]
    foreign = np.zeros(len(text), bool)
    for unit, code in codes.items():
        rows = written == code
        if ratio := units.ratio(unit, wanted):
            factors[rows] *= ratio
        elif not unit:
            _warn_of_bare(conventions, feature, rows)
        elif units.is_symbol(unit) and (not wanted or units.is_symbol(wanted)):
            finding = (
                f"some rows are in {unit}, but the column is in {wanted or 'no unit'}, and nothing "
                "was converted. Write every value in one unit."
            )
            conventions.warn("mixed_units", feature.name, finding, first_row=int(rows.argmax()))
        else:
            foreign |= rows
    noun = f"a number in {wanted}" if wanted else "a plain number"
    conventions.refuse_strays(text, foreign, feature.name, noun)
    digits = pa.array([each.number for each in split], pa.string()).take(
        pa.array(places, mask=places < 0)
    )
    return pa.chunked_array([digits]), factors


def _warn_of_bare(conventions: Conventions, feature: Feature, rows: Bools) -> None:
    """5 among kilograms can only be 5 kg, but among percentages or durations it is open."""
    if (meaning := _BARE_MEANINGS.get(feature.unit or "")) and rows.any():
        finding = (
            f"some rows have no unit, so they were read as {meaning}. If that is not what they "
            "mean, write their unit."
        )
        conventions.warn("mixed_units", feature.name, finding, first_row=int(rows.argmax()))
