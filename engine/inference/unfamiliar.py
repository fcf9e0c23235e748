"""The warning that some rows lie outside what a model has seen. It quotes no training row."""

from collections.abc import Mapping

import numpy as np

from engine.model import Predictor
from engine.model.domain import by_column
from engine.model.predictor import Decision
from engine.tables import Notice, Values, listed


def unfamiliar_columns(predictor: Predictor, values: Values, decision: Decision) -> dict[int, str]:
    """For each doubted row of a batch, by its place among all the `values`: the column to blame."""
    if decision.doubt is None:
        return {}
    space, names, blamed = predictor.fit.space, predictor.data.schema.names, {}
    columns = decision.doubt.columns.copy()
    doubted = np.flatnonzero(decision.doubt.shares)
    if len(distant := doubted[columns[doubted] < 0]):
        assert predictor.fit.domain is not None
        own = predictor.fit.domain.tamed(values[decision.at][distant])
        nearest = predictor.data.values[decision.vote.rows[distant, 0]]
        squares = (space.scaled(own) - space.scaled(nearest)) ** 2
        columns[distant] = [by_column(space, each, len(names)).argmax() for each in squares]
    for row in doubted.tolist():
        blamed[decision.at.start + row] = names[columns[row]]
    return blamed


def unfamiliar_rows(columns: Mapping[int, str]) -> list[Notice]:
    """None, where there are no such rows."""
    if not columns:
        return []
    rows: dict[str, list[int]] = {}
    for row, column in columns.items():
        rows.setdefault(column, []).append(row)
    finding = (
        f"Some rows lie outside what the model has seen, by {listed([*map(repr, rows)])}, so it is "
        f"less sure of their answers. Rows affected: {len(columns):,}."
    )
    values = {"count": len(columns), "first_row": min(columns), "rows_by_column": rows}
    return [Notice.of("unfamiliar_rows", finding, list(rows), remedies=(), **values)]
