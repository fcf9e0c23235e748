"""A column of numbers, which may have a unit or be durations."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine._compute.arrays import Bools, Floats
from engine.tables.cells import dates, durations, numbers, units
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
from engine.tables.columns.types import bare_numbers

_FEW_LEVELS = 10
# Nobody writes these with a comma and three decimals, as the price of a litre in euros may be.
_GROUPED_MONEY = r"^[-−(]?(?:US)?[$£¥₹] ?[0-9]+,[0-9]{3}"


def recognises(sample: pa.ChunkedArray, conventions: Conventions) -> bool:
    if pc.any(pc.match_substring_regex(sample, "^0[0-9]+$")).as_py():  # 01 is a code
        return False
    if numbers.cast_plain(sample) is not None:
        return True
    cells = pc.unique(sample).to_pylist()
    quantities = {cell: quantity for cell in cells if (quantity := units.split(cell))}
    has_bands = _are_bands(list(quantities.values()))
    found = {cell: q.unit for cell, q in quantities.items() if not (q.is_bound and has_bands)}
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


def _are_bands(quantities: list[units.Quantity]) -> bool:
    """Whether bounds name classes, as in <=50K and >50K, or in 1, 2, 3 and >3."""
    exact = {each for each in quantities if not each.is_bound}
    bounds = {each._replace(is_bound=False) for each in quantities if each.is_bound}
    return len(exact) < 2 or (len(exact) <= _FEW_LEVELS and bool(exact & bounds))


def fit(conventions: Conventions, feature: Feature) -> Feature:
    if typed := as_typed(conventions.table.columns[feature.position]):
        feature = replace(feature, point_groups=False)
        is_duration = typed.kind == "duration"
        return replace(feature, unit=units.DAYS, bare_unit="day") if is_duration else feature
    sample = conventions.sample(feature.position)
    grouped = pc.match_substring_regex(sample, r"[0-9]\.[0-9]{3}")
    feature = replace(feature, point_groups=bool(mask(grouped).any()))
    if numbers.cast_plain(sample) is not None:
        return feature
    cells = sample.to_pylist()
    colons = {cell.count(":") for cell in cells if re.fullmatch("[0-9:]+", cell)}
    unit = _usual_unit(cells)
    if unit == units.DAYS and colons & {1, 2} == {1}:
        detail = "a duration such as 37:46 was read as hours and minutes. If it is minutes and "
        conventions.warn("ambiguous_cells", feature.name, detail + "seconds, write it as 0:37:46.")
    feature = replace(
        feature,
        unit=unit,
        clock="m:ss" if {1, 2} <= colons else "h:mm",
        placeholders=placeholders(sample, lambda cell: units.split(cell) is not None),
    )
    return bare_numbers.fit(feature, cells, conventions.mark or ".")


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
        return _written(conventions, position, feature)
    values = conventions.without_codes(values)
    if typed and typed.kind == "duration":
        return values
    return bare_numbers.read(conventions, feature, values)


def _plain(conventions: Conventions, position: int) -> Floats | None:
    """The quick way, where a point can only be a decimal mark."""
    if not conventions.has_plain_points:
        return None
    values = numbers.cast_plain(as_text(conventions.table.columns[position]))
    return numbers.cast_plain(conventions.text(position)) if values is None else values


def _written(conventions: Conventions, position: int, feature: Feature) -> Floats:
    column = conventions.table.columns[position]
    text = conventions.text(position, feature.placeholders)
    typed = np.full(len(text), np.nan)
    if isinstance(column, list | tuple):  # a JSON number has no decimal mark to doubt
        typed = as_floats([cell if type(cell) in (int, float) else None for cell in column])
        text = pc.if_else(np.isnan(typed), text, None)
    text = pc.utf8_normalize(text, "NFKC")  # full-width digits, and spaces that do not break
    if feature.type == "boolean" or not pc.any(pc.match_substring_regex(text, "[0-9]")).as_py():
        truths = pc.index_in(pc.utf8_lower(text), pa.array(list(numbers.BOOLEANS)))
        text = pc.coalesce(pa.array(map(str, numbers.BOOLEANS.values())).take(truths), text)
    digits, factors, is_bare = _without_units(conventions, text, feature)
    marks = conventions.options.decimal or numbers.MARKS
    fits = {mark: mask(numbers.fit(digits, mark)) for mark in marks}
    mark = conventions.settle(
        text,
        feature.name,
        fits,
        differ=mask(pc.match_substring_regex(digits, "[.,]")),
        option="decimal",
        likely=lambda: _likely_mark(conventions, text, feature),
        noun="true or false" if feature.type == "boolean" else "a finite number",
    )
    values = numbers.parse(pc.if_else(fits[mark], digits, None), mark) * factors
    values = conventions.without_codes(np.where(np.isnan(typed), values, typed))
    is_bare = is_bare | ~np.isnan(typed)
    bare = bare_numbers.read(conventions, feature, np.where(is_bare, values, np.nan))
    return np.where(is_bare, bare, values)


def _likely_mark(conventions: Conventions, text: pa.ChunkedArray, feature: Feature) -> str | None:
    """The decimal mark of a column that either would fit."""
    table, trained = conventions.table, conventions.trained
    delimiter = table.format.delimiter if table.width > 1 else None
    if trained.decimal and delimiter is None:
        # Where training had no points, nothing has shown what 7.125 means.
        is_new = not feature.point_groups and mask(pc.match_substring(text, ".")).any()
        return conventions.mark if trained.decimal == "," and is_new else trained.decimal
    if conventions.mark or (trained.decimal and delimiter == trained.delimiter):
        return conventions.mark or trained.decimal
    if pc.any(pc.match_substring_regex(text, _GROUPED_MONEY)).as_py():
        return "."
    return None if delimiter == ";" or pc.any(pc.match_substring(text, ",")).as_py() else "."


def _without_units(
    conventions: Conventions, text: pa.ChunkedArray, feature: Feature
) -> tuple[pa.ChunkedArray, Floats | float, Bools | bool]:
    """Each cell's number, its factor to the feature's unit, and whether it has no unit."""
    wanted = feature.unit
    if not (wanted or mask(pc.match_substring_regex(text, "[^-0-9., ]")).any()):
        return text, 1.0, True
    cells, places = distinct(text)
    split = [_split(cell, feature) for cell in cells]
    factors = np.array([*(each.factor for each in split), 1.0])[places]
    codes = {unit: code for code, unit in enumerate(dict.fromkeys(each.unit for each in split))}
    written = np.array([*(codes[each.unit] for each in split), -1])[places]
    foreign, is_bare = np.zeros((2, len(text)), bool)
    for unit, code in codes.items():
        rows = written == code
        if ratio := units.ratio(unit, wanted or ""):
            factors[rows] *= ratio
        elif not unit:
            is_bare = rows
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
    return pa.chunked_array([digits]), factors, is_bare


def _split(cell: str, feature: Feature) -> units.Quantity:
    """A cell that is no quantity is left whole, to be refused as no number."""
    # The client sends a timedelta so, and a model may have been trained on its number of days.
    if not feature.unit and (days := durations.parse_iso(cell)) is not None:
        return units.Quantity("1", factor=days)
    found = None if feature.unit is None else units.split(cell, feature.clock)
    return found or units.Quantity(cell, feature.unit or "")
