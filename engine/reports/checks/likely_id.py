"""A feature that may be an id, or the name of a group."""

import re
from collections.abc import Iterator

import numpy as np

from engine._compute.arrays import Floats, sample
from engine.notices import Remedy
from engine.tables import Dataset, Feature, Notice, TableOptions

_SAMPLE, _FEWEST = 5000, 20
_ID_NAME = re.compile(
    r"(?i:(.+[\W_])?(id|no|nr|number|key|ref|customer|patient|subject|user|account)\.?)|.*[a-z]I[Dd]"
)


def check(data: Dataset, options: TableOptions) -> Iterator[Notice]:
    meant = {*map(str, options.numeric), *map(str, options.categorical)}
    meant |= {data.schema.group_column or ""}  # which no split parts, so it flatters nothing
    columns = data.take(sample(len(data), _SAMPLE)).values.dense.T
    for feature, column in zip(data.schema.features, columns, strict=True):
        if meant.isdisjoint({feature.name, str(feature.position)}) and _is_like_one(
            feature, column
        ):
            yield _notice(feature.name)


def _notice(column: str) -> Notice:
    finding = (
        f"Column {column!r} is used as a feature, but may be an id or a group, which would flatter "
        "the scores."
    )
    remedies = [
        Remedy("If it is", "id_column", column),
        Remedy("If it is", "group_column", column),
        Remedy("If it is", "ignore", [column]),
        Remedy("If it is not", "numeric", [column]),
        Remedy("If it is not", "categorical", [column]),
    ]
    return Notice.of("likely_id", finding, [column], remedies=remedies)


def _is_like_one(feature: Feature, column: Floats) -> bool:
    values = column[~np.isnan(column)]
    if feature.type not in ("number", "category") or np.any(values != values.round()):
        return False
    if (distinct := len(np.unique(values))) < _FEWEST:
        return False
    named = _ID_NAME.fullmatch(feature.name) is not None
    if feature.type == "category" or distinct < 0.95 * len(values):
        return named
    issued_in_order = np.all(np.diff(values) > 0)
    of_one_series = values.min() > max(1000, 0.8 * values.max())
    return bool(named or issued_in_order or of_one_series)
