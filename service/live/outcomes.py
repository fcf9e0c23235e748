"""Joining feedback to the answers that were served, and scoring those by it.

An id with the same cells is one event, and has one score however often its outcome is sent. That is
of the latest answer from a model that did not yet hold the row.
"""

import hashlib
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import orjson
from sqlalchemy.orm import Session

from engine._compute.arrays import Bools
from engine.errors import NearmarginError
from engine.options import Limits
from engine.reports.own_rows import seen
from engine.tables import Dataset, Label, from_records, records_of, spelling
from engine.updates import Edit, Examples, RevisionOptions
from engine.updates.erasure import ErasedRow
from engine.updates.outcomes import held_places, labels_like, losses_of, same_cells
from engine.updates.rows import rows_named
from service.live.versions import Versions
from service.registry import Alias
from service.registry.log import FORGOTTEN, Entry, forget, key_of, note_outcomes
from service.registry.records import Score
from service.revisions import Revision


@dataclass
class Outcomes:
    """For one batch of an alias's changes. Each sees what the earlier ones did, and `write` stores
    it all in the transaction that applies them."""

    versions: Versions
    alias: Alias
    limits: Limits
    _entries: dict[str, Entry | None] = field(default_factory=dict)
    _latest: dict[str, Score | None] = field(default_factory=dict)
    _origins: dict[str, str] = field(default_factory=dict)  # by model
    _scores: list[Score] = field(default_factory=list)
    _answered: dict[str, float] = field(default_factory=dict)
    _removed_keys: set[str] = field(default_factory=set)
    _removed_numbers: set[int] = field(default_factory=set)

    def edit(self, revision: Revision, examples: Examples | None, asked: RevisionOptions) -> Edit:
        """With logged rows in place of bare ids. What only the log holds may be removed too."""
        rows = revision.changed.rows
        if examples is not None and (entries := self._to_recall(rows, examples.labelled_ids)):
            ids, records = [each.id for each in entries], [each.cells for each in entries]
            examples = examples.with_logged(ids, records, self.limits)
        self._look_up(asked.remove_ids)
        groups = self._logged_groups(asked)
        kept = [name for name in asked.remove_ids if self._is_kept(key_of(name))]
        kept += [name for name in asked.remove_groups if key_of(name) in groups]
        return Edit.of(rows, examples, asked, removed_elsewhere={*map(spelling, kept)})

    def remove(self, rows: Dataset, edit: Edit, asked: RevisionOptions) -> list[ErasedRow]:
        """Forget the rows that an edit removes. Gives those that were in the log."""
        numbers = rows.numbers[edit.removed].tolist()
        ids = [name for name in map(rows.id_of, numbers) if name is not None] + asked.remove_ids
        ids += [entry.id for entries in self._logged_groups(asked).values() for entry in entries]
        self._look_up(ids)
        keys = {*map(key_of, ids)}
        entries = [entry for key in keys if (entry := self._entries[key])]
        self._removed_keys |= keys
        self._removed_numbers |= {*numbers}
        for score in self._scores:
            if score.key in keys or score.number in self._removed_numbers:
                for name, value in FORGOTTEN.items():
                    setattr(score, name, value)
        self._entries |= dict.fromkeys(keys)
        self._latest |= dict.fromkeys(keys)
        names = [*rows.schema.names, *rows.schema.carried]
        return [ErasedRow(each.id, {n: each.cells.get(n) for n in names}) for each in entries]

    def score(self, revision: Revision, edit: Edit) -> None:
        """Before the edit is applied to the revision."""
        if "predictions" not in edit.added.task.offers:
            return
        rows = revision.changed.rows
        judged = self._relabelled(rows, edit) + self._added(revision, edit)
        said = [score.said or [] for score in judged]
        outcomes = labels_like(edit.added.y, [outcome for *_, outcome in said])
        losses = losses_of(rows.task, outcomes, [prediction for _, prediction, _ in said])
        for score, loss in zip(judged, losses.tolist(), strict=True):
            score.loss = loss
        self._scores += judged

    def write(self, session: Session) -> None:
        forget(session, self.alias.name, self._removed_keys, self._removed_numbers)
        note_outcomes(session, self.alias.name, self._answered)
        session.add_all(self._scores)

    def _relabelled(self, rows: Dataset, edit: Edit) -> list[Score]:
        numbers = rows.numbers[edit.relabelled].tolist()
        ids = [*map(rows.id_of, numbers)]
        self._look_up(ids)
        judged = []
        for number, name, label in zip(numbers, ids, edit.labels, strict=True):
            score = None if name is None else self._latest[key_of(name)]
            if score is not None and score.number == number and score.said:
                score.said = [*score.said[:2], label]
                judged.append(score)
        return judged

    def _added(self, revision: Revision, edit: Edit) -> list[Score]:
        rows, added = revision.changed.rows, edit.added
        if not len(added):
            return []
        ids = [*map(added.id_of, added.numbers)]
        self._look_up(ids)
        keys = [None if name is None else key_of(name) for name in ids]
        entries = [self._entries.get(key) if key else None for key in keys]
        is_honest = self._served_honestly(rows, added, entries)
        is_new = self._are_new(rows, edit) & [entry is None for entry in entries]
        replayed = iter(_predicted(revision, added.take(np.flatnonzero(is_new))))
        outcomes, now, judged = added.y.labels_at(np.arange(len(added))), time.time(), []

        for at, (key, entry, digest) in enumerate(zip(keys, entries, _digests(added), strict=True)):
            score = self._same_event(key, entry, digest, added.task.name)
            answer = next(replayed) if is_new[at] else None
            if entry is not None and is_honest[at]:
                score = self._served(score, entry.model_id, entry.at, entry.prediction)
            elif score is None and is_new[at]:
                score = self._served(None, self.alias.model_id, now, answer)
            if score is not None and score.said:
                score.key, score.digest, score.task = key, digest, added.task.name
                score.number = rows.rows_sent + int(added.numbers[at])
                score.said = [ids[at], score.said[1], outcomes[at]]
                judged.append(score)
                self._latest |= {key: score} if key else {}
            if key and entry is not None:
                entry.has_outcome, self._answered[key] = True, entry.at
        return judged

    def _same_event(
        self, key: str | None, entry: Entry | None, digest: str, task: str
    ) -> Score | None:
        score = self._latest.get(key) if key else None
        if score is None or score.task != task:
            return None
        return score if score.digest == digest or (entry and entry.at == score.at) else None

    def _served(self, score: Score | None, model_id: str, at: float, answer: Label | None) -> Score:
        score = score or Score(alias=self.alias.name)
        score.origin, score.at, score.said = self._origin(model_id), at, [None, answer, None]
        return score

    def _are_new(self, rows: Dataset, edit: Edit) -> Bools:
        """A row that replaces another is not: the model has its twin. Nor is one that it holds
        already, unless a new id says so."""
        added = edit.added
        is_new = held_places(added, rows.take(edit.gone)) < 0
        is_named = (
            np.zeros(len(added), bool) if added.ids is None else added.ids.named[added.numbers]
        )
        if len(unnamed := np.flatnonzero(~is_named)):
            is_new[unnamed] = ~seen(added.take(unnamed), rows)
        return is_new

    def _served_honestly(self, rows: Dataset, added: Dataset, entries: list[Entry | None]) -> Bools:
        """The logged answers that are not yet scored, from models that did not hold their rows."""
        is_honest, origins = np.zeros(len(added), bool), dict[str, list[int]]()
        for at, entry in enumerate(entries):
            is_due = entry and not entry.has_outcome and entry.task == added.task.name
            if entry and is_due and entry.prediction is not None:
                origins.setdefault(self._origin(entry.model_id), []).append(at)
        for origin, places in origins.items():
            own, is_honest[places] = added.take(np.array(places)), True
            if origin == self._origin(self.alias.model_id):
                is_honest[places] = ~same_cells(own, rows, held_places(own, rows))
            else:
                with suppress(NearmarginError):  # it has been deleted, or has other columns
                    is_honest[places] = ~_held_by(self.versions.cache.get(origin).model.rows(), own)
        return is_honest

    def _to_recall(self, rows: Dataset, ids: list[Label]) -> list[Entry]:
        """Once it has had an outcome, the model's own row may be the newer."""
        self._look_up(ids)
        entries = [
            entry for key in dict.fromkeys(map(key_of, ids)) if (entry := self._entries[key])
        ]
        learned = [entry.id for entry in entries if entry.has_outcome]
        lost = {*map(key_of, rows_named(rows, learned).unknown)}
        return [entry for entry in entries if not entry.has_outcome or key_of(entry.id) in lost]

    def _look_up(self, ids: Iterable[Label | None]) -> None:
        keys = {key_of(name) for name in ids if name is not None} - self._entries.keys()
        self._entries |= dict.fromkeys(keys) | self.versions.log.entries(self.alias, keys)
        self._latest |= dict.fromkeys(keys) | self.versions.history.scores(self.alias.name, keys)

    def _is_kept(self, key: str) -> bool:
        return bool(self._entries[key] or self._latest[key])

    def _logged_groups(self, asked: RevisionOptions) -> dict[str, list[Entry]]:
        return self.versions.log.of_subjects(self.alias, {*map(key_of, asked.remove_groups)})

    def _origin(self, model_id: str) -> str:
        if model_id not in self._origins:
            self._origins[model_id] = self.versions.history.origin(self.alias.name, model_id)
        return self._origins[model_id]


def _predicted(revision: Revision, rows: Dataset) -> list[Label]:
    predictor = revision.parent_model.with_space("A score").predictor
    return predictor.data.y.named(predictor.predict(rows.values)) if len(rows) else []


def _digests(rows: Dataset) -> list[str]:
    records = records_of(rows.schema, rows.values, {})
    return [hashlib.blake2b(orjson.dumps(each), digest_size=8).hexdigest() for each in records]


def _held_by(held: Dataset, rows: Dataset) -> Bools:
    """Whether another model holds each row, under its id."""
    table = from_records(records_of(rows.schema, rows.values, {}))
    theirs = replace(rows, values=held.schema.read(table).values)
    return same_cells(theirs, held, held_places(theirs, held))
