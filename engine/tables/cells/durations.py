"""Lengths of time as people and programs write them, to days."""

import re
from contextlib import suppress
from datetime import timedelta

from pydantic import TypeAdapter

_SECONDS = {
    "ms msec millisecond": 0.001,
    "s sec second": 1,
    "min minute": 60,
    "h hr hour": 3600,
    "d day": 86_400,
    "wk week": 604_800,
}
DAYS = {name: seconds / 86_400 for names, seconds in _SECONDS.items() for name in names.split()}

_ISO = TypeAdapter(timedelta)
_PART = r"([0-9]+(?:\.[0-9]+)?) ?([a-z]+)"
_CLOCK = r"([0-9]+):([0-5][0-9])(?::([0-5][0-9]))?([.,][0-9]+)?"
_WRITTEN = re.compile(rf"(?P<sign>-?)(?P<parts>(?:{_PART},? ?)*)(?P<clock>\+?{_CLOCK})?")


def parse(cell: str, clock: str = "h:mm") -> float | None:
    """`PT90S`, `1h 30m`, `2 days 13:56:37` or `37:46`, which `clock` says is `h:mm` or `m:ss`."""
    if (days := parse_iso(cell)) is not None:
        return days
    if len(cell) > 60 or not (match := _WRITTEN.fullmatch(cell.lower())):
        return None
    parts = re.findall(_PART, match["parts"])
    sizes = [DAYS.get("min" if u == "m" else u, DAYS.get(u.removesuffix("s"))) for _, u in parts]
    if None in sizes or not (match["clock"] or len(parts) > 1):  # 5 m alone is a length
        return None
    days = sum(float(count) * (size or 0) for (count, _), size in zip(parts, sizes, strict=True))
    time = _seconds(match["clock"], clock) / 86_400 if match["clock"] else 0
    if match["sign"]:  # Python and pandas write an hour less than nothing as -1 days +23:00:00
        return time - days if parts else -time
    return days + time


def parse_iso(cell: str) -> float | None:
    if cell.startswith(("P", "-P")) and re.search("[TD]", cell):  # P1M could be a product's code
        with suppress(ValueError):
            return _ISO.validate_python(cell) / timedelta(days=1)
    return None


def iso(length: timedelta) -> str:
    return _ISO.dump_python(length, mode="json")


def _seconds(text: str, clock: str) -> float:
    fields = [float(field) for field in text.replace(",", ".").split(":")]
    if len(fields) == 2 and clock == "h:mm" and not re.search("[.,]", text):
        fields.append(0)
    return sum(field * 60**place for place, field in enumerate(reversed(fields)))
