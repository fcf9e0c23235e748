"""Keeping web pages away from a service that has no keys.

Listening on loopback does not stop them: a browser on this machine sends whatever a page tells it
to (cross-site request forgery), and a site can point its own name at 127.0.0.1 (DNS rebinding).
"""

import re
from functools import lru_cache

from fastapi import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from service.api.responses.problems import problem, refusal
from service.settings import is_loopback

_ADVICE = (
    "A service with no keys answers only this machine's programs and its own pages. Use "
    "localhost, or set NEARMARGIN_API_KEYS, or behind a gateway NEARMARGIN_ALLOW_OPEN_ACCESS=true."
)


class LocalOnly:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (cause := _foreignness(scope)):
            response = refusal(problem("forbidden", f"{cause} {_ADVICE}"), Request(scope))
            return await response(scope, receive, send)
        return await self._app(scope, receive, send)


def _foreignness(scope: Scope) -> str | None:
    """What shows that a request is foreign, if anything does."""
    headers = dict(scope["headers"])
    host = headers.get(b"host", b"localhost").lower()  # a browser always sends one
    if not _names_loopback(host):
        return "The request's `Host` is not a loopback address."
    if b"origin" in headers and headers[b"origin"].lower() != b"http://" + host:
        return "The request's `Origin` is another site, or another port."
    # An image, a script or a frame is fetched with no `Origin`. A link shows its page nothing.
    if headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site"):
        is_link = scope["method"] == "GET" and headers.get(b"sec-fetch-dest") == b"document"
        return None if is_link else "The request's `Sec-Fetch-Site` says that another site sent it."
    return None


@lru_cache(maxsize=16)
def _names_loopback(host: bytes) -> bool:
    """With any port, since a tunnel may forward another to ours."""
    name = re.sub(r":[0-9]+$", "", host.decode("latin-1"))
    return is_loopback(name.removeprefix("[").removesuffix("]"))
