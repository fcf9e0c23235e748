"""What an alias has served, read back as rows."""

import numpy as np

from engine.errors import InvalidData
from engine.inference.fields import field_reader
from engine.reports.served import ServedRows
from engine.tables import Dataset, Record, Schema, Table, from_records, records_of
from service.live.versions import Versions
from service.registry import Alias, Log

_MAX_ROWS, _MAX_CELLS = 100_000, 5_000_000  # of the latest, that are read


def logged_table(log: Log, alias: Alias, schema: Schema, *, with_outcomes: bool) -> Table:
    """The latest rows that this schema can read."""
    if not alias.log_days:
        raise InvalidData(
            "There are no rows, and the alias keeps no log. Send rows, or set its `log_days`."
        )
    entries = log.latest(alias, _most_rows(schema), with_outcomes=with_outcomes)
    readable = schema.readable(from_records([entry.cells for entry in entries]))
    table = from_records([entries[at].cells for at in readable])
    return table.with_beside(ids=[entries[at].id for at in readable])


def served_rows(versions: Versions, alias: Alias) -> ServedRows:
    """The latest scored answers whose rows are still in the log, or in the alias's model."""
    _, trained, _ = versions.cache.with_base(alias.name)
    trained.task.require("predictions", "A score")
    model, rows = trained.with_space("A score"), trained.rows()
    judged = versions.history.judged(alias, model.task.name, _most_rows(model.schema))
    wanted = [each.number for each in judged if each.cells is None and each.number is not None]
    held = _records_by_number(rows.among(np.array(wanted, np.int64)))
    found = [(each, each.cells or held.get(each.number)) for each in judged]
    return ServedRows(
        live=model,
        ids=[each.id for each, cells in found if cells],
        records=[cells for _, cells in found if cells],
        predictions=[each.prediction for each, cells in found if cells],
        outcomes=[each.outcome for each, cells in found if cells],
    )


def _records_by_number(rows: Dataset) -> dict[int | None, Record]:
    schema, places = rows.schema, range(len(rows))
    others = [name for name in (*schema.carried, schema.group_column) if name]
    read = field_reader(rows, [name for name in others if name not in schema.names])
    records = records_of(schema, rows.values, {})
    return {int(rows.numbers[at]): records[at] | (read(at) or {}) for at in places}


def _most_rows(schema: Schema) -> int:
    return min(_MAX_ROWS, _MAX_CELLS // len(schema.features))
