"""From bytes to text. No byte is ever dropped or replaced."""

import re

import chardet

from engine.errors import Unreadable
from engine.notices import Remedy

_WESTERN = ["utf-8-sig", "utf-16", "utf-32", "cp1252"]  # the first three by their byte-order marks
_OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "gb18030"]
# Western words seldom have four accents in a row, and a row of one sign, as in ••••, is no word.
_FOREIGN_WORD = re.compile(rb"(([\x80-\xff])(?!\2)[\x80-\xff]{3,})")


def encoding_of(data: bytes) -> str:
    """chardet takes `café` for Cyrillic if it may, so it is offered other scripts only for a file
    that has words in one. It takes a header that starts with `BMI` for an image, with no answer."""
    if _is_mostly_utf8(data):
        return "utf-8"
    words = set(_FOREIGN_WORD.findall(data, endpos=chardet.DEFAULT_MAX_BYTES))
    candidates = _WESTERN + _OTHER_SCRIPTS if len(words) > 1 else _WESTERN
    found = chardet.detect(data, include_encodings=candidates, compat_names=False)
    return found["encoding"] or "cp1252"


def decode(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding, "ignore")
        line = 1 + len(re.findall(r"\r\n?|\n", before))
        raise Unreadable(
            f"Line {line} is not valid {encoding}, at the byte 0x{error.object[error.start]:02X}.",
            remedies=[Remedy("If the file is in another encoding", "encoding")],
        ) from None


def _is_mostly_utf8(data: bytes) -> bool:
    """UTF-8 with a bad byte must be refused, since Windows-1252 would garble its accents."""
    if data.isascii():
        return True
    text = data.decode(errors="ignore")
    bad_bytes = len(data) - len(text.encode())
    return not bad_bytes or bad_bytes <= len(text) - len(text.encode("ascii", "ignore"))
