"""Moving and deleting an alias."""

import math
from contextlib import suppress
from dataclasses import dataclass

from service.api.core.context import Context
from service.api.core.options import NewAlias
from service.errors import PreconditionFailed, Unavailable
from service.registry import OUTAGES, Alias

_EXPIRED_AT_ONCE = 20_000


@dataclass(frozen=True)
class Preconditions:
    """Lists of ETags, of which an alias must have one, or none."""

    if_match: str | None = None
    if_none_match: str | None = None

    def check(self, alias: Alias | None) -> None:
        if self.if_match is not None and not _matches(alias, self.if_match):
            raise PreconditionFailed(
                "The alias is not as `If-Match` has it. `GET` it for its `ETag`."
            )
        if self.if_none_match is not None and _matches(alias, self.if_none_match):
            raise PreconditionFailed("The alias exists, and `If-None-Match` asks that it does not.")


def put(context: Context, name: str, asked: NewAlias, preconditions: Preconditions) -> Alias:
    preconditions.check(context.aliases.find(name))
    if asked.model_id != name:
        # A damaged model is refused, but an outage of the store must not prevent a rollback.
        with suppress(Unavailable):
            context.artifacts.verify(context.registry.ready("model", asked.model_id))
    settings = asked.model_dump(exclude={"model_id"}, exclude_unset=True)
    moved = context.aliases.put(name, asked.model_id, preconditions.check, **settings)
    context.cache.forget(name)
    if "log_days" in settings:
        with suppress(*OUTAGES):  # the next round of expiry deletes whatever this leaves
            context.log_keeper.expire(name, moved.log_start, most=_EXPIRED_AT_ONCE)
    return moved


def delete(context: Context, name: str, preconditions: Preconditions) -> None:
    """Its log goes first, since that may be too long for one statement."""
    preconditions.check(context.aliases.get(name))
    context.aliases.refuse_if_erasing(name)
    context.log_keeper.expire(name, math.inf)
    context.aliases.delete(name, preconditions.check)
    context.cache.forget(name)
    context.scrubber.request()


def _matches(alias: Alias | None, listed: str) -> bool:
    tags = {tag.strip() for tag in listed.split(",")}
    return alias is not None and not tags.isdisjoint(("*", alias.etag, alias.put_etag))
