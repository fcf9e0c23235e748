"""Adding, removing and relabelling rows. Rows keep their numbers, and no number is used twice."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine._compute.arrays import Ints, codes_by_first_appearance
from engine.errors import InvalidOption
from engine.spaces.encoders import Encoder
from engine.tables import (
    Dataset,
    Ids,
    Label,
    spelling,
)


def rows_numbered(data: Dataset, numbers: Sequence[int] | Ints, option: str) -> Ints:
    wanted = np.array(numbers, np.int64)
    rows = np.searchsorted(data.numbers, wanted).clip(max=len(data) - 1)
    if len(unknown := wanted[data.numbers[rows] != wanted]):
        raise InvalidOption(
            f"`{option}` names row {unknown[0]}, which the model does not have.", option=option
        )
    return rows


class Named(NamedTuple):
    rows: Ints  # that have one of some names
    places: Ints  # for each, its name's first place among them
    unknown: list[Label]


def rows_named(data: Dataset, names: Sequence[Label], *, groups: bool = False) -> Named:
    """By their ids, or by their groups."""
    known = (data.group_names if groups else data.ids) or Ids.blank(data.rows_sent)
    places = known.matching(names)[data.numbers] if names else data.numbers[:0]
    found = {spelling(names[place]) for place in np.unique(places[places >= 0])}
    unknown = [name for name in names if spelling(name) not in found]
    return Named(np.flatnonzero(places >= 0), places[places >= 0], unknown)


def sharing_ids(data: Dataset, others: Dataset) -> Ints:
    """The rows whose id is that of one of the others."""
    if data.ids is None or others.ids is None or not len(data):
        return data.numbers[:0]
    names = [name for name in map(others.id_of, others.numbers) if name is not None]
    return np.flatnonzero(data.ids.matching(names)[data.numbers] >= 0)


def edited(data: Dataset, removed: Ints, added: Dataset) -> Dataset:
    """`added` was read with the schema and the classes of `data`, and may have grown both."""

    def joined(first: Ids | None, then: Ids | None) -> Ids | None:
        if first is None and then is None:
            return None
        first = first or Ids.blank(data.rows_sent)
        return first.followed_by(then or Ids.blank(added.rows_sent))

    kept = np.delete(np.arange(len(data)), removed)
    numbers = np.concatenate([data.numbers[kept], added.numbers + data.rows_sent])
    names = joined(data.group_names, added.group_names)
    return replace(
        added,
        values=data.values.spliced(kept, added.values),
        target=data.target.take(kept).joined(added.target),
        groups=numbers if names is None else codes_by_first_appearance(names.codes()[numbers]),
        numbers=numbers,
        rows_sent=data.rows_sent + added.rows_sent,
        ids=joined(data.ids, added.ids),
        group_names=names,
        cells={
            name: joined(data.cells.get(name), added.cells.get(name)) or Ids.blank(0)
            for name in data.cells | added.cells
        },
        lines=data.lines.followed_by(added.lines, data.rows_sent),
        corrected=np.concatenate([data.corrected, added.corrected + data.rows_sent]),
        first_added=data.first_added or data.rows_sent,
    )


def tail(data: Dataset, start: int) -> Dataset:
    """The rows from this number on, as `edited` would add them again."""
    rows = data.take(np.flatnonzero(data.numbers >= start))
    return replace(
        rows,
        numbers=rows.numbers - start,
        rows_sent=data.rows_sent - start,
        ids=data.ids and data.ids.after(start),
        group_names=data.group_names and data.group_names.after(start),
        cells={name: cells.after(start) for name, cells in data.cells.items()},
        lines=data.lines.after(start),
        corrected=data.corrected[data.corrected >= start] - start,
    )


def relabelled(data: Dataset, rows: Ints, labels: Sequence[Label]) -> Dataset:
    return replace(data, target=data.y.relabelled(rows, labels)) if labels else data


def tidied(data: Dataset, encoders: list[Encoder]) -> Dataset:
    """Forget each id, group, class and category that no row has, unless an encoder needs it."""
    parts = [part for encoder in encoders for part in encoder.parts]
    features = list(data.schema.features)
    for at, feature in enumerate(features):
        if feature.categories:
            held = {*np.unique(data.values.dense[:, at])}.union(
                *(part.categories(at) for part in parts)
            )
            names = [name if code in held else "" for code, name in enumerate(feature.categories)]
            features[at] = replace(feature, categories=names)
    return replace(
        data,
        schema=replace(data.schema, features=features),
        target=data.target.tidied(),
        cells={name: cells.only(data.numbers) for name, cells in data.cells.items()},
        corrected=data.corrected[np.isin(data.corrected, data.numbers)],
        ids=data.ids and data.ids.only(data.numbers),
        group_names=data.group_names and data.group_names.only(data.numbers),
    )
