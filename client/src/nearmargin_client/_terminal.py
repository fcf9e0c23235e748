"""What the client shows to a person: progress, and others' text made harmless."""

import logging
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Report = Callable[[float, str], None]  # takes a job's fraction and stage

logger = logging.getLogger("nearmargin_client")

# Control characters, and those that reorder or break a line.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_BAR_WIDTH = 20


def printable(text: str, keep: str = "") -> str:
    """With whatever a terminal would obey spelled out, but for the characters in `keep`."""
    return _UNSAFE.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def log_warnings(answer: dict[str, Any]) -> None:
    for warning in answer.get("warnings") or ():
        line = printable(f"{warning['code']}: {warning['detail']}")
        logger.warning("%s", line, extra={"notice": warning})


@contextmanager
def reporting(progress: bool | Report, job_id: str) -> Iterator[Report]:
    if progress is not True or sys.stderr is None:
        yield progress if callable(progress) else lambda fraction, stage: None
        return
    live, shown = sys.stderr.isatty(), None

    def show(fraction: float, stage: str) -> None:
        """A bar that is redrawn on a terminal, and a line for each stage in a log."""
        nonlocal shown
        bar = "#" * round(fraction * _BAR_WIDTH)
        line = printable(f"{job_id} [{bar:{_BAR_WIDTH}}] {fraction:4.0%} {stage}")
        if live:  # a line that wrapped could not be redrawn
            width = shutil.get_terminal_size().columns - 1
            print(f"\r{line[:width]:{width}}", end="", file=sys.stderr, flush=True)
        elif stage != shown:
            print(line, file=sys.stderr, flush=True)
        shown = stage

    try:
        yield show
    finally:
        if live and shown is not None:
            print(file=sys.stderr)
