"""Reading a column as class labels, each of which keeps its JSON type."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from engine._compute.arrays import Ints
from engine.tables.cells.forms import as_text, distinct, spell, trimmed, words
from engine.tables.cells.scalars import Label, distinct_cells, is_text, sort_key
from engine.tables.cells.table import Column, fold

# No leading zeros, since "01" is a code, and no more digits than JSON's readers keep.
_INTEGER = re.compile(r"[+-]?(0|[1-9][0-9]{0,14})")
_DECIMAL = re.compile(r"[+-]?(0|[1-9][0-9]{0,14})?[.,][0-9]+([eE][+-]?[0-9]{1,2})?")
_BOOLEANS = {"true": True, "false": False}
_DEGREES = {"low", "mild", "minor", "some", "partial", "moderate", "high", "severe", "major"}


def to_labels(
    column: Column, name: str, missing: list[str], *, as_written: bool = False
) -> tuple[list[Label], Ints]:
    """The sorted classes, and each row's place among them: -1 for a row with no label.

    A file's text is read as numbers or booleans where it all is, unless `as_written`.
    """
    cells, places = _cells(column, name)
    labels = [None if cell in missing else cell for cell in _one_spelling(cells, places)]
    if is_text(column) and not as_written:
        texts = list({cell for cell in labels if isinstance(cell, str)})
        typed: dict[Any, Label] = dict(zip(texts, _from_text(texts), strict=True))
        labels = [typed.get(cell) for cell in labels]
    ordered = sorted({sort_key(label) for label in labels if label is not None})
    codes = {key: code for code, key in enumerate(ordered)}
    recoded = np.array([codes.get(sort_key(label), -1) for label in labels], np.int64)
    return [label for _, label in ordered], recoded[places]


def words_that_are_classes(column: Column, name: str, missing: list[str]) -> list[str]:
    """Of the words that usually mean missing, those that label a large share of the rows, or that
    fit the other labels, as None does Minor and Major, and NA does EU and AS."""
    if isinstance(column, np.ndarray):
        return []
    cells, places = _cells(column, name)
    counts = dict(zip(cells, np.bincount(places % len(cells), minlength=len(cells)), strict=True))
    others = [spell(cell) or "" for cell in cells if cell is not None and cell not in missing]
    worded = all(isinstance(label, str) for label in _from_text(others))
    if not others or (len(others) > 20 and not worded):
        return []
    fitting = {
        "None": all(each.istitle() for each in others) or bool(_DEGREES & {*map(fold, others)}),
        "NA": all(re.fullmatch("[A-Z]{2,4}", each) for each in others),
    }
    return [
        word
        for word in missing
        if word in counts
        and (counts[word] >= max(3, len(places) / 5) or (worded and fitting.get(word)))
    ]


def sort_order(classes: Sequence[Label]) -> list[int]:
    return sorted(range(len(classes)), key=lambda code: sort_key(classes[code]))


def find_labels(labels: Sequence[Label], classes: Sequence[Label]) -> list[int | None]:
    """Each label's place among the classes, even if a file or a JSON key has changed its type."""
    codes = {sort_key(known): code for code, known in enumerate(classes)}
    spellings = {_plain(each): code for code, each in enumerate(classes) if isinstance(each, str)}

    def find(label: Label) -> int | None:
        readings = [label, *(_from_text([label]) if isinstance(label, str) else [spell(label)])]
        alike = spellings.get(_plain(label)) if isinstance(label, str) else None
        return next((codes[sort_key(each)] for each in readings if sort_key(each) in codes), alike)

    return list(map(find, labels))


def respelled(labels: Sequence[Label], known: Sequence[Label]) -> list[Label]:
    """A label that differs from a known class, or from an earlier label, only as people's typing
    does takes that one's spelling. Where two known classes differ only so, spelling counts."""
    usual = {loose_spelling(each): each for each in known if isinstance(each, str)}
    if len(usual) < sum(isinstance(each, str) for each in known):
        return list(labels)
    return [
        usual.setdefault(loose_spelling(label), label) if isinstance(label, str) else label
        for label in labels
    ]


def loose_spelling(label: str) -> str:
    """Without its case, its spaces or a final stop."""
    return fold(label).replace(" ", "").removesuffix(".")


def recoding(labels: Sequence[Label], classes: Sequence[Label]) -> Ints:
    """The same as an array, with -1 for a label that is no class."""
    return np.array([-1 if at is None else at for at in find_labels(labels, classes)], np.int64)


def merge_labels(labels: Sequence[Label], known: Sequence[Label]) -> tuple[list[Label], list[int]]:
    """The `known` classes followed by the new ones, and the place of each label among them."""
    classes, new = list(known), dict[tuple[int, Any], int]()
    codes = find_labels(labels, known)
    for label, code in zip(labels, codes, strict=True):
        if code is None and new.setdefault(sort_key(label), len(classes)) == len(classes):
            classes.append(label)
    pairs = zip(labels, codes, strict=True)
    return classes, [new[sort_key(label)] if code is None else code for label, code in pairs]


def _cells(column: Column, name: str) -> tuple[list[Label | None], Ints]:
    if not is_text(column):
        return distinct_cells(column, name)
    cells, places = distinct(words(as_text(column), []))
    return [*cells, None], places


def _plain(label: str) -> str:
    """Without padding, and with one form for each letter. Case and inner spaces still count."""
    return trimmed(unicodedata.normalize("NFKC", label))


def _one_spelling(cells: list[Label | None], places: Ints) -> list[Label | None]:
    """Labels that look the same all take their commonest spelling."""
    counts = np.bincount(places[places >= 0], minlength=len(cells)).tolist()
    texts = Counter(
        {cell: n for cell, n in zip(cells, counts, strict=True) if isinstance(cell, str)}
    )
    usual: dict[str, str | None] = {"": None}
    for text in sorted(texts, key=lambda text: (-texts[text], text != _plain(text))):
        usual.setdefault(_plain(text), text)
    return [usual[_plain(cell)] if isinstance(cell, str) else cell for cell in cells]


def _from_text(cells: list[str]) -> Sequence[Label]:
    if all(cell.lower() in _BOOLEANS for cell in cells):
        return [_BOOLEANS[cell.lower()] for cell in cells]
    if all(_INTEGER.fullmatch(cell) for cell in cells):
        return list(map(int, cells))
    if all(_INTEGER.fullmatch(cell) or _DECIMAL.fullmatch(cell) for cell in cells):
        numbers = [float(cell.replace(",", ".")) for cell in cells]
        fractions = [number for number in numbers if not number.is_integer()]
        if len(set(fractions)) == len(fractions):  # "1.1" and "1.10" are two codes, not one number
            return numbers
    return cells
