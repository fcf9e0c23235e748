"""API keys and their scopes."""

import hashlib
import hmac
import re

from service.errors import Forbidden, Unauthorized

_GRANTS: dict[str, set[str]] = {  # by a key's own scope
    "metrics": {"metrics"},
    "predict": {"predict"},
    "read": {"metrics", "predict", "read"},
    "write": {"metrics", "predict", "read", "write"},
}


class Keys:
    def __init__(self, listed: str) -> None:
        """From `key:scope,key:scope`. No message here repeats any of it."""
        self._scopes: dict[bytes, str] = {}
        for number, entry in enumerate(listed.split(",") if listed else (), 1):
            key, _, scope = entry.strip().rpartition(":")
            if scope not in _GRANTS or not re.fullmatch(r"[!-~]+", key):
                raise ValueError(
                    f"entry {number} must be a key in ASCII, a colon, and a scope: "
                    f"{', '.join(_GRANTS)}"
                )
            if self._scopes.setdefault(_digest(key), scope) != scope:
                raise ValueError(f"entry {number} gives an earlier key another scope")

    def __bool__(self) -> bool:
        return bool(self._scopes)

    def check(self, authorization: str, needed: str, what: str) -> None:
        """Digests are compared, all of them, so the time tells nothing of a key or its length."""
        scheme, _, key = authorization.partition(" ")
        sent = _digest(key.strip())
        held = [scope for known, scope in self._scopes.items() if hmac.compare_digest(known, sent)]
        if not held or scheme.lower() != "bearer":
            raise Unauthorized("Send a valid API key, as `Authorization: Bearer KEY`.")
        if needed not in _GRANTS[held[0]]:
            raise Forbidden(f"This key has the scope `{held[0]}`, and {what} needs `{needed}`.")


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
