"""Telling a repeated request, by its `Idempotency-Key`."""

import hashlib
from functools import partial
from typing import NamedTuple

import orjson

from engine.errors import InvalidOption
from engine.options import parse
from service.api.core.body import Body
from service.api.core.context import Context
from service.api.core.options import Waiting
from service.errors import IdempotencyConflict


class Identity(NamedTuple):
    """Digests of an `Idempotency-Key`, and of the request that bears it."""

    key: str
    request: str

    def check_repeats(self, earlier: str | None, made: str) -> None:
        """`earlier` is the digest of the request that first bore this key."""
        if earlier != self.request:
            raise IdempotencyConflict(
                f"This `Idempotency-Key` made {made} from another request. Use a new key."
            )


class IdempotencyKey(NamedTuple):
    text: str
    path: str  # of the request that bears it

    def identify(self, body: Body) -> Identity:
        if not self.text:
            raise InvalidOption("`Idempotency-Key` is empty. Send a unique text, or leave it out.")
        options = sorted(field for field in body.fields if field[0] != "wait")
        digest = hashlib.sha256(orjson.dumps([self.path, options]) + (body.pairs or b""))
        with body.open() as file:
            hashlib.file_digest(file, lambda: digest)
        key = hashlib.sha256(self.text.encode()).hexdigest()
        return Identity(key=key, request=digest.hexdigest())


async def identify(context: Context, key: IdempotencyKey | None, body: Body) -> Identity | None:
    if key is None:
        return None
    return await context.compute(partial(key.identify, body), body.demand(None, "digest"))


def wait_of_a_repeat(body: Body) -> float:
    """From its query or its form, since its body is not read again."""
    return parse(Waiting, dict(field for field in body.fields if field[0] == "wait")).wait
