"""A request's body, once it has been received."""

import io
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

from engine.tables import may_expand
from service.api.core.admission import Demand


@dataclass(frozen=True)
class Body:
    content: bytes | Path
    fields: list[tuple[str, str]]  # the options in the query and in a form
    pairs: bytes | None = None  # a form's second file

    def open(self) -> io.BufferedReader | io.BytesIO:
        content = self.content
        return io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")

    @property
    def size(self) -> int:
        content = self.content
        return len(content) if isinstance(content, bytes) else content.stat().st_size

    def demand(self, model: object, kind: Hashable) -> Demand:
        """Of going through it. A kilobyte costs about as much as a quarter of a row."""
        return Demand(model, kind, self.size // 4096, self._held, is_costly=self.is_large)

    @property
    def _held(self) -> int:
        return len(self.pairs or b"") + (self.size if isinstance(self.content, bytes) else 0)

    @property
    def may_expand(self) -> bool:
        with self.open() as file:
            return may_expand(file.read(200))

    @property
    def is_large(self) -> bool:
        return isinstance(self.content, Path) or may_expand(self.content) or self.pairs is not None

    @property
    def is_tiny(self) -> bool:
        return isinstance(self.content, bytes) and len(self.content) < 2**15 and not self.is_large
