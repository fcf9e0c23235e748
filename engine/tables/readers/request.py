"""What every reader is told."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from engine.errors import NearmarginError, Unreadable
from engine.options import Limits
from engine.tables.columns.schema import Schema
from engine.tables.options import FileOptions


@dataclass(frozen=True)
class Request:
    options: FileOptions
    limits: Limits
    trained: Schema | None
    rows_optional: bool = False
    skip_errors: bool = False

    def check_shape(self, rows: int, columns: int) -> None:
        """Refuse a table by its declared size, before any of it is expanded."""
        self.limits.enforce("max_predict_rows" if self.trained else "max_training_rows", rows)
        self.limits.enforce("max_file_bytes", 2 * rows * columns)  # the least that a CSV would take

    @contextmanager
    def decoding(self, what: str) -> Iterator[None]:
        """Around a library's parser, which may raise anything at a damaged file."""
        try:
            yield
        except (NearmarginError, MemoryError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in calamine's Rust is not an Exception
            # `str` itself fails on some of liac-arff's errors, and this survives that.
            reason = traceback.format_exception_only(error)[0].strip().split(": ", 1)[-1][:300]
            raise Unreadable(
                f"This {what} is damaged or cut off ({reason}). Save or export it again, and send "
                "all of it."
            ) from None
