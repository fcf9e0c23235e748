"""The dashboard's files, and what a browser may do with them."""

from pathlib import Path

from service.web.card import STYLE_SOURCE

# Not left to `mimetypes`, which reads the host's tables: a browser refuses a mistyped module.
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}

_FOLDER = Path(__file__).with_name("static")
ASSETS = {  # a request picks from these, and is never joined to a path
    path.relative_to(_FOLDER).as_posix(): path
    for path in _FOLDER.rglob("*")
    if path.suffix in MEDIA_TYPES
}

_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "connect")),
    f"style-src 'self' {STYLE_SOURCE}",  # a card that the page opens inherits this policy
    "img-src 'self' blob:",  # a plot needs the key, so the page fetches it
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # so that no text can ever be parsed as HTML
)
HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # modules of two releases must not meet
}
