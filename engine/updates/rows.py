"""Adding, removing and relabelling rows. Rows keep their numbers, and no number is used twice."""

import reprlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine._compute.arrays import Ints, codes_by_first_appearance
from engine.errors import InvalidOption
from engine.spaces.encoders import Encoder
from engine.spaces.encoders.category import CategoryEncoder
from engine.tables import Classes
from engine.tables.dataset import Dataset
from engine.tables.ids import Ids, spelling
from engine.tables.labels import Label, merge_labels, sort_order, to_labels


def rows_numbered(data: Dataset, numbers: Sequence[int], option: str) -> Ints:
    wanted = np.array(numbers, np.int64)
    rows = np.searchsorted(data.numbers, wanted).clip(max=len(data) - 1)
    if len(unknown := wanted[data.numbers[rows] != wanted]):
        raise InvalidOption(f"`{option}` names row {unknown[0]}, which the model does not have.")
    return rows


def rows_named(data: Dataset, ids: Sequence[Label], option: str) -> tuple[Ints, Ints]:
    """The rows that have one of these ids, and that id's first place among them."""
    places = (data.ids or Ids.blank(data.rows_sent)).matching(ids)[data.numbers]
    found = {spelling(ids[place]) for place in np.unique(places[places >= 0])}
    if unknown := [name for name in ids if spelling(name) not in found]:
        raise InvalidOption(
            f"`{option}` names the id {reprlib.repr(unknown[0])}, which no row of the model has."
        )
    return np.flatnonzero(places >= 0), places[places >= 0]


def extended(data: Dataset, added: Dataset) -> Dataset:
    """`added` was read with the schema and the classes of `data`, and may have grown both."""

    def joined(first: Ids | None, then: Ids | None) -> Ids | None:
        if first is None and then is None:
            return None
        first = first or Ids.blank(data.rows_sent)
        return first.followed_by(then or Ids.blank(added.rows_sent))

    numbers = np.concatenate([data.numbers, added.numbers + data.rows_sent])
    names = joined(data.group_names, added.group_names)
    return replace(
        added,
        values=np.concatenate([data.values, added.values]),
        target=data.target.joined(added.target),
        groups=numbers if names is None else codes_by_first_appearance(names.codes()[numbers]),
        numbers=numbers,
        rows_sent=data.rows_sent + added.rows_sent,
        ids=joined(data.ids, added.ids),
        group_names=names,
        lines=data.lines.followed_by(added.lines, data.rows_sent),
    )


def relabelled(data: Dataset, rows: Ints, labels: Sequence[Label]) -> Dataset:
    """A label may be a new class."""
    distinct, places = to_labels(list(labels), "relabel", missing=[])
    classes, recoded = merge_labels(distinct, data.target.labels)
    codes = data.target.codes.copy()
    codes[rows] = np.array(recoded, np.int64)[places]
    return replace(data, target=Classes(classes, codes))


def tidied(data: Dataset, encoders: list[Encoder]) -> Dataset:
    """Forget each id, group, class and category that no row has, unless an encoder needs it."""
    used = [code for code in sort_order(data.target.labels) if data.target.sizes[code]]
    recoded = np.zeros(len(data.target.labels), np.int64)
    recoded[used] = np.arange(len(used))
    parts = [p for encoder in encoders for p in encoder.parts if isinstance(p, CategoryEncoder)]
    features = list(data.schema.features)
    for at, feature in enumerate(features):
        if feature.categories:
            held = {*np.unique(data.values[:, at])}.union(
                *(p.codes[p.sources == at] for p in parts)
            )
            names = [name * (code in held) for code, name in enumerate(feature.categories)]
            features[at] = replace(feature, categories=names)
    return replace(
        data,
        schema=replace(data.schema, features=features),
        target=Classes([data.target.labels[code] for code in used], recoded[data.target.codes]),
        ids=data.ids and data.ids.only(data.numbers),
        group_names=data.group_names and data.group_names.only(data.numbers),
    )
