"""One part of a batch: the rows that a worker is given, and the answers that it stores.

The answers are Arrow tables of a few thousand rows. Each has its own types, since no part can know
what the others hold, and `merged_types` settles those of the whole.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from engine.inference import Answer
from engine.inference.table import answer_columns, typed_column
from engine.model.delta import Delta
from engine.stored import artifact
from engine.tables import RowError, Rows, plain_cells

_COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_BLANK, _TEXT = str(pa.null()), str(pa.string())
_ENTRIES = pa.schema({"key": pa.string(), "subject": pa.string(), "content": pa.binary()})

Entries = list[tuple[str, str | None, bytes]]  # for an alias's log


class Scorer(NamedTuple):
    """The model that a batch was sent to."""

    id: str
    delta: Delta | None  # from the base that each part's record names
    is_logged: bool


@dataclass(frozen=True)
class Part:
    scorer: Scorer
    rows: Rows
    first_row: int  # in the whole batch

    def write(self, path: Path) -> None:
        rows, sent = self.rows, self.rows.sent if self.scorer.is_logged else {}
        artifact.write(
            path,
            scorer=self.scorer._asdict(),
            first_row=self.first_row,
            rows={"values": rows.values, "ids": rows.ids, "lines": rows.lines},
            errors=[astuple(error) for error in rows.errors],
            sent={name: plain_cells(column) for name, column in sent.items()},
        )

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        errors = [RowError(*each) for each in stored["errors"]]
        rows = Rows(**stored["rows"], warnings=[], errors=errors, sent=stored["sent"])
        return cls(Scorer(**stored["scorer"]), rows, stored["first_row"])


class Answers:
    """Gathers a part's, compressed."""

    def __init__(self) -> None:
        self.rows, self.types = 0, dict[str, str]()
        self._tables: list[Any] = []

    def take(self, answer: Answer) -> None:
        table = pa.table({name: typed_column(cells) for name, cells in answer_columns(answer)})
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema, options=_COMPRESSED) as writer:
            writer.write(table)
        self._tables.append(np.frombuffer(sink.getvalue(), np.uint8))
        self.rows += len(table)
        self.types = merged_types([self.types, {f.name: str(f.type) for f in table.schema}])

    def write(self, path: Path) -> str:
        """Gives the file's checksum."""
        return artifact.write(path, tables=self._tables)


def tables_in(stored: Mapping[str, Any]) -> Iterator[pa.Table]:
    """What `Answers` wrote."""
    return (pa.ipc.open_stream(pa.py_buffer(each)).read_all() for each in stored["tables"])


def merged_types(parts: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """By column. One whose parts disagree is text."""
    merged: dict[str, str] = {}
    for name, kind in (item for part in parts for item in part.items()):
        known = {merged.get(name, _BLANK), kind} - {_BLANK}
        merged[name] = _TEXT if len(known) > 1 else next(iter(known), _BLANK)
    return merged


def schema_of(types: Mapping[str, str]) -> pa.Schema:
    """Many programs cannot read a column of no type."""
    return pa.schema((name, _TEXT if kind == _BLANK else kind) for name, kind in types.items())


def write_entries(draft: Path, runs: Iterable[Entries]) -> None:
    """Beside the draft of a part's answers, for its worker to put in the log."""
    with pa.ipc.new_stream(_entries_path(draft), _ENTRIES) as writer:
        for run in filter(None, runs):
            writer.write(pa.record_batch(list(zip(*run, strict=True)), schema=_ENTRIES))


def read_entries(draft: Path) -> Iterator[Entries]:
    if (path := _entries_path(draft)).exists():
        with pa.OSFile(str(path)) as file:
            for run in pa.ipc.open_stream(file):
                yield list(zip(*run.to_pydict().values(), strict=True))


def _entries_path(draft: Path) -> Path:
    return draft.with_suffix(".log")
