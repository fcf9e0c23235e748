"""Requests to one service: addressed, signed, retried and read."""

import itertools
import os
import random
import re
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from nearmargin_client._errors import InvalidRequest, Unavailable, refusal, unexpected
from nearmargin_client._flows import Exchange, Flow, Pause
from nearmargin_client._rows import Body
from nearmargin_client._terminal import Report, logger, reporting
from nearmargin_client._values import Document, as_fields

DEFAULT_URL = "http://127.0.0.1:8000"
_CONNECT_SECONDS = 10.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 8.0
_LONGEST_RETRY_AFTER = 60.0  # past this, the caller decides whether to wait
_PAGE = 1000


@dataclass(frozen=True)
class Session:
    http: httpx.Client | httpx.AsyncClient
    url: httpx.URL
    headers: dict[str, str] = field(repr=False)
    timeout: float | None
    retries: int
    progress: bool | Report

    def send(
        self,
        method: str,
        path: str,
        body: Body | None = None,
        *,
        query: Document | None = None,
        headers: Document | None = None,
        sink: Path | None = None,
        if_repeated: int | None = None,
    ) -> Flow[httpx.Response]:
        """A success, or an exception. Where an attempt took effect and its answer was lost, the
        next may be refused for that very reason: the status `if_repeated` is then returned."""
        lost = False
        for attempt in itertools.count():
            try:
                response = yield from self._attempt(method, path, body, query, headers, sink)
                if response.is_success or (lost and response.status_code == if_repeated):
                    break
                raise refusal(response, path)
            except Unavailable as error:
                pause = error.retry_after
                if pause is None:
                    pause = min(_FIRST_PAUSE * 2 ** min(attempt, 10), _LONGEST_PAUSE)
                if (
                    attempt >= self.retries
                    or pause > _LONGEST_RETRY_AFTER
                    or error.code == "timeout"
                ):
                    raise
                lost |= not isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout)
                logger.info("%s Attempt %d follows in %.1f s.", error, attempt + 2, pause)
            yield Pause(pause * random.uniform(1, 1.25))  # so that callers do not return as one
        return response

    def get(self, path: str, /, **query: Any) -> Flow[Document]:
        return read((yield from self.send("GET", path, query=query)))

    def pages(self, path: str, key: str, limit: int | None, **query: Any) -> Flow[list[Document]]:
        items: list[Document] = []
        while limit is None or len(items) < limit:
            size = _PAGE if limit is None else min(_PAGE, limit - len(items))
            page = yield from self.get(path, limit=size, **query)
            items += page[key]
            if page["next"] is None:
                break
            query["cursor"] = page["next"]
        return items

    def _attempt(
        self,
        method: str,
        path: str,
        body: Body | None,
        query: Document | None,
        headers: Document | None,
        sink: Path | None,
    ) -> Flow[httpx.Response]:
        url = str(self.url).rstrip("/") + path
        connect = min(_CONNECT_SECONDS, self.timeout or _CONNECT_SECONDS)
        with ExitStack() as attempt:
            report = attempt.enter_context(reporting(self.progress, "rows"))
            arguments = attempt.enter_context(body.opened(report)) if body else {}
            request = self.http.build_request(
                method,
                url,
                params=as_fields(query or {}),
                headers=self.headers | arguments.pop("headers", {}) | as_fields(headers or {}),
                timeout=httpx.Timeout(self.timeout, connect=connect),
                **arguments,
            )
            try:
                return (yield Exchange(self.http, request, sink))
            except httpx.ReadTimeout as error:  # not retried: the service may still be at work
                detail = f"{self.address} did not answer within {self.timeout} s."
                raise Unavailable("timeout", detail) from error
            except httpx.RequestError as error:
                reason = str(error).rstrip(".") or type(error).__name__
                detail = f"There is no connection to {self.address}: {reason}."
                raise Unavailable("connection_failed", detail) from error

    @property
    def address(self) -> str:
        """The URL without any password."""
        return str(self.url.copy_with(userinfo=b""))


def service_url(url: str | None) -> httpx.URL:
    text = (os.environ.get("NEARMARGIN_URL") or DEFAULT_URL) if url is None else url
    with suppress(httpx.InvalidURL, UnicodeError):
        parsed = httpx.URL(text if "://" in text else f"http://{text}")
        in_range = parsed.port is None or 0 < parsed.port < 2**16
        plain = not (parsed.query or parsed.fragment)
        if parsed.scheme in ("http", "https") and parsed.host and in_range and plain:
            return parsed
    raise InvalidRequest("invalid_option", f"The service's URL must look like {DEFAULT_URL}.")


def authorization(api_key: str | None) -> dict[str, str]:
    key = (os.environ.get("NEARMARGIN_API_KEY", "") if api_key is None else api_key).strip()
    if not re.fullmatch(r"[!-~]*", key):  # httpx's own complaint would repeat the key
        raise InvalidRequest("invalid_option", "An API key must be ASCII, without spaces.")
    return {"Authorization": f"Bearer {key}"} if key else {}


def segment(name: str) -> str:
    """An id or an alias, in a path. Servers decode a quoted slash, and would take another route."""
    if name in ("", ".", "..") or "/" in name:
        raise InvalidRequest("invalid_option", f"{name!r} cannot be an id or an alias.")
    return quote(name, safe="", errors="replace")


def read(response: httpx.Response) -> Document:
    with suppress(ValueError):
        if isinstance(document := response.json(), dict):
            return document
    raise unexpected(response)
