"""What a person reads of a message: its newest words, without markup or the thread below them.

Stored models read their texts through this, so a change here needs a new `Feature` setting.
"""

import html
import re
from collections import defaultdict
from html.entities import html5
from itertools import groupby

from lxml import etree

_OLDER = "\x1e"  # stands before a blockquote, as "… wrote:" does in plain text
_CHUNK = 8192  # characters
_DEEPEST = 500  # libxml2 searches all open elements for each stray end tag

_BLOCKS = "html|body|div|p|br|hr|table|tr|td|th|ul|ol|li|dt|dd|h[1-6]|pre|blockquote|center|section"
_INLINE = "a|b|i|u|em|strong|span|font"
_UNSEEN = "head|title|style|script|template"
_TAG = rf"<({_BLOCKS}|{_INLINE}|{_UNSEEN}|meta|img)(\s*/?>|\s+[\w:-]+=)"
_OPENS_WITH_MARKUP = re.compile(rf"[\s\ufeff]*(<!doctype html|<!--|{_TAG})", re.IGNORECASE)
_HOLDS_MARKUP = re.compile(rf"</({_BLOCKS}|{_INLINE})>|<br ?/?>(?! tag| element)", re.IGNORECASE)
_SHOWS_TAGS_AS_CODE = re.compile(r"""`|(\w\(|= ?|return )["']?<\w""")
_HIDING_STYLE = re.compile(r"display: ?none|visibility: ?hidden", re.IGNORECASE)
_ENTITY = re.compile(r"&(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|\w{2,31};)")

_SHORT = r"(?:(?!\bOn ).){0,150}"
_WROTE = r"(?:wrote|a écrit ?|escribió|ha scritto|escreveu|(?:schrieb|schreef) .{1,100}):"
_OPENING = r"(?:On|Le|El|Il|Em|Am|Op) (?=.{0,30}\d)"
_HEADERS = r"(?:[\w-]{1,12} ?:.{0,500}\n){0,4}?"
_OWN_HEADERS = re.compile(
    r"\A(?:Date|To|Subject|Received|Return-Path|Delivered-To|Message-ID|MIME-Version):.*"
    r"(?:\n(?:[\w-]+:|[ \t]).*)*",
    re.IGNORECASE,
)
_SEPARATOR = re.compile(
    "|".join(
        [
            _OLDER,
            rf"^[> ]{{0,20}}{_OPENING}{_SHORT}(?:\n(?:(?!\bOn ).){{0,80}})?{_WROTE}$",
            r"^.{1,80} wrote:(?=\n>)",
            # Where line breaks were lost, only a time or an address tells it from prose.
            rf"\bOn (?=.{{0,30}}\d)(?={_SHORT}(?:@|\d:\d\d)){_SHORT}wrote:",
            r"-{3,20} ?(?i:original message|forwarded message|ursprüngliche nachricht) ?-{3,20}",
            r"^Begin forwarded message:",
            # Of a quoted message's headers, only the subject's words are left.
            rf"(?<=\n)(?:From|Von|De) ?:.{{1,200}}\n(?={_HEADERS}(?:To|An|À|Para) ?:)"
            rf"(?={_HEADERS}(?:Sent|Date|Gesendet|Datum|Envoyé|Enviado|Fecha) ?:)"
            rf"{_HEADERS}(?:Subject|Betreff|Objet|Asunto) ?:",
        ]
    ),
    re.MULTILINE,
)
_QUOTED_PROSE = re.compile(r"(> ?){1,2}[^\W\d]")
_CODE = re.compile(r"[={}$|]|\w\(| --?\w")
_SIGNATURE = re.compile(r"^(--|sent from my .*|.{0,20}(regards|thanks|best|cheers),)$", re.I | re.M)
_COURTESY = re.compile(
    "fyi|fwd?|re|hi|hello|all|team|please|pls|see|below|thanks|thank|you|any|updates?|news|on|this"
    "|forwarding|advise|handle|can|take|a|look|for|your|information"
)


def as_read(text: str) -> str:
    plain = _visible(text) if _is_html(text) else _ENTITY.sub(_character, text)
    return _newest(plain)


def _is_html(text: str) -> bool:
    if _OPENS_WITH_MARKUP.match(text):
        return True
    return bool(_HOLDS_MARKUP.search(text) and not _SHOWS_TAGS_AS_CODE.search(text))


def _character(entity: re.Match[str]) -> str:
    is_known = entity[1].startswith("#") or entity[1] in html5
    return html.unescape(entity[0]) if is_known else entity[0]


def _visible(markup: str) -> str:
    page = _Page()
    parser = etree.HTMLParser(target=page, huge_tree=True)
    for start in range(0, len(markup), _CHUNK):
        parser.feed(markup[start : start + _CHUNK])
        if len(page.open) > _DEEPEST:
            break
    return parser.close()


class _Page:
    """A target for lxml's parser, which writes a page as plain mail would have it."""

    def __init__(self) -> None:
        self.open = [(False, 0)]  # for each element: whether it is hidden, and how deeply quoted
        self._pieces: list[str] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        is_hidden, depth = self.open[-1]
        is_hidden |= bool(re.fullmatch(_UNSEEN, tag)) or "hidden" in attributes
        is_hidden |= bool(_HIDING_STYLE.search(attributes.get("style", "")))
        if tag == "blockquote":
            self.data(f"\n{_OLDER}")
            depth += 1
        self.open.append((is_hidden, depth))
        self._break_at(tag)

    def end(self, tag: str) -> None:
        self.open.pop()
        self._break_at(tag)

    def data(self, text: str) -> None:
        is_hidden, depth = self.open[-1]
        if not is_hidden:
            self._pieces.append(text.replace("\n", "\n" + ">" * min(depth, 10)))

    def close(self) -> str:
        return "".join(self._pieces)

    def _break_at(self, tag: str) -> None:
        if re.fullmatch(_BLOCKS, tag):
            self.data("\n")


def _newest(text: str) -> str:
    """The messages of a thread, from the newest to the first that says something of its own."""
    *newer, oldest = _messages(text) or [""]
    for count, message in enumerate(newer, 1):
        body = _SIGNATURE.split(message, maxsplit=1)[0]
        if not all(map(_COURTESY.fullmatch, re.findall(r"[^\W_]+", body.casefold()))):
            return "\n".join(newer[:count])
    return "\n".join([*newer, oldest])


def _messages(text: str) -> list[str]:
    """Newest first. A reply may stand above, below or between the lines that it quotes."""
    text = re.sub("\r\n?", "\n", text)
    # On one line, a message's own headers are not taken for those of one that it quotes.
    text = _OWN_HEADERS.sub(lambda headers: headers[0].replace("\n", " "), text)
    spaced = (re.sub(r"[^\S\x1e]+", " ", line).strip(" ") for line in text.split("\n"))
    parts = _SEPARATOR.split("\n".join(filter(None, spaced)))
    by_age, age = defaultdict(list), 0
    for at, part in enumerate(parts):
        lines = [line for line in map(str.strip, part.split("\n")) if line]
        if at and lines and not lines[0].startswith(">"):
            age += 1
        for is_marked, group in groupby(lines, lambda line: line.startswith(">")):
            run = list(group)
            is_quoted = is_marked and (at > 0 or _is_prose(run))
            for line in run:
                words = line.lstrip("> ") if is_quoted else line
                by_age[age + line.removesuffix(words).count(">")].append(words)
    return ["\n".join(by_age[age]) for age in sorted(by_age)]


def _is_prose(lines: list[str]) -> bool:
    """Rather than a shell's prompts, or bounds such as "> 5 mg"."""
    text = " ".join(lines)
    return bool(_QUOTED_PROSE.match(text) and len(text.split()) > 5 and not _CODE.search(text))
