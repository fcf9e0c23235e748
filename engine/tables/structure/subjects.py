"""Finding the column that names a subject with several rows, where new rows will be of new ones.

A patient is such a subject. A product is not, since it will be sold again.
"""

import re
from typing import NamedTuple

import numpy as np

from engine._compute.arrays import Ints, shuffled
from engine.tables.cells.conventions import Conventions
from engine.tables.cells.ids import Ids
from engine.tables.cells.scalars import is_text
from engine.tables.dataset import Dataset
from engine.tables.options import TableOptions
from engine.tables.structure.dependence import Partners, flatters
from engine.tables.structure.time import plain_name

_ID = r"(id|no|nr|num|number|code|key|ref|name|uuid)"
_SUBJECT = re.compile(
    r"(patient|subject|subj|participant|person|individual|respondent|customer|cust|client|user|"
    r"member|account|student|pupil|employee|household|speaker|child|donor|volunteer|animal|case)"
    rf" ?{_ID}?|id|pid|uid|mrn"
)
_RECURRING = re.compile(
    r"\b(product|item|sku|article|clothing|brand|model|store|shop|branch|city|town|county|state|"
    r"country|region|district|zip|postcode|postal|category|class|type|department|carrier|origin|"
    r"neighbou?rhood|suburb|borough|province|location|dest|destination|route|year|quarter|month|"
    r"week|day|date|period|hour|age)"
)
_MIN_NAMED_SUBJECTS, _MIN_SUBJECTS = 8, 20
_MIN_REPEATED_SHARE = 0.2  # of the rows. Fewer are copies, rather than visits
_MAX_SUBJECT_SHARE = 0.25  # of the rows, for any one subject
_MIN_NEWCOMER_SHARE = 0.2  # of the latest rows, below which the same ones come back


class Subject(NamedTuple):
    position: int
    is_certain: bool  # or else it may recur after all, and so stays a feature


def find_subject(conventions: Conventions, data: Dataset, options: TableOptions) -> Subject | None:
    """A name settles it, unless the table's own later rows are of the same ones. A column that
    only looks like one counts if a random split would flatter."""
    table, found = conventions.table, []
    meant = {table.position(name, "numeric") for name in [*options.numeric, *options.categorical]}
    if options.id_column is not None:  # where its values repeat, they mark copies
        meant.add(table.position(options.id_column, "id_column"))
    for position in sorted({*_candidates(conventions, data)} - meant):
        name = plain_name(table.name(position))
        is_named = bool(_SUBJECT.fullmatch(name))
        if not is_named and _RECURRING.search(name):
            continue
        codes = _codes(conventions, position, data)
        if not _repeats(codes, _MIN_NAMED_SUBJECTS if is_named else _MIN_SUBJECTS):
            continue
        newcomers = _newcomer_share(codes, data)
        if newcomers is not None and newcomers < _MIN_NEWCOMER_SHARE:
            continue
        if is_named:
            found.append((True, codes.max(), position))
        elif _is_laid_out_as_one(codes, name, position) and _is_learned(data, codes, position):
            found.append((newcomers is not None and newcomers > 0.5, codes.max(), position))
    if not found:
        return None
    is_certain, _, position = max(found)
    return Subject(position, is_certain)


def subject_names(conventions: Conventions, position: int) -> Ids:
    """A word for a missing value names nobody, or all the rows with NA would be one subject."""
    cells = conventions.table.columns[position]
    named = conventions.text(position) if is_text(cells) else cells
    return Ids.of(named, "groups", conventions.table.format)


def _candidates(conventions: Conventions, data: Dataset) -> list[int]:
    """The position of each column of codes or of whole numbers."""
    schema, table, found = data.schema, conventions.table, []
    for feature, column in zip(schema.features, data.values.dense[:1000].T, strict=True):
        is_number = feature.type == "number" and not feature.unit and not np.any(column % 1 > 0)
        # Looking at every column of a wide matrix would take longer than reading it.
        may_be_id = feature.position < 2 or re.search(_ID, feature.name.lower())
        is_named = _SUBJECT.fullmatch(plain_name(feature.name))
        if feature.type == "category" or (is_number and schema.named and (may_be_id or is_named)):
            found.append(feature.position)
    if schema.id_column:
        found.append(table.position(schema.id_column, "id_column"))
    carried = [name for name in schema.carried if _SUBJECT.fullmatch(plain_name(name))]
    return found + [table.position(name, "carry") for name in carried]


def _codes(conventions: Conventions, position: int, data: Dataset) -> Ints:
    """From 0. Numbers keep their order, and each blank is a subject of its own."""
    places = {feature.position: at for at, feature in enumerate(data.schema.features)}
    if position in places:
        cells = data.values.dense[:, places[position]]
    else:
        cells = conventions.categories(position).indices.to_numpy(False)[data.numbers] + 0.0
    return np.unique(cells, return_inverse=True, equal_nan=False)[1]


def _repeats(codes: Ints, least: int) -> bool:
    sizes = np.bincount(codes)
    is_repeated = len(sizes) <= (1 - _MIN_REPEATED_SHARE) * len(codes)
    return len(sizes) >= least and is_repeated and sizes.max() <= _MAX_SUBJECT_SHARE * len(codes)


def _newcomer_share(codes: Ints, data: Dataset) -> float | None:
    """Of the latest fifth of the rows, where the table has a time column."""
    if data.schema.time_column is None:
        return None
    earlier, latest = np.split(codes[np.argsort(data.times, kind="stable")], [len(codes) * 4 // 5])
    return float(np.isin(latest, earlier, invert=True).mean())


def _is_laid_out_as_one(codes: Ints, name: str, position: int) -> bool:
    """Subjects have about as many rows each, where a category has a few common values and many
    rare ones. Their column comes first, is named as an id, or keeps each one's rows together."""
    sizes = np.bincount(codes)
    is_together = np.count_nonzero(np.diff(codes)) < 1.1 * len(sizes)
    is_placed = position == 0 or is_together or re.search(rf"\b{_ID}$", name)
    # A few values with many rows each are more often a category, so they must be more even.
    most_spread = 1 if len(sizes) >= sizes.mean() else 0.5
    return bool(is_placed and sizes.mean() >= 2 and sizes.std() <= most_spread * sizes.mean())


def _is_learned(data: Dataset, codes: Ints, position: int) -> bool:
    """Whether a random split would let a model learn each value's labels by heart. The distant
    partner has the next value, so that a quantity's smooth effect does not count."""
    order = shuffled(len(codes))
    order = order[np.argsort(codes[order], kind="stable")]
    ordered = codes[order]
    places = np.flatnonzero(ordered[1:] == ordered[:-1])
    places = places[ordered[places] < ordered[-1]]
    of_next = np.searchsorted(ordered, ordered[places] + 1)
    of_next += places % np.bincount(codes)[ordered[places] + 1]
    partners = Partners(order[places], close=order[places + 1], distant=order[of_next])
    return flatters(data, partners, position)
