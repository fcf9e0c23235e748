"""What each column of a training table is: the label, a feature, or something to leave out."""

import re
from typing import Literal

import numpy as np
import pyarrow as pa

from engine.tables.cells.conventions import Conventions
from engine.tables.cells.forms import as_strings, as_typed
from engine.tables.cells.table import Table, fold
from engine.tables.columns.feature import Feature
from engine.tables.columns.types import COLUMN_TYPES, date, text

LABEL_NAMES = ("label", "class", "target", "y")
IgnoreReason = Literal["index", "id", "names", "empty"]
REASONS = {
    "index": "It numbers the rows.",
    "frame index": "It is a data frame's index.",
    "id": "It looks like an id.",
    "names": "It looks like names or addresses.",
    "empty": "It is empty.",
}
# The options under which a column that was left out for each reason can be used after all.
USES = {
    "index": ["numeric"],
    "frame index": ["numeric", "categorical"],
    "id": ["numeric", "categorical", "text"],
    "names": ["text"],
    "empty": [],
}

_INDEX_NAME = re.compile(r"|Unnamed: \d+|__index_level_\d+__|\.\.\.1|row\.?names?")
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|key|no\.?|nr\.?)|id[\W_].*|index|idx|row|#|.*\bcode number)"
    r"|.*[a-z](Id|ID|No)"
)
_VARIABLE_NAME = re.compile(r"[a-zA-Z]\d*")
_TEXT_WORDS = re.compile(
    "desc(ription)?|title|product|item|merchant|payee|memo|narrative|details?|subject|message|line"
)
_PERSONAL_WORDS = re.compile(
    "(full|sur|user)name|(author|customer|client|contact|person|patient|employee|owner|user)s?"
    "|login|e?mail|address|street"
)
_EMAIL = re.compile(r"\w@[\w-]+\.\w")
_STREET = re.compile(
    r"\b(st(reet)?|r(oa)?d|ave(nue)?|lane|ln|dr(ive)?|blvd|way|court|rue|calle)\b|stra(ss|ß)e|str\.",
    re.IGNORECASE,
)
_HONORIFIC = re.compile(r"\b(mrs?|ms|miss|dr|prof)\b|\b[a-z]\.|,", re.IGNORECASE)
_LONGEST_LINE = 200  # characters of a cell that decide its role
_FEW_ROWS = 20  # below this, values that all differ prove nothing


def default_label(table: Table, candidates: list[int]) -> int:
    places = {fold(table.name(at)): at for at in reversed(candidates)}
    # pandas writes its index after the columns.
    own = (at for at in candidates if table.name(at) not in table.index)
    last = max((at for at in own if not table.name(at).startswith("__index_level_")), default=0)
    # A name that the header has twice is for tags, as in an issue tracker's export.
    named = (name for name in LABEL_NAMES if name in places and f"{name} (2)" not in places)
    return next((places[name] for name in named), last)


def words_of(name: str) -> list[str]:
    """Of a column's name, in snake case or in camel case."""
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def infer(conventions: Conventions, position: int) -> str:
    """A key of `COLUMN_TYPES`, or of `REASONS`."""
    table = conventions.table
    kind = kind_of(conventions, position)
    if kind == "category" and _holds_lines(conventions, position):
        return "text"
    if table.features_only:
        return "number" if kind == "empty" else kind
    name = None if table.names is None else table.names[position]
    if name is not None and _INDEX_NAME.fullmatch(name) and (name or position == 0):
        return "index"
    if name in table.index:
        return "frame index"
    if name is not None and name.casefold() == "id":
        return _kind_of_id(conventions, position, kind)
    if kind == "category":
        return _reason_to_ignore_text(conventions, position, name) or kind
    if kind == "number" and (position == 0 or (name and _ID_NAME.fullmatch(name))):
        feature = feature_of(conventions, position, kind)
        if not (feature.unit or feature.placeholders):
            values = np.asarray(COLUMN_TYPES[kind].read(conventions, position, feature))
            return _reason_to_ignore_numbers(values, name, position) or kind
    return kind


def has_id_name(table: Table, position: int) -> bool:
    return table.names is not None and _ID_NAME.fullmatch(table.names[position]) is not None


def numbers_rows(conventions: Conventions, position: int) -> bool:
    """Whether it is a data frame's index, or a first column that counts the rows."""
    table = conventions.table
    name = None if table.names is None else table.names[position]
    if name in table.index or (name and _INDEX_NAME.fullmatch(name)):
        return True
    if position or table.features_only or table.rows < 3:
        return False
    cells = as_strings(table.columns[position], [])
    start = int(cells[0].as_py() == "1")
    return cells.equals(pa.array(np.arange(start, start + table.rows)).cast(cells.type))


def feature_of(conventions: Conventions, position: int, kind: str) -> Feature:
    feature = Feature(name=conventions.table.name(position), position=position, type=kind)
    return COLUMN_TYPES[kind].fit(conventions, feature)


def _kind_of_id(conventions: Conventions, position: int, kind: str) -> str:
    """A column named `id` whose few values recur names a kind of thing, rather than a row."""
    encoded = conventions.categories(position)
    present, distinct = len(encoded) - encoded.null_count, len(encoded.dictionary)
    most = _FEW_ROWS if kind == "category" else _FEW_ROWS / 2
    return "category" if 1 < distinct <= min(most, present / 5) else "id"


def kind_of(conventions: Conventions, position: int) -> str:
    if date.numbering_of(conventions, position):
        return "date"
    column = conventions.table.columns[position]
    if typed := as_typed(column):
        return "empty" if np.isnan(typed.values).all() else typed.kind.replace("duration", "number")
    sample = conventions.sample(position)
    if not len(sample):
        return "category" if len(conventions.categories(position).dictionary) else "empty"
    if isinstance(column, pa.ChunkedArray) and pa.types.is_dictionary(column.type):
        return "category"
    return next(name for name, kind in COLUMN_TYPES.items() if kind.recognises(sample, conventions))


def _holds_lines(conventions: Conventions, position: int) -> bool:
    """Whether cells that are no prose differ but share words, as a bank statement's lines do."""
    sample, name = conventions.sample(position), conventions.table.name(position)
    cells = [cell[:_LONGEST_LINE] for cell in sample.unique().to_pylist()]
    if len(cells) < _FEW_ROWS or len(cells) <= len(sample) / 2:
        return False
    if _ID_NAME.fullmatch(name) or fold(name) in LABEL_NAMES or not text.share_words(cells):
        return False
    return not _are_personal(cells, words_of(name))


def _are_personal(cells: list[str], heading: list[str]) -> bool:
    """People's names and addresses share words too, which say little about a row."""

    def mostly(pattern: re.Pattern[str] | str) -> bool:
        return sum(bool(re.search(pattern, cell)) for cell in cells) > len(cells) / 2

    words = np.mean([len(cell.split()) for cell in cells])
    if words < 4 and mostly(_EMAIL):
        return True
    if any(map(_TEXT_WORDS.fullmatch, heading)):
        return False
    if any(map(_PERSONAL_WORDS.fullmatch, heading)):
        return True
    if mostly(r"\d"):
        return mostly(_STREET)
    return bool(words < 4 or "name" in heading or mostly(_HONORIFIC))


def _reason_to_ignore_text(
    conventions: Conventions, position: int, name: str | None
) -> IgnoreReason | None:
    encoded = conventions.categories(position)
    present, distinct = len(encoded) - encoded.null_count, len(encoded.dictionary)
    words = np.mean([len(cell.split()) for cell in encoded.dictionary[:200].to_pylist()])
    if distinct > present / 2 and (words >= 3 if distinct >= _FEW_ROWS / 2 else words >= 6):
        return "names"
    known = present >= _FEW_ROWS or (name is not None and _ID_NAME.fullmatch(name))
    return "id" if known and distinct >= 0.9 * present else None


def _reason_to_ignore_numbers(
    values: np.ndarray, name: str | None, position: int
) -> IgnoreReason | None:
    rows = np.flatnonzero(~np.isnan(values))
    values = values[rows]
    if not len(rows) or not np.all(np.isfinite(values) & (values == values.round())):
        return None
    distinct = len(np.unique(values)) >= 0.9 * len(values)
    if name is not None and _ID_NAME.fullmatch(name):
        sure = len(values) >= _FEW_ROWS or "id" in name.casefold() or np.all(np.diff(values) == 1)
        return "id" if distinct and sure else None
    if len(values) < _FEW_ROWS or (name is not None and _VARIABLE_NAME.fullmatch(name)):
        return None
    if values[0] - rows[0] in (0, 1) and np.all(np.diff(values) == np.diff(rows)):
        return "index"
    return "id" if name is None and distinct and values.min() >= 10_000 else None
