"""Typed rows as `engine.linkage` takes them."""

import numpy as np

from engine._compute.arrays import Ints
from engine.linkage import Records
from engine.tables import Schema, Values


def compared(schema: Schema) -> list[int]:
    """The places of the features that are compared, which is all but the source."""
    return [at for at, name in enumerate(schema.names) if name != schema.source_column]


def sources_of(schema: Schema, values: Values) -> Ints:
    if schema.source_column is None:
        return np.full(len(values), -1)
    codes = values.dense[:, schema.names.index(schema.source_column)]
    return np.nan_to_num(codes, nan=-1).astype(np.int64)


def records_of(schema: Schema, values: Values) -> Records:
    columns = [values.strings(at).to_arrow() for at in compared(schema)]
    return Records(columns, sources_of(schema, values))
