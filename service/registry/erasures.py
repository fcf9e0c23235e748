"""What an erasure reads of the records, and the one transaction in which it deletes some."""

from collections import defaultdict
from collections.abc import Collection
from itertools import pairwise

from sqlalchemy import Engine, delete, select, update

from engine.tables import Label
from service.registry.log import forget, key_of
from service.registry.projects import sessions
from service.registry.records import Alias, Change, Move, Record

_ERASED_CAUSE = {"code": "invalid_data", "detail": "It failed. Its cause was erased."}


class Erasures:
    def __init__(self, database: Engine) -> None:
        self._sessions = sessions(database)

    def erased_rows(self, change: Change) -> bytes | None:
        with self._sessions() as session:
            return session.scalar(select(Change.body).filter_by(id=change.id))

    def models(self) -> list[str]:
        """Every model that has files, or is about to."""
        alive = Record.status.not_in(("failed", "cancelled"))
        with self._sessions() as session:
            return list(session.scalars(select(Record.id).filter_by(kind="model").where(alive)))

    def served_or_made_by(self, alias: str) -> set[str]:
        served = select(Move.model_id).filter_by(alias=alias)
        made = select(Record.id).filter_by(made_by=alias)
        with self._sessions() as session:
            return {*session.scalars(served.union(made))}

    def relatives(self, alias: Alias) -> set[str]:
        """The models that its own was made from, and all that were made from those. Its history
        links the versions between which one has been pruned."""
        history = select(Move).filter_by(alias=alias.name).order_by(Move.id)
        with self._sessions() as session:
            moves = session.scalars(history).all()
            links = [*session.execute(select(Record.id, Record.parent)).tuples()]
        links += [
            (new.model_id, old.model_id) for old, new in pairwise(moves) if new.cause != "put"
        ]
        linked = defaultdict[str, set[str]](set)
        for child, parent in links:
            if parent is not None:
                linked[child].add(parent)
                linked[parent].add(child)
        found, waiting = {alias.model_id}, [alias.model_id]
        while waiting:
            waiting += (new := linked[waiting.pop()] - found)
            found |= new
        return found

    def delete(
        self,
        change: Change,
        ids: Collection[Label],
        doomed: Collection[str],
        holders: Collection[str],
    ) -> None:
        """Delete the `doomed` records that no alias names, and note which `holders` are left. It
        does not depend on where the alias points, so that steady feedback cannot hold it up."""
        alias = change.alias
        with self._sessions.begin() as session:
            if (
                session.scalar(select(Change.held_by).filter_by(id=change.id).with_for_update())
                is not None
            ):
                return  # another replica was first
            unnamed = Record.id.not_in(select(Alias.model_id))
            session.execute(delete(Record).where(Record.id.in_(doomed), unnamed))
            left = sorted(session.scalars(select(Record.id).where(Record.id.in_(holders))))
            session.execute(update(Change).filter_by(id=change.id).values(held_by=left, body=None))
            detail = "No model holds the rows any longer."
            if left:
                detail = f"These models still hold the rows: {', '.join(left)}."
            own = update(Move).filter_by(alias=alias)
            session.execute(own.filter_by(cause="erase", detail=None).values(detail=detail))
            # A slow replica may have logged one of them since they were removed.
            forget(session, alias, {*map(key_of, ids)}, ())
            skipped = update(Change).filter_by(alias=alias).where(Change.id != change.id)
            session.execute(skipped.where(Change.unknown_ids.is_not(None)).values(unknown_ids=None))
            # A refusal may quote an id or a label.
            session.execute(own.filter_by(cause="failed").values(detail=_ERASED_CAUSE["detail"]))
            failures = update(Change).filter_by(alias=alias, status="failed")
            session.execute(failures.values(error=_ERASED_CAUSE))
