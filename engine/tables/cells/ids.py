"""The caller's own name for each row, or for its group."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from engine._compute.arrays import Bools, Ints
from engine.tables.cells.forms import as_text, cleaned, distinct
from engine.tables.cells.scalars import Label, distinct_cells, is_text
from engine.tables.cells.table import Column, Format

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")  # what a JSON number gives back digit for digit
_MANY = 200  # rows, below which Arrow's calls cost more than a loop


@dataclass(frozen=True, eq=False)
class Ids:
    """Each name as JSON text, end to end, so that millions of them are stored as two arrays. A row
    with no name has no text."""

    text: NDArray[np.uint8]
    starts: Ints  # by row number, and then the end

    @classmethod
    def of(cls, column: Column, what: str = "id", format: Format | None = None) -> Self:
        """Each as it was sent. CSV has no types, so there a plain whole number is a number."""
        is_untyped = format is not None and format.type in ("csv", "xlsx")
        if (texts := _as_json(column, is_untyped=is_untyped)) is not None:
            _, starts, text = texts.buffers()
            ends = np.frombuffer(starts, np.int64, len(texts) + 1)
            return cls(np.frombuffer(text, np.uint8, ends[-1]), ends)
        names: Sequence[Label | None]
        if is_untyped and is_text(column):
            cells, places = distinct(cleaned(as_text(column), []))
            names = [int(cell) if _WHOLE.fullmatch(cell) else cell for cell in cells]
        else:
            names, places = distinct_cells(as_text(column) if is_text(column) else column, what)
        spelled = [*(b"" if name is None else _json(name) for name in names), b""]
        parts = [spelled[place] for place in places.tolist()]
        return cls(np.frombuffer(b"".join(parts), np.uint8), np.cumsum([0, *map(len, parts)]))

    @classmethod
    def of_plain(cls, names: list[object]) -> Self | None:
        """What `of` would give for a few texts or whole numbers, sooner. None for any others."""
        if not all((type(n) is str and n) or (type(n) is int and abs(n) < 2**63) for n in names):
            return None
        parts = list(map(orjson.dumps, names))
        starts = np.array([*accumulate(map(len, parts), initial=0)])
        return cls(np.frombuffer(b"".join(parts), np.uint8), starts)

    @classmethod
    def blank(cls, rows: int) -> Self:
        return cls(np.empty(0, np.uint8), np.zeros(rows + 1, np.int64))

    def __getitem__(self, number: int) -> Label | None:
        text = self.text[self.starts[number] : self.starts[number + 1]].tobytes()
        return orjson.loads(text) if text else None

    def followed_by(self, more: Self) -> Self:
        starts = np.concatenate([self.starts[:-1], more.starts + len(self.text)])
        return type(self)(np.concatenate([self.text, more.text]), starts)

    def after(self, start: int) -> Self:
        """Those from this row number on, numbered from 0."""
        return self.part(slice(start, len(self.starts) - 1))

    def part(self, at: slice) -> Self:
        starts = self.starts[at.start : at.stop + 1]
        return type(self)(self.text[starts[0] : starts[-1]], starts - starts[0])

    def only(self, numbers: Ints) -> Self:
        """With the name of every other row forgotten."""
        lengths, kept = np.diff(self.starts), np.zeros(len(self.starts) - 1, bool)
        kept[numbers] = True
        return type(self)(self.text[kept.repeat(lengths)], np.append(0, np.cumsum(lengths * kept)))

    def matching(self, names: Iterable[Label]) -> Ints:
        """For each row, its name's first place among `names`, or -1."""
        wanted = pa.array(list(map(spelling, names)), pa.large_string())
        places = pc.index_in(self._spellings(), wanted).fill_null(-1).to_numpy()
        return np.where(self.named, places, -1)

    def codes(self) -> Ints:
        """One number for rows that share a name. A row with none has a number of its own."""
        codes = self._spellings().dictionary_encode().indices.to_numpy()
        return np.where(self.named, codes, len(codes) + np.arange(len(codes)))

    @property
    def named(self) -> Bools:
        return np.diff(self.starts) > 0

    def _spellings(self) -> pa.Array:
        buffers = pa.py_buffer(self.starts), pa.py_buffer(self.text)
        names = pa.LargeStringArray.from_buffers(len(self.starts) - 1, *buffers)
        return pc.ascii_trim(names, '"')


def spelling(name: Label) -> str:
    """The same for 17 and "17", which a file or a query cannot tell apart."""
    return _json(name).decode().strip('"')


def _as_json(column: Column, *, is_untyped: bool) -> pa.LargeStringArray | None:
    """All at once, for a long column of whole numbers or of texts that need no escapes."""
    if not isinstance(column, pa.ChunkedArray) or len(column) < _MANY:
        return None
    if pa.types.is_integer(column.type):
        return column.cast(pa.large_string()).fill_null("").combine_chunks()
    if not pa.types.is_string(column.type):
        return None
    text = (cleaned(column, []) if is_untyped else column).fill_null("")
    if pc.any(pc.match_substring_regex(text, r'["\\\x00-\x1f]')).as_py():
        return None
    is_bare = pc.match_substring_regex(text, f"^(|{_WHOLE.pattern})$" if is_untyped else "^$")
    quoted = pc.binary_join_element_wise('"', text, '"', "")
    return pc.if_else(is_bare, text, quoted).cast(pa.large_string()).combine_chunks()


def _json(name: Label) -> bytes:
    """A matrix has only 17.0 for the id 17."""
    whole = isinstance(name, float) and name.is_integer() and abs(name) < 2**53
    return orjson.dumps(int(name) if whole else name)
