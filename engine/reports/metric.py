"""The learned matrices."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from engine.model import Model

WIDEST_M = 1024


@dataclass(frozen=True)
class MetricReport:
    """A row x lies at z = L · ((warp(x) − offset) / scale). M = LᵀL; null above 1,024 features."""

    features: list[str]
    warp: list[dict[str, list[float]]] | None
    offset: list[float]
    scale: list[float]
    L: list[list[float]]
    M: list[list[float]] | None
    importance: dict[str, float]

    @classmethod
    def of(cls, model: Model) -> Self:
        space, schema = model.space, model.schema
        names = space.encoder.names(schema)
        spread = space.metric.diagonal * model.measurements.variances
        shares = spread / spread.sum() if spread.any() else space.metric.diagonal

        def by_row(matrix: Any) -> Any:  # rows stay arrays, which the service writes directly
            return list(np.ascontiguousarray(matrix))

        return cls(
            features=names,
            warp=space.scaling.warp.knots() if space.scaling.warp else None,
            offset=space.scaling.offset.tolist(),
            scale=space.scaling.scale.tolist(),
            L=by_row(space.metric.L),
            M=by_row(space.metric.M) if len(names) <= WIDEST_M else None,
            importance=dict(
                zip(schema.names, np.bincount(space.encoder.sources, shares).tolist(), strict=True)
            ),
        )
