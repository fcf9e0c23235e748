"""Adding, removing and relabelling rows. Rows keep their numbers, and no number is used twice."""

import reprlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Ints, codes_by_first_appearance
from engine.errors import InvalidOption
from engine.tables.dataset import Dataset
from engine.tables.encoder import Encoder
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
        labels=np.concatenate([data.labels, added.labels]),
        groups=numbers if names is None else codes_by_first_appearance(names.codes()[numbers]),
        numbers=numbers,
        rows_sent=data.rows_sent + added.rows_sent,
        ids=joined(data.ids, added.ids),
        group_names=names,
    )


def relabelled(data: Dataset, rows: Ints, labels: Sequence[Label]) -> Dataset:
    """A label may be a new class."""
    distinct, places = to_labels(list(labels), "relabel", missing=[])
    classes, recoded = merge_labels(distinct, data.classes)
    codes = data.labels.copy()
    codes[rows] = np.array(recoded, np.int64)[places]
    return replace(data, labels=codes, classes=classes)


def tidied(data: Dataset, encoders: list[Encoder]) -> tuple[Dataset, list[Encoder]]:
    """Forget each id, group, class and category that no row has, unless an encoder needs it."""
    sizes = data.class_sizes
    used = [code for code in sort_order(data.classes) if sizes[code]]
    recoded = np.zeros(len(data.classes), np.int64)
    recoded[used] = np.arange(len(used))

    features, values = list(data.schema.features), data.values
    encoders = [Encoder(e.fills.copy(), e.sources, e.categories.copy()) for e in encoders]
    for at, feature in enumerate(features):
        if feature.type != "category":
            continue
        values = values.copy() if values is data.values else values
        columns = [values[:, at], *(codes for each in encoders for codes in each.codes_of(at))]
        codes = np.unique(np.concatenate([column[column >= 0] for column in columns]))
        for column in columns:
            column[column >= 0] = np.searchsorted(codes, column[column >= 0])
        features[at] = replace(feature, categories=[feature.categories[int(c)] for c in codes])
    return replace(
        data,
        schema=replace(data.schema, features=features),
        values=values,
        labels=recoded[data.labels],
        classes=[data.classes[code] for code in used],
        ids=data.ids and data.ids.only(data.numbers),
        group_names=data.group_names and data.group_names.only(data.numbers),
    ), encoders
