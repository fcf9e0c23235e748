"""Receiving a request's rows: streamed, within limits, and to disk when large."""

import io
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path
from typing import TypeVar

from anyio import to_thread
from fastapi import Request

from engine.errors import InvalidOption, TooLarge, Unreadable
from engine.options import Options, parse
from engine.tables import is_one_document, parse_json
from service.api.core.body import Body
from service.api.core.context import Context
from service.api.requests import forms

Chosen = TypeVar("Chosen", bound=Options)

HELD_IN_MEMORY = 2**22
_DOCUMENT_BYTES = 2**16
_FORM_ALLOWANCE = 2**20  # for the fields and boundaries around a file


@asynccontextmanager
async def receive(
    request: Request, context: Context, limit: str | None = None
) -> AsyncIterator[Body]:
    """A large body's file lasts as long as the `with` block. By default its start picks `limit`."""
    fields = request.query_params.multi_items() if request.scope["query_string"] else []
    settings, declared = context.settings, int(request.headers.get("content-length", 0))
    second: list[bytes] = []
    async with AsyncExitStack() as cleanup:
        chunks = request.stream()
        if request.headers.get("content-type", "").lower().startswith(forms.MEDIA_TYPE):
            chunks = _file_in_form(request, declared, context, fields, second)
            cleanup.push_async_callback(chunks.aclose)
            declared = 0
        held, size, written, file = list[bytes](), 0, 0, None
        async for chunk in chunks:
            size += len(chunk)
            held.append(chunk)
            if limit is None and chunk.strip():
                start = chunk[:1024].decode("latin-1")
                limit = "max_json_bytes" if is_one_document(start) else "max_file_bytes"
            settings.enforce(limit or "max_file_bytes", max(size, declared) if limit else size)
            if size - written > HELD_IN_MEMORY:
                if file is None:
                    path = cleanup.enter_context(context.scratch.file())
                    file = cleanup.enter_context(path.open("wb"))
                await to_thread.run_sync(file.writelines, held)
                held, written = [], size
        if file is not None:
            await to_thread.run_sync(file.writelines, held)
            file.flush()
        yield Body(b"".join(held) if file is None else Path(file.name), fields, *second)


async def receive_document(request: Request, context: Context, schema: type[Chosen]) -> Chosen:
    """A small JSON object, for a route that takes no rows."""
    text = b""
    async for chunk in request.stream():
        text += chunk
        if len(text) > _DOCUMENT_BYTES:
            raise TooLarge(f"This route takes at most {_DOCUMENT_BYTES:,} bytes.")
    given = parse_json(text, context.settings)
    if not isinstance(given, dict):
        raise InvalidOption(f"The body must be an object with {', '.join(schema.model_fields)}.")
    return parse(schema, given)


async def _file_in_form(
    request: Request,
    declared: int,
    context: Context,
    fields: list[tuple[str, str]],
    second: list[bytes],
) -> AsyncGenerator[bytes]:
    """The chunks of the part `file`. A file of `pairs` goes in `second`, the rest in `fields`."""

    async def limited() -> AsyncGenerator[bytes]:
        size = 0
        async for chunk in request.stream():
            size += len(chunk)
            context.settings.enforce("max_file_bytes", max(size, declared) - _FORM_ALLOWANCE)
            yield chunk

    with closing(forms.Form(context.scratch.path)) as form:
        await form.read(request.headers["content-type"], limited())
        fields += [(name, text) for name, text in form.fields if name != "file"]
        sent = [io.BytesIO(text.encode()) for name, text in form.fields if name == "file"]
        rows = [*sent, *(each.file_object for each in form.files if each.field_name == b"file")]
        pairs = [each.file_object for each in form.files if each.field_name == b"pairs"]
        if not rows:
            raise Unreadable("The form has no part named `file`. Send it as `-F file=@rows.csv`.")
        if len(form.files) + len(sent) > 1 + bool(pairs):
            raise forms.too_many_files()
        second += [await to_thread.run_sync(file.read) for file in pairs]
        while chunk := await to_thread.run_sync(rows[0].read, 2**20):
            yield chunk
