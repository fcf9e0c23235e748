"""A multipart form. Starlette's own reader would keep its files in `TMPDIR`, outside the data
folder, and would take a form that is cut off for a whole one."""

from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

from anyio import to_thread
from python_multipart.exceptions import FileError, FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header

from engine.errors import Unreadable

MEDIA_TYPE = "multipart/form-data"
_MOST_FIELDS, _MOST_FILES = 100, 2
_PART_BYTES = 2**20  # the most of a field, or of a file that stays in memory


class Form:
    def __init__(self, folder: Path) -> None:
        """A large file stays in `folder` until `close`."""
        self.fields: list[tuple[str, str]] = []
        self.files: list[File] = []
        self._folder, self._ended = folder, False

    async def read(self, content_type: str, chunks: AsyncIterator[bytes]) -> None:
        try:
            await self._parse(parse_options_header(content_type)[1].get(b"boundary"), chunks)
        except FileError:  # the disk's fault, and not the caller's
            raise
        except (FormParserError, UnicodeDecodeError) as error:
            raise Unreadable(f"The multipart body cannot be read. {error}") from None
        if not self._ended:
            raise Unreadable("The multipart body is cut off before its last boundary.")

    def close(self) -> None:
        for file in self.files:
            with suppress(OSError):
                file.close()

    async def _parse(self, boundary: bytes | None, chunks: AsyncIterator[bytes]) -> None:
        parser = FormParser(
            MEDIA_TYPE,
            on_field=self._on_field,
            on_file=self._on_file,
            on_end=self._on_end,
            boundary=boundary,
            config={
                "UPLOAD_DIR": str(self._folder),
                "MAX_MEMORY_FILE_SIZE": _PART_BYTES,
                "MAX_FIELD_SIZE": _PART_BYTES,
                "MAX_FIELDS": _MOST_FIELDS,
            },
        )
        try:
            async for chunk in chunks:
                if parser.bytes_received + len(chunk) > _PART_BYTES:  # it may write to the disk
                    await to_thread.run_sync(parser.write, chunk)
                else:
                    parser.write(chunk)
            parser.finalize()
        finally:
            parser.parser = None  # a cycle would keep an unfinished file until the next collection

    def _on_field(self, field: Field) -> None:
        self.fields.append(((field.field_name or b"").decode(), (field.value or b"").decode()))

    def _on_file(self, file: File) -> None:
        file.file_object.seek(0)
        self.files.append(file)
        if len(self.files) > _MOST_FILES:
            raise too_many_files()

    def _on_end(self) -> None:
        self._ended = True


def too_many_files() -> Unreadable:
    return Unreadable("The form has too many files. Send one, and a second only as `pairs`.")
