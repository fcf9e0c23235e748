"""Warnings as data, and the one place that words a warning or an error for the API.

A finding names no option, route or row number. Those are in its values and its remedies, so the
dashboard and the command line can word them in their own way.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Self

LineOf = Callable[[int], int | None]

_LINES = {"row": "line", "first_row": "first_line", "repeated_row": "repeated_line"}
_COUNT = re.compile(r"[0-9][0-9,]*(?=\.$)")
_STEPS = {
    "list": "send `GET /{}`",
    "wait": "send `GET /{}?wait=60`",
    "choose_threshold": "choose a `threshold` from the model's `/curve`",
    "send_content": "put @ before it",
    "send_line_breaks": "use --data-binary, since -d drops line breaks",
}


@dataclass(frozen=True)
class Remedy:
    """What to do `when` something holds or is wanted: send an `option`, or take a named `step`.
    A `value` of null is the caller's to choose, and a list is added to any that was sent."""

    when: str
    option: str | None = None
    value: Any = None
    step: str | None = None


@dataclass(frozen=True)
class Notice:
    """Something that the caller should know, which did not stop the work. `detail` words the
    `finding`, its `values` and its `remedies` for the API. With no `finding`, it stands alone."""

    code: str
    detail: str
    columns: list[str] = field(default_factory=list)
    finding: str | None = None
    values: dict[str, Any] = field(default_factory=dict)
    remedies: list[Remedy] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        code: str,
        finding: str,
        columns: Sequence[str] = (),
        *,
        remedies: Sequence[Remedy] = (),
        **values: Any,
    ) -> Self:
        return cls(
            code=code,
            detail=api_detail(finding, values, remedies),
            columns=list(columns),
            finding=finding,
            values=values,
            remedies=list(remedies),
        )


def on_lines(notices: Iterable[Notice], line_of: LineOf) -> list[Notice]:
    return [replace(each, values=each.values | lines_in(each.values, line_of)) for each in notices]


def lines_in(values: Mapping[str, Any], line_of: LineOf) -> dict[str, int]:
    """For each row that these values name, its line in the file, where it has one."""
    lines = {line: line_of(values[row]) for row, line in _LINES.items() if row in values}
    return {name: line for name, line in lines.items() if line is not None}


def api_detail(finding: str, values: Mapping[str, Any], remedies: Sequence[Remedy]) -> str:
    sentences = [finding]
    if "row" in values and "column" in values:
        sentences = [f"Row {values['row']}, column {values['column']!r}: {finding}"]
    if "repeated_row" in values:
        sentences.append(f"Row {values['first_row']} repeats row {values['repeated_row']}.")
    elif "first_row" in values and "count" in values:  # such a finding ends with the count
        sentences = [f"{finding.removesuffix('.')}, from row {values['first_row']} on."]
    elif "first_row" in values:
        sentences.append(f"The first is row {values['first_row']}.")
    for when, alternatives in groupby(remedies, lambda remedy: remedy.when):
        sentences.append(f"{when}, {', or '.join(map(_instruction, alternatives))}.")
    return " ".join(sentences)


def _instruction(remedy: Remedy) -> str:
    option, value = remedy.option, remedy.value
    if remedy.step:
        return _STEPS[remedy.step].format(value)
    if value is None:
        return f"set `{option}`"
    if isinstance(value, list) and value:
        return f"add {', '.join(map(repr, value))} to `{option}`"
    return f"set `{option}` to {repr(value) if isinstance(value, str) else json.dumps(value)}"


def merged(parts: Iterable[tuple[int, Sequence[Notice]]]) -> list[Notice]:
    """The warnings of a whole table, from those of its parts, each with its first row."""
    found: dict[Any, Notice] = {}
    for start, notices in parts:
        for notice in notices:
            key = (notice.code, *notice.columns) if notice.columns else notice.detail
            if "count" not in notice.values or "first_row" not in notice.values:
                found.setdefault(key, notice)
                continue
            values = {"count": 0, "first_row": start + notice.values["first_row"]}
            values |= {name: notice.values[name] for name in notice.values.keys() & {"first_line"}}
            if earlier := found.get(key):
                values = dict(earlier.values)
            values["count"] += notice.values["count"]
            finding = _COUNT.sub(f"{values['count']:,}", notice.finding or "")
            found[key] = Notice.of(
                notice.code, finding, notice.columns, remedies=notice.remedies, **values
            )
    return list(found.values())


def notice_of(document: Mapping[str, Any]) -> Notice:
    """From its JSON."""
    remedies = [Remedy(**each) for each in document["remedies"]]
    return Notice(**{**document, "remedies": remedies})
