"""A version of a model, stored as its difference from a whole one."""

from dataclasses import replace

import numpy as np

from engine.model import Trained
from engine.model.delta import Delta
from engine.updates.changes import ChangedRows
from engine.updates.revision import new_places
from engine.updates.rows import edited, relabelled, rows_numbered, tail, tidied


def delta_between(base: Trained, changed: ChangedRows) -> Delta:
    before, after = base.rows(features=False), changed.rows
    places, unchanged = new_places(before, after)
    others = places[(places >= 0) & ~unchanged]
    return Delta(
        tail(after, before.rows_sent),
        before.numbers[places < 0],
        after.numbers[others],
        after.target.labels_at(others),
        after.corrected,
        changed.options,
        after.target.patch_from(before.target, places),
    )


def rows_after(base: Trained, delta: Delta) -> ChangedRows:
    data = base.rows()
    data = relabelled(data, rows_numbered(data, delta.relabelled, "relabel"), delta.labels)
    data = edited(data, rows_numbered(data, delta.removed, "remove_rows"), delta.added)
    data = replace(data, target=data.target.patched(delta.patch), corrected=delta.corrected)
    return on_base(base, ChangedRows(data, delta.options))


def on_base(base: Trained, changed: ChangedRows) -> ChangedRows:
    """With the base's text model, and the name of no category that only an older base needed."""
    schema = replace(changed.rows.schema, text_model=base.schema.text_model)
    return changed._replace(rows=tidied(replace(changed.rows, schema=schema), base.encoders))


def largest_delta(base: Trained) -> int:
    """In rows. Past this it is folded into a new base, since each version stores all of it, and
    every search looks at most of it."""
    return int(np.clip(len(base.served) / 50, 100, 4000))
