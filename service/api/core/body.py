"""A request's body, once it has been received."""

import io
from dataclasses import dataclass
from pathlib import Path

from engine.tables import may_expand


@dataclass(frozen=True)
class Body:
    content: bytes | Path
    fields: list[tuple[str, str]]  # the options in the query and in a form
    pairs: bytes | None = None  # a form's second file

    def open(self) -> io.BufferedReader | io.BytesIO:
        content = self.content
        return io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")

    @property
    def is_large(self) -> bool:
        return isinstance(self.content, Path) or may_expand(self.content) or self.pairs is not None

    @property
    def is_tiny(self) -> bool:
        return isinstance(self.content, bytes) and len(self.content) < 2**15 and not self.is_large
