"""Dates written as numbers: 20230417, seconds since 1970, or a spreadsheet's serial days."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from engine._compute.arrays import Floats

_DAY = 86_400
_SERIAL_1970 = 25_569
# Each is matched against a column's name, as lower-case words with spaces between.
_DATE_NAME = (
    r"(.* )?(\w*(?<!up)(?<!candi)(?<!vali)(?<!man)dates?|\w*datum|dt|dob|birthday|fecha|\w+ed on"
    r"|\w+ed at|deadline|expiry|yyyymmdd|ymd)|(date|fecha|datum|dt) .*|day"
)
_TIME_NAME = (
    rf"{_DATE_NAME}|(timestamp|ts) .*|(.* )?(\w*time|\w*timestamp|ts|epoch|unix|at|day|since|until"
    r"|created|updated?|modified|expires|start|end|last seen|last login)"
)
_MONTH_NAME = rf"{_DATE_NAME}|(.* )?(\w*month|period|yyyymm)"
_FORM = r"( (ms|millis|milliseconds|us|s|secs?|seconds|utc|unix|epoch|key|int|serial|raw|\d+))*"
_NO_DATE = re.compile(
    r"\b(id|zip|postcode|code|price|cost|amount|sales|revenue|total|count|per|duration|elapsed|cpu"
    r"|(year|month|quarter) to date|(?<!valid )(?<!effective )(?<=\w )to date)\b"
)


class Numbering(NamedTuple):
    names: str  # of the columns that may have it
    low: float  # the numbers that suggest it, which no other numbering shares
    high: float
    days: Callable[[Floats], Floats]  # since 1970, with NaN for a number that is no date


def _months(numbers: Floats) -> Floats:
    return _digits(numbers * 100 + 1)


def _digits(numbers: Floats) -> Floats:
    whole = np.nan_to_num(numbers).clip(0, 1e8).astype(np.int64)
    year, month, day = whole // 10_000, whole // 100 % 100, whole % 100
    first = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    date = first.astype("M8[D]") + (day - 1)
    is_date = (whole == numbers) & (year >= 1000) & (month >= 1) & (month <= 12)
    return np.where(is_date & (date.astype("M8[M]") == first), date.astype(np.int64), np.nan)


def _digits_with_time(numbers: Floats) -> Floats:
    hour, minute, second = numbers // 10_000 % 100, numbers // 100 % 100, numbers % 100
    seconds = _digits(numbers // 1e6) * _DAY + hour * 3600 + minute * 60 + second
    return np.where((hour < 24) & (minute < 60) & (second < 60), seconds / _DAY, np.nan)


def _ticks(numbers: Floats, *, per_second: float) -> Floats:
    return numbers / per_second / _DAY


def _epoch(per_second: float) -> Numbering:
    """From 1985 to 2049."""
    days = partial(_ticks, per_second=per_second)
    return Numbering(_TIME_NAME, low=4.7e8 * per_second, high=2.5e9 * per_second, days=days)


def _serial(numbers: Floats) -> Floats:
    return np.round((numbers - _SERIAL_1970) * _DAY, 3) / _DAY


NUMBERINGS = {
    "serial": Numbering(_DATE_NAME, low=7306, high=54_789, days=_serial),  # 1920 to 2049
    "yyyymm": Numbering(_MONTH_NAME, low=190_001, high=209_912, days=_months),
    "yyyymmdd": Numbering(_TIME_NAME, low=18_000_101, high=99_991_231, days=_digits),
    "yyyymmddhhmmss": Numbering(_TIME_NAME, low=1.9e13, high=2.1e13, days=_digits_with_time),
    "seconds": _epoch(1),
    "milliseconds": _epoch(1e3),
    "microseconds": _epoch(1e6),
}


def named_by(name: str) -> list[str]:
    """The numberings that a column of this name may have."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z0-9])", " ", name[:100])
    words = " ".join(re.findall(r"[^\W_]+", spaced.lower()))
    if _NO_DATE.search(words) or not re.fullmatch(f"({_TIME_NAME}|{_MONTH_NAME}){_FORM}", words):
        return []
    return [key for key, own in NUMBERINGS.items() if re.fullmatch(f"({own.names}){_FORM}", words)]


def all_fit(numbers: Floats, numbering: str) -> bool:
    """Exports write 0 for no date, so that counts neither way."""
    own, numbers = NUMBERINGS[numbering], numbers[~np.isnan(numbers) & (numbers != 0)]
    if not len(numbers) or numbers.min() < own.low or numbers.max() > own.high:
        return False
    # With none since 1990, they are likelier days since 1970 or 1960, as R and SAS count them.
    if numbering == "serial" and numbers.max() < 32_874:
        return False
    return not np.isnan(own.days(numbers)).any()


def days_of(numbers: Floats, numbering: str) -> Floats:
    """By the numbering that each one's size suggests. Failing that by the column's own, if that
    gives a date from 1900 to 2199. NaN for any other, and for 0."""
    numbers = np.where(np.isfinite(numbers) & (numbers != 0), numbers, np.nan)
    days = NUMBERINGS[numbering].days(numbers)
    days[(days < -25_567) | (days >= 84_006)] = np.nan
    for each in NUMBERINGS.values():
        rows = (each.low <= numbers) & (numbers <= each.high)
        if rows.any():
            days[rows] = each.days(numbers[rows])
    return days
