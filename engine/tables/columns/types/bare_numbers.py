"""A number with no unit, among percentages or durations.

5 among kilograms can only be 5 kg. But percentages are held as fractions and durations as days, so
a program may send them in that form, while a person means the unit that the column was written in.
"""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from engine._compute.arrays import Bools, Floats
from engine.tables.cells import durations, numbers, units
from engine.tables.cells.conventions import Conventions
from engine.tables.cells.forms import mask
from engine.tables.columns.feature import Feature

_HELD_AS = {"%": "a fraction, so that 0.05 is 5% and 5 is 500%", units.DAYS: "days"}
_SLACK = 2  # the factor by which a later value may well lie outside training's


def fit(feature: Feature, cells: list[str], mark: str) -> Feature:
    if feature.unit not in _HELD_AS:
        return feature
    split = (units.split(cell, feature.clock) for cell in cells)
    found = [each for each in split if each and each.unit == feature.unit]
    digits = pa.chunked_array([[each.number for each in found]], pa.string())
    fits = mask(numbers.fit(digits, mark))
    factors = np.array([each.factor for each in found])[fits]
    sizes = np.abs(numbers.parse(digits.filter(fits), mark) * factors)
    sizes = sizes[sizes > 0]
    return replace(
        feature,
        bare_unit="%" if feature.unit == "%" else _only_unit(found),
        sizes=[float(sizes.min()), float(sizes.max())] if len(sizes) else [],
    )


def _only_unit(lengths: list[units.Quantity]) -> str:
    """The unit of nearly all these durations, or "" if they have none such, as 1h 30m has not."""
    names = {days: name for name, days in reversed(durations.DAYS.items())}
    written = Counter(names.get(each.factor, "") for each in lengths)
    return next((name for name, count in written.items() if count >= 0.9 * len(lengths)), "")


def read(conventions: Conventions, feature: Feature, values: Floats) -> Floats:
    """As the column holds them. `values` has NaN for each row that is no bare number."""
    unit = feature.bare_unit
    if unit is None:
        _warn(conventions, feature, ~np.isnan(values))
        return values
    if durations.DAYS.get(unit) == 1:
        return values
    sizes = np.abs(values)
    if unit:
        own = values / 100 if unit == "%" else values * durations.DAYS[unit]
        fits_held, fits_own = _is_usual(sizes, feature), _is_usual(np.abs(own), feature)
        doubtful = fits_held & ((sizes < 1) | ~fits_own)
        is_settled = bool(np.any(fits_own & ~fits_held & (sizes > 1)))  # by another of its cells
    else:
        own, doubtful, is_settled = values, sizes > 0, False
    if conventions.table.format.type == "xlsx" and not is_settled:
        # A sheet holds 5% as 0.05 and six hours as 0.25, whatever it shows.
        return np.where(doubtful | (sizes <= 1), values, own)

    def complaint(row: int) -> str:
        cell = f"{values[row]:g}"
        if unit == "%":
            readings = f"'{cell}%' or '{values[row] * 100:g}%'"
        else:
            readings = f"'{cell} {unit or 'min'}' or '{cell} days'"
        return f"{cell} has no unit, and more than one would fit. Write it as {readings}."

    conventions.refusals.add(np.flatnonzero(doubtful & (not is_settled)), feature.name, complaint)
    return own


def _is_usual(sizes: Floats, feature: Feature) -> Bools:
    least, greatest = feature.sizes or (np.inf, 0)
    return (least / _SLACK <= sizes) & (sizes <= greatest * _SLACK)


def _warn(conventions: Conventions, feature: Feature, rows: Bools) -> None:
    """A model that does not know how its column was written reads them as it holds them."""
    if (meaning := _HELD_AS.get(feature.unit or "")) and rows.any():
        finding = (
            f"some rows have no unit, so they were read as {meaning}. If that is not what they "
            "mean, write their unit."
        )
        conventions.warn("mixed_units", feature.name, finding, first_row=int(rows.argmax()))
