"""Files that hold no table, which are refused for what they are."""

import re

from engine.errors import Unreadable

SIGNATURES: dict[bytes | tuple[bytes, ...], str] = {
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    (b"GIF87a", b"GIF89a"): "a GIF image",
    (b"II*\0", b"MM\0*"): "a TIFF image",
    b"%PDF-": "a PDF document",
    b"{\\rtf": "a text document",
    b"SQLite f": "a database",
    (b"<!DOCTYP", b"<!doctyp", b"<html", b"<?xml"): "a web page or an XML document",
}
_WORD = re.compile(r"[(\"“]?[^\W\d_]+(['’-][^\W\d_]+)*[.,;:!?)\"”]*")


def not_a_table(what: str, advice: str = "") -> Unreadable:
    return Unreadable(
        f"This is not a table: it is {what}. Send the rows as CSV, xlsx, Parquet or JSON.{advice}"
    )


def is_prose(head: str) -> bool:
    """Sentences, with no delimiter but the commas and spaces that any sentence has."""
    lines = [line for line in map(str.strip, head.splitlines()[:100]) if line]
    text = "\n".join(lines)
    words = text.split()
    if len(words) < 4 * len(lines) or re.search(r"[\t|]|[,;][^\s0-9]|[^0-9][,;][0-9]", text):
        return False
    if sum(_WORD.fullmatch(word) is not None for word in words) < 0.8 * len(words):
        return False
    # Sentences that each have a label after a comma are a table.
    with_comma = sum(", " in line for line in lines)
    has_header = len(lines[0].split()) <= 2 * (lines[0].count(", ") + 1)
    labelled = with_comma >= 0.9 * len(lines) and has_header
    return not labelled and len(re.findall(r"\w[.!?](?:\s|$)", text)) > 1
