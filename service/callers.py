"""On whose behalf the code is running. Everything that keeps projects apart starts from here.

A request acts for its key's project, and until the key is checked for one that owns nothing. Work
that no request began acts for nobody, and sees every project.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

DEFAULT = "default"
STRANGER = ""

caller: ContextVar[str | None] = ContextVar("caller", default=None)
"""A project, and after a colon the fingerprint of any key."""


def project() -> str | None:
    name = caller.get()
    return name and name.partition(":")[0]


def qualified(name: str, owner: str | None = None) -> str:
    """A name that a caller chose, made unique among all projects. Those of the default project
    stand as they are."""
    if (owner := project() if owner is None else owner) is None:
        raise RuntimeError("A name means nothing outside a project.")
    return name if owner == DEFAULT and "/" not in name else f"{owner}/{name}"


@contextmanager
def acting_for(name: str | None) -> Iterator[None]:
    token = caller.set(name)
    try:
        yield
    finally:
        caller.reset(token)
