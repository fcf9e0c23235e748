"""Numbers as people write them: 1,234.5 and 1.234,5, 12 %, $5, and (5) for −5."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from engine._compute.arrays import Floats

MARKS = ".,"
BOOLEANS = {"true": 1, "false": 0, "yes": 1, "no": 0, "t": 1, "f": 0, "y": 1, "n": 0}

_GAP = "[ \u00a0\u2009\u202f]"
CURRENCY = r"(?:(?:US|R|C|A)?\$|[€£¥₹₩₽]|USD|EUR|GBP|CHF|JPY|kr\.?|zł)"
_SIGN = "[-+−–]"


def _pattern(mark: str) -> str:
    point, other = (f"[{each}]" for each in (mark, MARKS.replace(mark, "")))
    group = f"(?:{other}|{_GAP}|['’])"
    indian = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+{indian})"
    digits = f"(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?"
    currency, unit = f"(?:{CURRENCY}{_GAP}*)?", f"(?:{_GAP}*(?:%|{CURRENCY}))?"
    signed = f"(?:{_SIGN}?{currency}|{currency}{_SIGN}){digits}{unit}"
    return f"^'?(?:{signed}|{currency}\\({currency}{digits}{unit}\\){unit}|{digits}-)$"


PATTERNS = {mark: _pattern(mark) for mark in MARKS}
_EITHER = re.compile("|".join(PATTERNS.values()))


def is_number(cell: str) -> bool:
    return len(cell) < 400 and _EITHER.match(unicodedata.normalize("NFKC", cell)) is not None


def fit(text: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    """Which cells are numbers with this decimal mark."""
    return pc.match_substring_regex(text, PATTERNS[mark])


def cast_plain(text: pa.ChunkedArray) -> Floats | None:
    """The quick way, for a column that a program wrote."""
    try:
        return text.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None


def parse(text: pa.ChunkedArray, mark: str) -> Floats:
    """Of cells that `fit`."""
    negative = pc.match_substring_regex(text, "^[^0-9]*[-−–(]|-$")
    percent = pc.match_substring(text, "%")
    bare = pc.replace_substring_regex(text, CURRENCY, "")
    bare = pc.replace_substring_regex(bare, f"^[^0-9{mark}]+|[^0-9{mark}]+$|[^-0-9eE{mark}]", "")
    bare = pc.replace_substring(bare, ",", ".")
    # Written as an exponent, 12.3% is exactly the 0.123 that a workbook holds.
    shifted = pc.and_not(percent, pc.match_substring(bare, "e", ignore_case=True))
    values = pc.if_else(shifted, pc.binary_join_element_wise(bare, "e-2", ""), bare).cast(
        pa.float64()
    )
    values = pc.if_else(pc.and_not(percent, shifted), pc.divide(values, 100), values)
    return pc.if_else(negative, pc.negate(values), values).to_numpy()
