"""The start and the end of an erasure. Between them, a job learns the model again."""

import secrets
from contextlib import suppress

from sqlalchemy import Engine

from engine.inference.fields import field_reader
from engine.model import Model
from engine.tables import Dataset
from engine.updates.rows import sharing_ids
from service.errors import InUse, NotFound
from service.live.versions import Versions, mark_of
from service.registry import Alias, Aliases
from service.registry.feedback import Step
from service.registry.scrubbing import scrub
from service.storage import job_of, upload_key


def refuse_if_held(versions: Versions, aliases: Aliases, name: str, rows: Dataset) -> None:
    """Another alias holds the rows if its model has their columns, and has or once had them."""
    holders = []
    for other in aliases.all() if len(rows) else ():
        with suppress(NotFound):
            features = versions.registry.get("model", other.name).outcome["data"]["features"]
            if other.name != name and [each["name"] for each in features] == rows.schema.names:
                _, *models = versions.cache.with_base(other.name)
                holders += [repr(other.name)] * any(_holds(model, rows) for model in models)
    if holders:
        raise InUse(
            f"These rows are also under the alias {', '.join(holders)}. Delete that alias, or move "
            "it to a model without them, and then erase them."
        )


def _holds(model: Model, rows: Dataset) -> bool:
    """By their ids, or else by their numbers and their cells."""
    if len(sharing_ids(model.rows(features=False), rows)):
        return True
    theirs = model.rows().among(rows.numbers)
    ours = rows.among(theirs.numbers)
    first, second = (field_reader(data, rows.schema.names) for data in (ours, theirs))
    return any(first(at) == second(at) for at in range(len(ours)))


def purge(versions: Versions, database: Engine, alias: Alias) -> None:
    """Once the earlier versions' records have gone, delete their bytes."""
    if not (erasures := versions.feedback.having(alias.name, "erasing")):
        return
    keys, mark = [key for key, _ in versions.store.list("m_")], mark_of(alias.name)
    # No version that was under way can now be published, so one with no record is an orphan.
    versions.take(Step(alias, settings={"version": (token := secrets.token_hex(8))}))
    alias.version, recorded = token, versions.registry.states({job_of(key) for key in keys})
    # An upload or another alias's version may be just ahead of its record. No job's artifact is.
    orphans = [k for k in keys if job_of(k) not in recorded and (mark in k or ".worker-" in k)]
    uploads = [upload_key(str(change.job)) for change in erasures]
    for key in {*orphans, *uploads} - versions.registry.needed(orphans):
        versions.store.delete(key)
    if scrub(database):
        versions.take(Step(alias, changes=[(c, {"status": "applied"}) for c in erasures]))
