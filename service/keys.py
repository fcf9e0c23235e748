"""API keys and their scopes."""

import hashlib
import hmac
import re
from typing import Literal, cast, get_args

from service.errors import Forbidden, Unauthorized

Scope = Literal["public", "predict", "read", "write"]  # each may do all that those before it may
_RANKS = get_args(Scope)


class Keys:
    def __init__(self, listed: str) -> None:
        """From `key:scope,key:scope`. No message here repeats any of it."""
        self._scopes: dict[bytes, Scope] = {}
        for number, entry in enumerate(listed.split(",") if listed else (), 1):
            key, _, scope = entry.strip().rpartition(":")
            if scope not in _RANKS[1:] or not re.fullmatch(r"[!-~]+", key):
                raise ValueError(
                    f"entry {number} must be a key in ASCII, a colon, and predict, read or write"
                )
            if self._scopes.setdefault(_digest(key), cast(Scope, scope)) != scope:
                raise ValueError(f"entry {number} gives an earlier key another scope")

    def __bool__(self) -> bool:
        return bool(self._scopes)

    def check(self, authorization: str, needed: Scope) -> None:
        """Digests are compared, all of them, so the time tells nothing of a key or its length."""
        scheme, _, key = authorization.partition(" ")
        sent = _digest(key.strip())
        held = [scope for known, scope in self._scopes.items() if hmac.compare_digest(known, sent)]
        if not held or scheme.lower() != "bearer":
            raise Unauthorized("Send a valid API key, as `Authorization: Bearer KEY`.")
        if _RANKS.index(held[0]) < _RANKS.index(needed):
            raise Forbidden(f"This key has the scope `{held[0]}`, and this needs `{needed}`.")


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
