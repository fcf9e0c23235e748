"""Numbers with a unit: 55.7 kg, $7.4K, 74 min."""

import re
import unicodedata
from typing import NamedTuple

from scipy import constants

from engine.tables.cells import durations, numbers

DAYS = "days"  # the unit of every duration

# For each dimension, each unit's spellings and size. The first spelling is the one remembered.
_DIMENSIONS: dict[str, dict[str, float]] = {
    "mass": {
        **{"mg": 1e-6, "g gram": 1e-3, "kg kilo kilogram": 1, "tonne": 1e3},
        **{"oz ounce": constants.ounce, "lb pound": constants.pound},
    },
    "length": {
        **{"mm": 1e-3, "cm": 1e-2, "m meter metre": 1, "km": 1e3, "in inch inches": constants.inch},
        **{"ft foot feet": constants.foot, "yd yard": constants.yard, "mi mile": constants.mile},
    },
    "area": {"m2 sqm": 1, "ft2 sqft": constants.foot**2, "ha": 1e4, "acre": constants.acre},
    "volume": {"ml cc": 1e-3, "cl": 1e-2, "l liter litre": 1},
    "speed": {"m/s": 1, "km/h kph kmh": constants.kmh, "mph": constants.mph},
    "power": {"w": 1, "kw": 1e3, "hp bhp": constants.hp},
    "data": {"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12},
    "frequency": {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9},
    "calendar": {"month mo": 1, "year yr": 12},
}
_SPELLINGS = {
    n: names.split()[0] for d in _DIMENSIONS.values() for names in d for n in names.split()
}
_SIZES = {
    names.split()[0]: (dimension, size)
    for dimension, sizes in _DIMENSIONS.items()
    for names, size in sizes.items()
}
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "million": 1e6, "B": 1e9, "bn": 1e9, "billion": 1e9}
_MONEY_MULTIPLES = _MULTIPLES | {"m": 1e6, "MM": 1e6, "b": 1e9}
_CURRENCIES = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "kr.": "kr"}
_SYMBOL = re.compile(f"%|{numbers.CURRENCY}")
_BOUND = re.compile(r"(?:[<>＜＞]=?|[≤≥≦≧⩽⩾])\s*(?![<>＜＞≤≥≦≧⩽⩾])")
_SUFFIXED = re.compile(
    rf"(.*?[0-9])( ?)((?:°|[^\W\d_])[^\s\d]{{0,11}}[23]?|sq\.? ft\.?)( ?{numbers.CURRENCY})?"
)


class Quantity(NamedTuple):
    number: str  # as written, since only its column can settle its decimal mark
    unit: str = ""
    factor: float = 1
    is_bound: bool = False  # as in <31, where the true value is censored


def split(cell: str, clock: str = "h:mm") -> Quantity | None:
    """None if the cell is neither a number, a number with a unit, nor a duration."""
    if bound := _BOUND.match(cell):
        quantity = split(cell[bound.end() :], clock) if len(cell) < 60 else None
        return quantity and quantity._replace(is_bound=True)
    if numbers.is_number(cell):
        symbol = _SYMBOL.search(cell)
        return Quantity(cell, _CURRENCIES.get(symbol[0], symbol[0]) if symbol else "")
    if (days := durations.parse(cell, clock)) is not None:
        return Quantity("1", unit=DAYS, factor=days)
    match = _SUFFIXED.fullmatch(unicodedata.normalize("NFKC", cell)) if len(cell) < 60 else None
    number = match[1] + (match[4] or "") if match else ""
    if not match or not numbers.is_number(number):
        return None
    amount, word = split(number) or Quantity(number), match[3]
    if word == "B" and number.isdigit():  # 12B is a seat
        return None
    if multiple := (_MONEY_MULTIPLES if amount.unit else _MULTIPLES).get(word):
        return amount._replace(factor=multiple)
    if amount.unit:
        return None
    word = re.sub("[. ]", "", word.lower())
    for name in (word, word.removesuffix("s")):
        if name in durations.DAYS and match[3] not in ("D", "S", "H"):  # 3D and 4S are codes
            return Quantity(number, DAYS, durations.DAYS[name])
        if name in _SPELLINGS and (match[2] or match[3] not in ("G", "L", "W")):
            return Quantity(number, _SPELLINGS[name])
    # Any other word is a unit only if it stands apart: 12A is a seat.
    return Quantity(number, word.removesuffix("s")) if match[2] or word[0] == "°" else None


def is_known(unit: str) -> bool:
    return unit in ("", DAYS) or unit in _SIZES or unit[0] == "°" or is_symbol(unit)


def is_symbol(unit: str) -> bool:
    """Whether it is a currency or a percent sign."""
    return _SYMBOL.fullmatch(unit) is not None


def ratio(unit: str, wanted: str) -> float | None:
    """How many of `wanted` make one of `unit`, where they measure the same thing."""
    (dimension, size), (other, other_size) = (_SIZES.get(u, (u, 1)) for u in (unit, wanted))
    return size / other_size if dimension == other else None


def is_measure(cell: str) -> bool:
    """Whether the cell is a number on its own evidence, as `3 kg` is and `3 Main` is not."""
    quantity = split(cell)
    return quantity is not None and is_known(quantity.unit)
