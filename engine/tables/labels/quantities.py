"""Whether a label's numbers measure something, or only name its classes.

A few levels are classes. Beyond that the column's name decides, and failing that its values do.
"""

import re

import numpy as np

from engine._compute.arrays import Floats, Ints
from engine.tables.columns.roles import words_of

_FEW_LEVELS = 11  # as in a rating from 0 to 10
_WELL_FILLED = 10  # rows for each value
_CODE_WORDS = re.compile(
    "(post|zip|bar)?code|zip|postal|plz|cep|fips|status|class|category|type|group|cluster|segment"
    "|intent|topic|digit|icd|diagnosis|id|uuid|key|no|nr|number|ref|reference|sku|ean|isbn|phone"
    "|account|entity|store|branch|department|district|region|port"
)
_QUANTITY_WORDS = re.compile(
    "(age|count|n|num|qty|quantity|total|sum|amount|price|cost|value|salary|income|revenue|sale"
    "|balance|score|point|size|length|height|weight|distance|duration|delay|second|minute|hour|day"
    "|unit|visit|order|click|view|demand|percent)s?"
)


def has_few_levels(levels: int, rows: int) -> bool:
    """Levels recur, so eight prices in eight rows are not a few."""
    return levels <= 5 or levels <= min(_FEW_LEVELS, rows / 2)


def is_quantity(numbers: Floats, name: str, *, has_unit: bool) -> bool:
    values, sizes = np.unique(numbers, return_counts=True)
    if has_few_levels(len(values), len(numbers)):
        return False
    if has_unit:
        return True
    is_fractional = bool(np.any(values != values.round()))
    if is_fractional and np.median(sizes) < 2:
        return True
    if (named := _named_as_quantity(name)) is not None:
        return named
    if is_fractional or values[0] < -1 or not np.isfinite(values[-1]):
        return True
    is_generic = name.casefold() in ("label", "y")
    if is_generic and values[0] <= 1 and len(numbers) > max(values[-1], 2 * len(values)):
        return False  # class numbers, of which the rare ones leave gaps
    if values[0] <= 1 and np.ptp(values) < 2 * len(values):
        # These are class numbers unless they tail off, as classes ranked by size do too.
        return not is_generic and _tails_off(values, sizes)
    return not (_are_ids(values, sizes) or _are_codes(values, sizes))


def _named_as_quantity(name: str) -> bool | None:
    """The last telling word decides: `class_size` is a quantity, and `age_class` is not."""
    subject = re.split(" (?:by|per|in|at|to|for) ", " ".join(words_of(name)))[0]
    for word in reversed(re.sub(r"\b(number|no|nr) of .*", "count", subject).split()):
        if _QUANTITY_WORDS.fullmatch(word):
            return True
        if _CODE_WORDS.fullmatch(word):
            return False
    return None


def _tails_off(values: Floats, sizes: Ints) -> bool:
    """Whether large values are rare and adjacent ones about as common, as a count's are."""
    steps = (values - values[0]).astype(np.int64)
    if sizes[steps > 0.75 * steps[-1]].sum() > 0.125 * sizes.sum():
        return False
    heights = np.log1p(np.bincount(steps, sizes))
    return bool(np.mean(np.diff(heights) ** 2) < heights.var())  # an autocorrelation above a half


def _are_ids(values: Floats, sizes: Ints) -> bool:
    """Serial numbers, or long ones of one length."""
    if len(values) < 0.9 * sizes.sum():
        return False
    is_long = values[0] >= 1e8 and _have_one_length(values) and not _are_round(values, sizes)
    return bool(is_long or np.ptp(values) < 1.1 * len(values))


def _are_codes(values: Floats, sizes: Ints) -> bool:
    """Codes recur while the numbers between them never occur. So do prices, but those are round."""
    has_one_length = _have_one_length(values)
    if np.median(sizes) < (2 if has_one_length else _WELL_FILLED) or _are_round(values, sizes):
        return False
    gaps = np.diff(values)
    middle = gaps[len(gaps) // 4 : -(len(gaps) // 4)]
    is_scattered = middle.mean() > 2 * gaps.min()
    return bool(is_scattered or (has_one_length and values[0] >= 10_000))  # one town's postcodes


def _have_one_length(values: Floats) -> bool:
    return len(f"{values[0]:.0f}") == len(f"{values[-1]:.0f}")


def _are_round(values: Floats, sizes: Ints) -> bool:
    return bool(np.average(np.isin(values % 10, (0, 5, 9)), weights=np.sqrt(sizes)) > 0.7)
