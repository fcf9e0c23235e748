"""API keys, with their scopes and projects."""

import hashlib
import hmac
import re
from typing import NamedTuple

from service.callers import DEFAULT
from service.errors import Forbidden, Unauthorized

_GRANTS: dict[str, set[str]] = {  # by a key's own scope
    "metrics": {"metrics"},
    "predict": {"predict"},
    "read": {"metrics", "predict", "read"},
    "write": {"metrics", "predict", "read", "write"},
}
_SCOPE, _PROJECT = "|".join(_GRANTS), r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
# A key may have colons of its own, so a last part that names a scope is one.
_ENTRY = re.compile(rf"(?P<key>[!-~]+):(?P<scope>{_SCOPE})(:(?P<project>{_PROJECT}))?")


class Grant(NamedTuple):
    scope: str
    caller: str

    def require(self, needed: str, what: str) -> None:
        if needed not in _GRANTS[self.scope]:
            raise Forbidden(f"This key has the scope `{self.scope}`, and {what} needs `{needed}`.")


class Keys:
    def __init__(self, listed: str) -> None:
        """From `key:scope:project,key:scope`. No message here repeats any of it."""
        self._grants: dict[bytes, Grant] = {}
        for number, entry in enumerate(listed.split(",") if listed else (), 1):
            if not (parts := _ENTRY.fullmatch(entry.strip())):
                raise ValueError(
                    f"entry {number} must be a key in ASCII, a colon, and a scope: "
                    f"{', '.join(_GRANTS)}. Another colon and a project may follow, of up to 64 "
                    "letters, digits and . _ -"
                )
            digest = _digest(parts["key"])
            grant = Grant(parts["scope"], f"{parts['project'] or DEFAULT}:{digest.hex()[:8]}")
            if self._grants.setdefault(digest, grant) != grant:
                raise ValueError(f"entry {number} gives an earlier key another scope or project")

    def grant(self, authorization: str) -> Grant:
        """Digests are compared, all of them, so the time tells nothing of a key or its length."""
        if not self._grants:
            return Grant("write", DEFAULT)
        scheme, _, key = authorization.partition(" ")
        sent = _digest(key.strip())
        held = [grant for known, grant in self._grants.items() if hmac.compare_digest(known, sent)]
        if not held or scheme.lower() != "bearer":
            raise Unauthorized("Send a valid API key, as `Authorization: Bearer KEY`.")
        return held[0]


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
