"""Checking options, and saying in plain words what is wrong with them."""

import difflib
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from engine.errors import InvalidOption


class Options(BaseModel):
    """Options that refuse unknown names, NaN and infinity."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


Parsed = TypeVar("Parsed", bound=BaseModel)


def parse(schema: type[Parsed], values: Mapping[str, Any], *, within: str = "") -> Parsed:
    """Check `values`, or raise an error that names each bad option as `within` + its name."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        faults = error.errors()
        finding = explain(faults, schema.model_fields, within)
        raise InvalidOption(finding, option=_option_at_fault(faults[0], within)) from None


def _option_at_fault(fault: Mapping[str, Any], within: str) -> str | None:
    if isinstance(cause := fault.get("ctx", {}).get("error"), InvalidOption):
        return cause.place.get("option")
    if within:
        return within.removesuffix(".").partition("[")[0]  # "methods[2]." is within `methods`
    return str(fault["loc"][0])[:100] if fault["loc"] else None


def explain(faults: Iterable[Mapping[str, Any]], known: Iterable[str], within: str = "") -> str:
    sentences: dict[str, str] = {}
    for fault in faults:
        name = str(fault["loc"][0]) if fault["loc"] else ""
        reason = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            sentence = f"Unknown option `{within}{name[:100]}`. {_suggest(name[:100], list(known))}"
        elif not name or isinstance(fault.get("ctx", {}).get("error"), InvalidOption):
            sentence = reason  # our own words, from a check of several options together
        elif fault["type"] == "missing":
            sentence = f"Option `{within}{name}` is incomplete: {fault['loc'][-1]} is required."
        else:
            sentence = (
                f"Option `{within}{name}` cannot be {reprlib.repr(fault['input'])}. {reason}."
            )
        sentences.setdefault(name, sentence)
    return " ".join(list(sentences.values())[:5])


def _suggest(name: str, known: list[str]) -> str:
    if close := difflib.get_close_matches(name, known, n=1):
        return f"Did you mean `{close[0]}`?"
    return f"The options are {', '.join(known)}." if known else "There are none to set here."
