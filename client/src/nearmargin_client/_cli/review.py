"""Asking a person whether records are the same. Only the result goes to standard output."""

import sys
from collections.abc import Iterator

from nearmargin_client._cli import views
from nearmargin_client._values import Document

_REPLIES = {"y": "yes", "n": "no", "s": "skip", "q": "quit"}


def answers_to(questions: list[Document]) -> Iterator[Document]:
    """Until the questions or the input end, or the person quits."""
    for number, question in enumerate(questions, 1):
        print(f"\n{number} of {len(questions)}: {views.question(question)}", file=sys.stderr)
        if (reply := _reply()) == "quit":
            return
        if reply != "skip":
            yield {"a": question["a"], "b": question["b"], "same": reply == "yes"}


def _reply() -> str:
    while True:
        print("The same? [y]es, [n]o, [s]kip or [q]uit: ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline() if sys.stdin else ""):
            return "quit"
        typed = line.strip().lower()
        if typed in _REPLIES or typed in _REPLIES.values():
            return _REPLIES[typed[0]]
