"""A column of free text, as a block of typed rows."""

import threading
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from engine._compute.arrays import Bools, Floats, Ints
from engine.text.mail import as_read
from engine.text.text_model import TextModel

LONGEST = 2000  # characters of a cell that are read
_FEW = 64
_writing = threading.Lock()


@dataclass(eq=False)
class TextPool:
    """Strings and their sentence vectors. All the rows that are taken from a block share its pool,
    so a text is embedded once, by whichever of them first needs its vector."""

    utf8: NDArray[np.uint8]  # the strings as they were sent, end to end
    offsets: Ints
    embedded: Bools
    vectors: NDArray[np.float16]  # with no columns until a string has been embedded

    @classmethod
    def of(cls, strings: pa.LargeStringArray) -> Self:
        _, offsets, utf8 = strings.buffers()
        offsets = np.frombuffer(offsets, np.int64, len(strings) + 1)
        return cls(
            utf8=np.frombuffer(utf8, np.uint8, offsets[-1]),
            offsets=offsets,
            embedded=np.zeros(len(strings), bool),
            vectors=np.empty((len(strings), 0), np.float16),
        )

    @cached_property
    def normalized(self) -> dict[bool, list[str]]:
        """By `verbatim`. Kept only for a few strings, which one answer reads several times."""
        return {}

    @property
    def strings(self) -> pa.LargeStringArray:
        offsets, utf8 = pa.py_buffer(self.offsets), pa.py_buffer(self.utf8)
        return pa.LargeStringArray.from_buffers(len(self.offsets) - 1, offsets, utf8)

    def keep(self, places: Ints, vectors: NDArray[np.float16]) -> None:
        """A place is marked last, so that another thread never reads half a vector."""
        with _writing:
            if not self.vectors.shape[1]:
                self.vectors = np.zeros((len(self.embedded), vectors.shape[1]), np.float16)
            # Arrays that came from a file are read-only.
            self.vectors = np.require(self.vectors, requirements="W")
            self.embedded = np.require(self.embedded, requirements="W")
            self.vectors[places] = vectors
            self.embedded[places] = True


@dataclass(frozen=True, eq=False)
class Texts:
    """One text for each row. A blank is the empty string."""

    pool: TextPool
    places: Ints  # each row's, in the pool
    verbatim: bool = True  # whether markup and quoted mail are read too

    @classmethod
    def of(cls, strings: list[str], *, verbatim: bool = True) -> Self:
        pool = TextPool.of(pa.array(strings, pa.large_string()))
        return cls(pool, np.arange(len(strings)), verbatim)

    @classmethod
    def blank(cls, rows: int) -> Self:
        return cls.of([""]).take(np.zeros(rows, np.int64))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """In a new pool, which holds these rows' texts and no others."""
        strings = pa.concat_arrays([part.pool.strings.take(part.places) for part in parts])
        pool, start = TextPool.of(strings), 0
        for part in parts:
            if len(rows := np.flatnonzero(part.pool.embedded[part.places])):
                pool.keep(start + rows, part.pool.vectors[part.places[rows]])
            start += len(part)
        # Blanks read alike either way, and take the way of the texts beside them.
        return cls(pool, np.arange(start), verbatim=all(part.verbatim for part in parts))

    def __len__(self) -> int:
        return len(self.places)

    @property
    def nbytes(self) -> int:
        return self.pool.utf8.nbytes + self.pool.vectors.nbytes

    def take(self, rows: slice | Ints) -> Self:
        return replace(self, places=self.places[rows])

    def compacted(self) -> Self:
        return self.concatenate([self])

    def cell(self, row: int) -> str | None:
        return self.pool.strings[self.places[row]].as_py() or None

    def codes(self) -> Ints:
        return pa.array(self.normalized(), pa.large_string()).dictionary_encode().indices.to_numpy()

    def quantity(self) -> Floats:
        """A text's length in characters, which is a term of the trend."""
        return np.where(self.is_blank, np.nan, [len(text) for text in self.normalized()])

    @property
    def is_blank(self) -> Bools:
        return self.pool.offsets[self.places] == self.pool.offsets[self.places + 1]

    def distinct(self) -> tuple[Self, Ints]:
        """One row for each text that was repeated by `take`, and each row's place among those."""
        places, inverse = np.unique(self.places, return_inverse=True)
        return replace(self, places=places), inverse

    def normalized(self) -> list[str]:
        """What a model sees, which does not depend on how the text was saved."""
        if len(self.pool.offsets) > _FEW + 1:
            sent = self.pool.strings.take(self.places).tolist()
            read = {text: self._normalized(text) for text in set(sent)}
            return [read[text] for text in sent]
        if (known := self.pool.normalized.get(self.verbatim)) is None:
            known = list(map(self._normalized, self.pool.strings.tolist()))
            self.pool.normalized[self.verbatim] = known
        return [known[place] for place in self.places.tolist()]

    def _normalized(self, sent: str) -> str:
        spaced = " ".join((sent if self.verbatim else as_read(sent)).split())
        return unicodedata.normalize("NFKC", spaced[: 2 * LONGEST])[:LONGEST]

    def vectors(self, model: TextModel) -> NDArray[np.float16]:
        """(rows, width): the sentence vectors, with zeros for a blank."""
        waiting = self.take(np.flatnonzero(~self.pool.embedded[self.places] & ~self.is_blank))
        if len(waiting):
            texts = waiting.normalized()
            order = {text: at for at, text in enumerate(dict.fromkeys(texts))}
            vectors = model.open().embed(list(order))
            self.pool.keep(waiting.places, vectors[[order[text] for text in texts]])
        if not self.pool.vectors.shape[1]:
            return np.zeros((len(self), model.width), np.float16)
        return self.pool.vectors[self.places]


@dataclass(frozen=True, eq=False)
class Strings(Texts):
    """Cells that are never normalised or embedded, so that no step visits them one by one."""

    @classmethod
    def from_arrow(cls, strings: pa.LargeStringArray) -> Self:
        return cls(TextPool.of(strings), np.arange(len(strings)))

    def to_arrow(self) -> pa.LargeStringArray:
        strings = self.pool.strings
        is_whole = len(self) == len(strings) and np.array_equal(self.places, np.arange(len(self)))
        return strings if is_whole else strings.take(self.places)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls.from_arrow(pa.concat_arrays([part.to_arrow() for part in parts]))

    def codes(self) -> Ints:
        return self.to_arrow().dictionary_encode().indices.to_numpy()

    def quantity(self) -> Floats:
        return np.where(self.is_blank, np.nan, 1.0)
