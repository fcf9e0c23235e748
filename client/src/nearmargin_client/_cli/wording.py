"""A warning or an error in the command line's words, with its remedies as flags and commands."""

import json
import logging
import shlex
from collections.abc import Mapping
from http import HTTPStatus
from itertools import groupby
from typing import Any

from nearmargin_client._terminal import printable

_LISTINGS = {"models": "list", "comparisons": "list --comparisons", "aliases": "alias"}


class NoticeFormatter(logging.Formatter):
    """Words the service's warnings, which the client logs in the API's words."""

    def format(self, record: logging.LogRecord) -> str:
        if notice := getattr(record, "notice", None):
            return printable(f"{notice['code']}: {worded(notice)}")
        return super().format(record)


def worded(message: Mapping[str, Any]) -> str:
    """A message with no `finding`, such as one that an earlier release stored, is its `detail`."""
    if message.get("status") == HTTPStatus.UNAUTHORIZED:
        return "The service needs a key that it knows. Put yours in NEARMARGIN_API_KEY."
    if not (finding := message.get("finding")):
        return str(message["detail"])
    if message.get("row") is not None and message.get("column") is not None:
        finding = f"Row {message['row']}, column {message['column']!r}: {finding}"
    sentences, values = [finding], message["values"]
    if "repeated_row" in values:
        sentences.append(f"Row {values['first_row']} repeats row {values['repeated_row']}.")
    elif "first_row" in values:
        sentences.append(f"The first is row {values['first_row']}.")
    for when, alternatives in groupby(message["remedies"], lambda remedy: remedy["when"]):
        if instructions := list(filter(None, map(_instruction, alternatives))):
            sentences.append(f"{when}, {', or '.join(instructions)}.")
    return " ".join(sentences)


def _instruction(remedy: Mapping[str, Any]) -> str | None:
    """None for a step that the command line has no need of, such as one for curl."""
    value = remedy["value"]
    match remedy["step"]:
        case None:
            return f"pass `-o {remedy['option']}={_argument(value)}`"
        case "list":
            return f"run `nearmargin-cli {_LISTINGS[value]}`"
        case "wait":
            return f"run `nearmargin-cli show {value.rpartition('/')[2]} --wait`"
        case "choose_threshold":
            return "choose a `--threshold` from `nearmargin-cli curve`"
    return None


def _argument(value: Any) -> str:
    if value is None:
        return "VALUE"
    return shlex.quote(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
