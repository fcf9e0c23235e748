"""The one way in which a stored model's rows are changed, for a model and for an alias alike.

A revision is stored as a delta from its parent's base. Its job says what becomes of that:
`delta` keeps it beside the base, and `fold`, `relearn` and `challenge` make a new base from both.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import orjson

from engine.model import Trained, TrainingOptions
from engine.model.delta import Delta
from engine.model.outcome import DataSummary
from engine.options import Limits, parse
from engine.stored import artifact
from engine.task import Settled
from engine.updates import ChangedRows, Edit
from engine.updates.deltas import delta_between, largest_delta, on_base
from service.registry import Record, new_id
from service.registry.registry import StoredFile

RevisionJob = Literal["delta", "fold", "relearn", "challenge"]


@dataclass(frozen=True, eq=False)
class Revision:
    parent_id: str
    parent_model: Trained
    base: Trained
    base_file: StoredFile
    changed: ChangedRows
    record_fields: Mapping[str, Any]  # its record's name and metadata

    @classmethod
    def of(cls, parent: Record, model: Trained, base: Trained, base_file: StoredFile) -> Self:
        """With nothing changed yet."""
        # The record has the options as they were asked, which an artifact of format 1 lacks.
        options = parse(TrainingOptions, parent.options)
        return cls(
            parent_id=parent.id,
            parent_model=model,
            base=base,
            base_file=base_file,
            changed=ChangedRows(replace(model.rows(), warnings=[]), options),
            record_fields={"name": parent.name, "caller_metadata": parent.caller_metadata},
        )

    def after(self, edit: Edit, limits: Limits, record_fields: Mapping[str, Any]) -> Self:
        changed = self.changed.after(edit, self.base.encoders, limits)
        return replace(self, changed=changed, record_fields={**self.record_fields, **record_fields})

    def with_rows_of(self, other: "Revision") -> Self:
        """The other's rows, name and metadata, on this one's base."""
        return replace(
            self, changed=on_base(self.base, other.changed), record_fields=other.record_fields
        )

    @cached_property
    def _settled(self) -> Settled:
        """Once for all of its edits."""
        return self.base.task.settled(self.base, self.parent_model, *self.changed)

    @cached_property
    def delta(self) -> Delta:
        return delta_between(self.base, self.changed._replace(rows=self._settled.rows))

    @property
    def outgrows_base(self) -> bool:
        return len(self.delta) > largest_delta(self.base)

    @cached_property
    def model(self) -> Trained:
        """The changed rows under what the base learned."""
        return self.base.task.with_warnings(self._settled.version())

    def check(self) -> None:
        """Refuse rows with which what the base learned cannot answer."""
        self._settled.version()

    def write(self, path: Path) -> str:
        """Gives the file's checksum."""
        return artifact.write(path, delta=self.delta)

    def record(self, job: RevisionJob, made_by: str | None = None) -> Record:
        """It names the base, which is therefore kept even if the parent is deleted."""
        rows = self.changed.rows
        if job == "delta":  # nothing is left to learn, so its whole outcome is known
            outcome: Any = self.model.outcome
        else:
            outcome = {"data": DataSummary.of(rows), "text_model": rows.schema.text_model}
        return Record(
            id=new_id("model"),
            kind="model",
            task=job,
            parent=self.parent_id,
            base=self.base_file.key,
            base_checksum=self.base_file.checksum,
            made_by=made_by,
            options=self.changed.options.model_dump(),
            outcome=orjson.loads(orjson.dumps(outcome)),
            **self.record_fields,
        )
