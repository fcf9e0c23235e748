"""Putting a model's questions to a person. Only the result goes to standard output."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from nearmargin_client._cli import views
from nearmargin_client._values import Document

_REPLIES = {"y": True, "yes": True, "n": False, "no": False, "s": None, "skip": None}


def answers_to(questions: list[Document], classes: list[Any]) -> Document:
    """As arguments of `revise` or `feedback`. They are empty if nothing was answered."""
    if questions and "a" in questions[0]:
        answers = _asked(questions, _same)
        pairs = [{"a": each["a"], "b": each["b"], "same": same} for each, same in answers]
        return {"pairs": pairs} if pairs else {}
    labelled = list(_asked(questions, partial(_label, {*map(str, classes)})))
    rows = {
        "X": [each["fields"] for each, _ in labelled],
        "y": [label for _, label in labelled],
        "ids": [each["id"] for each, _ in labelled],
    }
    return rows if labelled else {}


def _asked(questions: list[Document], reply: Callable[[], Any]) -> Iterator[tuple[Document, Any]]:
    """Until the questions or the input end, or the person quits. Skipped ones are left out."""
    for number, question in enumerate(questions, 1):
        print(f"\n{number} of {len(questions)}: {views.question(question)}", file=sys.stderr)
        try:
            answer = reply()
        except EOFError:
            return
        if answer is not None:
            yield question, answer


def _same() -> bool | None:
    while (typed := _typed("The same? [y]es, [n]o, [s]kip or [q]uit: ").lower()) not in _REPLIES:
        if typed in ("q", "quit"):
            raise EOFError
    return _REPLIES[typed]


def _label(classes: set[str]) -> str | None:
    """A new class is confirmed, since it may be a slip of the hand."""
    while typed := _typed("Its label, or Enter to skip, or Ctrl-D to end: "):
        if not classes or typed in classes:
            return typed
        if _REPLIES.get(_typed(f"{typed!r} is a new class. Add it? [y]es or [n]o: ").lower()):
            classes.add(typed)
            return typed
    return None


def _typed(prompt: str) -> str:
    print(prompt, end="", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline() if sys.stdin else ""):
        raise EOFError
    return line.strip()
