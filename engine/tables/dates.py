"""Dates and times as people write them, to days since 1970."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

ORDERS = ("dmy", "mdy")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_CLOCK = re.compile(
    r"(?:^|[T ,]+)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*([AP]M)?"
    r"\s*(?:Z|UTC|GMT)?(?:([-+])(\d\d):?(\d\d)?)?$",
    re.IGNORECASE | re.ASCII,
)
_NUMERIC = re.compile(r"(\d{4}|\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?|(\d{4})-(\d\d)", re.ASCII)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +")
_DAY = r"(\d\d?)(?:st|nd|rd|th|\.)?"
_WORDED = re.compile(
    rf"(?:{_DAY}[-/ ]?)?([a-z]{{3,9}})\.?[-/ ]?(?:{_DAY},?[- ])?,? ?(\d{{4}}|\d\d)", re.ASCII
)


def order_of(date_format: str | None) -> str | None:
    """`dmy` or `mdy`, where a caller's format says which comes first."""
    text = date_format or ""
    letters = re.findall("%-?([dm])", text) if "%" in text else re.findall("[dm]", text.lower())
    return None if len({*letters}) < 2 else "dmy" if letters[0] == "d" else "mdy"


def is_date(cell: str, pattern: str | None = None) -> bool:
    return any(parse(cell, order, pattern) is not None for order in ORDERS)


def parse(cell: str, order: str, pattern: str | None = None) -> float | None:
    """None if the cell is no date with its day and month in that order."""
    if pattern is not None and "%" in pattern:
        with suppress(ValueError, re.error):
            return _days(datetime.strptime(cell, pattern))
    if len(cell) > 60:
        return None
    with suppress(ValueError, OverflowError):
        clock = _CLOCK.search(cell)
        day = cell[: clock.start()] if clock else cell
        start = _day(day, order, dots_are_dmy=pattern is None) if day else _EPOCH
        return None if start is None else _days(start + _time(clock) if clock else start)
    return None


def _days(moment: datetime) -> float:
    elapsed = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
    return elapsed / timedelta(microseconds=1) / 1e6 / 86_400  # as a typed timestamp is divided


def _day(text: str, order: str, *, dots_are_dmy: bool) -> datetime | None:
    if match := _NUMERIC.fullmatch(text):
        first, separator, second, third, year, month = match.groups()
        if year is not None:
            return datetime(int(year), int(month), 1)
        if len(first) == 4:
            return datetime(int(first), int(second), int(third))
        day_first = order == "dmy" or (separator == "." and dots_are_dmy)
        day, month = (first, second) if day_first else (second, first)
        return datetime(_year(third), int(month), int(day)) if len(third) > 1 else None
    if match := _WORDED.fullmatch(_WEEKDAY.sub("", text.lower())):
        before, word, after, year = match.groups()
        months = [number for number, name in enumerate(_MONTHS, 1) if name.startswith(word)]
        if months and not (before and after) and (before or after or len(year) == 4):
            return datetime(_year(year), months[0], int(before or after or 1))
    return None


def _year(digits: str) -> int:
    """Two digits are read as POSIX reads them: 69 is 1969, and 68 is 2068."""
    return int(digits) + (0 if len(digits) == 4 else 1900 if int(digits) >= 69 else 2000)


def _time(clock: re.Match[str]) -> timedelta:
    hours, minutes, seconds, half, sign, zone_hours, zone_minutes = clock.groups()
    if int(hours) > 24 or int(minutes) > 59:
        raise ValueError
    hour = int(hours) % 12 + 12 * (half.upper() == "PM") if half else int(hours)
    zone = timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0))
    local = timedelta(
        hours=hour, minutes=int(minutes), seconds=float((seconds or "0").replace(",", "."))
    )
    return local + zone if sign == "-" else local - zone
