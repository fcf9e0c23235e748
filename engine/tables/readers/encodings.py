"""From bytes to text. No byte is ever dropped or replaced."""

import re

import chardet

from engine.errors import Unreadable
from engine.notices import Remedy

_WESTERN = ["utf-8-sig", "utf-16", "utf-32", "cp1252"]  # the first three by their byte-order marks
_OTHERS = ["cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"]
_OTHERS += ["cp932", "cp949", "big5hkscs", "gb18030"]
_WORD = re.compile(rb"[@-\xff]+")  # the second byte of an Asian character may be ASCII
# What Western words seldom have, written as Windows-1252 shows it.
_FOREIGN = re.compile(
    r"""([\x80-\xff])(?!\1)[\x80-\xff]{3}  # another script, but not one sign repeated
    | [\x81\x8d\x8f\x90\x9d]  # bytes with no character
    | [ƒ†‡ˆ‰˜Ÿ¤¥¦¨¬¯³¶¸¹¼½¾]. | .[¿ºª][a-z] | [a-z]{3}[¹³]  # a sign for a letter: P³ock, Iaºi
    | [ðýþÐÝÞ]  # Turkish, as in Gýda, or else Icelandic
    | [ìù][a-zà-ÿ] | [èÈæ][aiouáí] | ø[áéí] | õ(?!e) | û[gksz]  # a misplaced accent: Dìèín, Gyõr
    """.encode("cp1252"),
    re.VERBOSE,
)


def encoding_of(data: bytes) -> str:
    """chardet takes `España` for Polish if it may, so it is offered other code pages only for a
    file whose words are unlike Western ones. It takes a header that starts with `BMI` for an
    image, with no answer."""
    if _is_mostly_utf8(data):
        return "utf-8"
    head = data[: chardet.DEFAULT_MAX_BYTES]
    words = [word for word in dict.fromkeys(_WORD.findall(head)) if not word.isascii()]
    foreign = sum(_FOREIGN.search(word) is not None for word in words)
    sample, candidates = head, _WESTERN
    if foreign > max(1, len(words) / 20) and b"\0" not in head:  # UTF-16 and UTF-32 have NULs
        sample, candidates = b"\n".join(words), _WESTERN + _OTHERS  # digits would drown the words
    found = chardet.detect(sample, include_encodings=candidates, compat_names=False)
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
