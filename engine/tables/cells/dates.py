"""Dates and times as people write them, to days since 1970."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

ORDERS = ("dmy", "mdy")
POSIX_CENTURY = 1969  # 69 is 1969, and 68 is 2068
MONTH_AND_YEAR = r"([a-z]{3,9})(?:-|/| ?')(\d\d)"

_LATEST_YEAR = 2049  # that a column of two-digit years is taken to reach
# Hours from UTC: the zones of RFC 5322, and others whose names have one common meaning.
_ZONES = {
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"AKST": -9, "AKDT": -8, "HST": -10, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2},
    **{"EET": 2, "EEST": 3, "MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10},
    **{"AEDT": 11, "NZST": 12, "NZDT": 13},
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_CLOCK = re.compile(
    r"(?:^|[T ,]+)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*([AP]M)?"
    rf"\s*(?P<zone>(?:Z|UTC|GMT|({'|'.join(_ZONES)}))?(?:([-+])(\d\d):?(\d\d)?)?)$",
    re.IGNORECASE | re.ASCII,
)
_NUMERIC = re.compile(r"(\d{4}|\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?|(\d{4})-(\d\d)", re.ASCII)
_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_IN_ANY_DATE = re.compile(rf"\d[-/.:] ?\d|q[1-4]|{'|'.join(name[:3] for name in _MONTHS)}")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +")
_DAY = r"(\d\d?)(?:st|nd|rd|th|\.)?"
_WORDED = re.compile(
    rf"(?:{_DAY}[-/ ]?)?([a-z]{{3,9}})\.?[-/ ]?(?:{_DAY},?[- ])?,? ?(\d{{4}}|\d\d)", re.ASCII
)
_MONTH = re.compile(rf"\d{{4}}-\d\d|[a-z]{{3,9}}\.?[-/ ]?,? ?\d{{4}}|{MONTH_AND_YEAR}")
_QUARTER = re.compile(r"(\d{4})[-/ ]?q([1-4])|q([1-4])[-/ ]?(\d{4})", re.ASCII)

Period = Literal["quarter", "month", "day", "time", "instant"]  # an instant is a time with its zone


class Moment(NamedTuple):
    instant: float
    local: float  # the same, where no zone is written


def order_of(date_format: str | None) -> str | None:
    """`dmy` or `mdy`, where a caller's format says which comes first."""
    text = date_format or ""
    letters = re.findall("%-?([dm])", text) if "%" in text else re.findall("[dm]", text.lower())
    return None if len({*letters}) < 2 else "dmy" if letters[0] == "d" else "mdy"


def is_date(cell: str, pattern: str | None = None) -> bool:
    if pattern is None and (_DECIMAL.fullmatch(cell) or not _IN_ANY_DATE.search(cell.lower())):
        return False  # as for most cells, and parsing is slow
    return any(parse(cell, order, pattern) is not None for order in ORDERS)


def century_of(cells: list[str], pattern: str | None) -> int:
    """The first of the hundred years that have these dates in their middle."""

    def years(century: int) -> list[int]:
        found = (parse(cell, order, pattern, century) for cell in cells for order in ORDERS)
        return [
            (_EPOCH + timedelta(min(max(days, -7e5), 29e5))).year
            for days in found
            if days is not None
        ]

    # The calendar repeats every 400 years, so only a year of two digits differs between these.
    pairs = list(zip(years(2000), years(2400), strict=True))
    if full := sorted(year for year, later in pairs if year == later):
        return min(max(full[len(full) // 2] - 50, 1), 9900)
    if not (short := sorted({year % 100 for year, _ in pairs})):
        return POSIX_CENTURY
    # On a circle of a hundred years, the column ends where the widest gap begins.
    gap, last = max((b - a, a) for a, b in zip(short, [*short[1:], short[0] + 100], strict=True))
    return _year(last, _LATEST_YEAR - 99) + gap // 2 - 99


def parse(
    cell: str, order: str, pattern: str | None = None, century: int = POSIX_CENTURY
) -> float | None:
    """The instant. None if the cell is no date with its day and month in that order."""
    moment = moment_of(cell, order, pattern, century)
    return None if moment is None else moment.instant


def moment_of(cell: str, order: str, pattern: str | None, century: int) -> Moment | None:
    if pattern is not None and "%" in pattern:
        with suppress(ValueError, re.error):
            moment = datetime.strptime(cell, pattern)
            year = _year(moment.year % 100, century) if "%y" in pattern else moment.year
            return _moment(moment.replace(year=year), moment.utcoffset())
    if len(cell) > 60:
        return None
    with suppress(ValueError, OverflowError):
        clock = _CLOCK.search(cell)
        day = cell[: clock.start()] if clock else cell
        start = _day(day, order, century, dots_are_dmy=pattern is None) if day else _EPOCH
        if start is not None:
            return _moment(start + _time(clock), _offset(clock)) if clock else _moment(start, None)
    return None


def period_of(cell: str, pattern: str | None) -> Period:
    """What a date leaves open: `2024-05` is a month, and `2024-05-20` a day."""
    if pattern is not None and "%" in pattern:
        with suppress(ValueError, re.error):
            if datetime.strptime(cell, pattern).tzinfo:
                return "instant"
            if re.search("%[HIXc]", pattern):
                return "time"
            return "day" if re.search("%[djxwu]", pattern) else "month"
    if clock := _CLOCK.search(cell):
        return "instant" if clock["zone"] else "time"
    if _QUARTER.fullmatch(cell.lower()):
        return "quarter"
    return "month" if _MONTH.fullmatch(cell.lower()) else "day"


def _moment(written: datetime, offset: timedelta | None) -> Moment:
    elapsed = written.replace(tzinfo=UTC) - _EPOCH
    local = _days(elapsed)
    return Moment(_days(elapsed - offset) if offset else local, local)


def _days(elapsed: timedelta) -> float:
    return elapsed / timedelta(microseconds=1) / 1e6 / 86_400  # as a typed timestamp is divided


def _day(text: str, order: str, century: int, *, dots_are_dmy: bool) -> datetime | None:
    def full(digits: str) -> int:
        return int(digits) if len(digits) == 4 else _year(int(digits), century)

    if match := _QUARTER.fullmatch(text.lower()):
        year, quarter = match[1] or match[4], match[2] or match[3]
        return datetime(int(year), 3 * int(quarter) - 2, 1)
    if match := re.fullmatch(MONTH_AND_YEAR, text.lower()):
        text = f"{match[1]} {full(match[2])}"
    if match := _NUMERIC.fullmatch(text):
        first, separator, second, third, year, month = match.groups()
        if year is not None:
            return datetime(int(year), int(month), 1)
        if len(first) == 4:
            return datetime(int(first), int(second), int(third))
        day_first = order == "dmy" or (separator == "." and dots_are_dmy)
        day, month = (first, second) if day_first else (second, first)
        return datetime(full(third), int(month), int(day)) if len(third) > 1 else None
    if match := _WORDED.fullmatch(_WEEKDAY.sub("", text.lower())):
        before, word, after, year = match.groups()
        months = [number for number, name in enumerate(_MONTHS, 1) if name.startswith(word)]
        if months and not (before and after) and (before or after or len(year) == 4):
            return datetime(full(year), months[0], int(before or after or 1))
    return None


def _year(last_digits: int, century: int) -> int:
    return century + (last_digits - century) % 100


def _time(clock: re.Match[str]) -> timedelta:
    hours, minutes, seconds, half = clock.groups()[:4]
    if int(hours) > 24 or int(minutes) > 59:
        raise ValueError
    hour = int(hours) % 12 + 12 * (half.upper() == "PM") if half else int(hours)
    return timedelta(
        hours=hour, minutes=int(minutes), seconds=float((seconds or "0").replace(",", "."))
    )


def _offset(clock: re.Match[str]) -> timedelta | None:
    if not clock["zone"]:
        return None
    name, sign, hours, minutes = clock.groups()[5:]
    named = timedelta(hours=_ZONES[name.upper()] if name else 0)
    offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
    return named - offset if sign == "-" else named + offset
