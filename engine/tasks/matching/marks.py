"""What the caller knows: marked pairs and known entities, which may not contradict each other."""

import reprlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine._compute.arrays import Bools, Ints
from engine.errors import InvalidData, InvalidOption
from engine.linkage import Marks
from engine.notices import Notice, Remedy
from engine.tables import Dataset, Label, MarkedPair, listed, spelling
from engine.tasks.matching.records import sources_of
from engine.tasks.matching.target import entities_of

_MANY_MARKS, _MOST_CLASHING = 1000, 0.02
_NO_SOURCES = Remedy("If a source may hold duplicates, when you train", "source_column", "none")
_CLASHES = {
    "different": "they are marked as different",
    "entities": "the entity column gives them different entities",
    "source": "they are of one source, and an entity has at most one record of each",
}


def marks_of(data: Dataset) -> Marks:
    target, known = entities_of(data), np.full(len(data), -1)
    if (names := data.cells.get(data.schema.entity_column or "")) is not None:
        known = np.where(names.named, names.codes(), -1)[data.numbers]
    return Marks(target.ends, target.same, known)


def marked(data: Dataset, pairs: Sequence[MarkedPair]) -> Dataset:
    """With these marks last. Each replaces any earlier answer about the very same two rows."""
    if not pairs:
        return data
    names = _names_in(pairs)
    places = places_named(data, names)
    if len(unknown := np.flatnonzero(places < 0)):
        name, what = reprlib.repr(names[unknown[0]]), "number" if data.ids is None else "id"
        raise InvalidOption(
            f"Pair {unknown[0] // 2} names {name}, but no row has that {what}.", option="pairs"
        )
    ends, same = np.sort(places.reshape(-1, 2), axis=1), np.array([pair.same for pair in pairs])
    is_loop = ends[:, 0] == ends[:, 1]
    if len(absurd := np.flatnonzero(is_loop & ~same)):
        name = reprlib.repr(pairs[absurd[0]].a)
        raise InvalidData(
            f"Pair {absurd[0]} marks {name} as different from itself.", option="pairs"
        )
    new = np.unique(np.column_stack([ends, same])[~is_loop], axis=0)
    target = entities_of(data)
    stands = ~_among(target.ends, new[:, :2], len(data))
    ends = np.vstack([target.ends[stands], new[:, :2]])
    same = np.concatenate([target.same[stands], new[:, 2] > 0])
    return replace(data, target=target.with_marks(ends, same))


def with_first_marks(data: Dataset, pairs: Sequence[MarkedPair]) -> Dataset:
    """For training. Any large file of marks has a few slips, which get a warning and not a 422."""
    data = marked(data, pairs)
    if (refusal := contradiction(data)) is None:
        return data
    clashing = _clashing(data)
    is_slip = len(clashing) >= _MANY_MARKS and 0 < clashing.mean() < _MOST_CLASHING
    if not is_slip:
        raise refusal
    if refusal_of_entities := contradiction(data, since=len(clashing)):
        raise refusal_of_entities
    finding = (
        f"{clashing.sum():,} of the {len(clashing):,} marks contradict others, and do not hold. Of "
        f'two that clash, "different" is kept. The first: {refusal.finding}'
    )
    warning = Notice.of("contradictory_marks", finding, **refusal.values)
    return replace(data, warnings=[*data.warnings, warning])


def with_later_marks(before: Dataset, data: Dataset, pairs: Sequence[MarkedPair]) -> Dataset:
    """For edited rows. Only marks that clashed `before` the edit may go on doing so."""
    data = marked(data, pairs)
    since = 0
    if _clashing(before).any():
        ends = np.sort(places_named(data, _names_in(pairs)).reshape(-1, 2), axis=1)
        since = int(np.sum(~_among(entities_of(data).ends, ends, len(data))))
    if refusal := contradiction(data, since):
        raise refusal
    return data


def contradiction(data: Dataset, since: int = 0) -> InvalidData | None:
    """The refusal of the first one. The marks before `since` may clash among themselves."""
    marks = marks_of(data)
    if not (len(marks.same) or data.schema.entity_column):
        return None
    if (clash := marks.contradiction(sources_of(data.schema, data.values), since)) is None:
        return None
    pairs = [
        {"a": name_of(data, a), "b": name_of(data, b), "same": bool(marks.same[at])}
        for at, (a, b) in zip(clash.pairs, marks.ends[clash.pairs], strict=True)
    ]
    chain = [
        f"{reprlib.repr(each['a'])} = {reprlib.repr(each['b'])}" for each in pairs if each["same"]
    ]
    cause = f"the marks {listed(chain, 20)}" if chain else "the entity column"
    is_parted = any(not each["same"] for each in pairs)
    first, second = (reprlib.repr(name_of(data, row)) for row in clash.rows)
    return InvalidData(
        f"The marks contradict each other: {first} and {second} would be one entity by {cause}, "
        f"but {_CLASHES['different' if is_parted else clash.reason]}. To change an earlier answer, "
        "mark that pair again.",
        values={"pairs": pairs},
        remedies=[_NO_SOURCES] if clash.reason == "source" else [],
        option="pairs" if pairs else "entity_column",
    )


def _clashing(data: Dataset) -> Bools:
    return marks_of(data).clashing(sources_of(data.schema, data.values))


def _names_in(pairs: Sequence[MarkedPair]) -> list[Label]:
    return [name for pair in pairs for name in (pair.a, pair.b)]


def _among(ends: Ints, others: Ints, rows: int) -> Bools:
    return np.isin(ends @ [rows, 1], others @ [rows, 1])


def name_of(data: Dataset, place: int) -> Label:
    """A row's id, or else its number."""
    number = int(data.numbers[place])
    name = data.id_of(number)
    return number if name is None else name


def places_named(data: Dataset, names: Sequence[Label]) -> Ints:
    """Of the row with each id, or else of the row with no id that has that number, or else -1."""
    spellings = list(map(spelling, names))
    found, has_id = dict[str, int](), np.zeros(len(data), bool)
    if data.ids is not None:
        first = data.ids.matching(names)[data.numbers]
        found = {spellings[first[place]]: place for place in np.flatnonzero(first >= 0).tolist()}
        has_id = data.ids.named[data.numbers]
    for name in {*spellings} - found.keys():
        if name.isascii() and name.isdigit() and len(name) < 19:
            place = min(int(np.searchsorted(data.numbers, int(name))), len(data) - 1)
            if data.numbers[place] == int(name) and not has_id[place]:
                found[name] = place
    return np.array([found.get(name, -1) for name in spellings], np.int64)
