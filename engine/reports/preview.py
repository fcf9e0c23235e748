"""How a table would be read, before anything is trained on it."""

from dataclasses import dataclass
from typing import Self

from engine.errors import AmbiguousFile, InvalidData, NearmarginError, TooLarge
from engine.model.outcome import DataSummary
from engine.options import Limits
from engine.reports.checks import table_warnings
from engine.tables import Notice, Table, TableOptions, as_text, interpret

_ROWS_SHOWN = 5
_LONGEST_CELL = 200


@dataclass(frozen=True)
class Preview:
    """A table that cannot be trained on as it is has a `refusal` in place of `data`. Its columns
    are still listed, since the remedy is usually to name one of them in an option."""

    columns: list[str]
    first_rows: list[list[str | None]]
    data: DataSummary | None
    warnings: list[Notice]
    refusal: NearmarginError | None

    @classmethod
    def of(cls, table: Table, options: TableOptions, limits: Limits) -> Self:
        if table.width > 2 * limits.max_features:  # too many to list, let alone to set aside
            limits.enforce("max_features", table.width)
        columns, rows = list(map(table.name, range(table.width))), _first_rows(table)
        try:
            data = interpret(table, options, limits)
        except (InvalidData, AmbiguousFile, TooLarge) as error:
            return cls(columns, rows, None, list(table.warnings), error)
        warnings = [*data.warnings, *table_warnings(data, options)]
        return cls(columns, rows, DataSummary.of(data), warnings, None)


def _first_rows(table: Table) -> list[list[str | None]]:
    columns = (as_text(column[:_ROWS_SHOWN]).to_pylist() for column in table.columns)
    return [[cell and cell[:_LONGEST_CELL] for cell in row] for row in zip(*columns, strict=True)]
