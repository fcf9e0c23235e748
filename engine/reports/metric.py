"""The learned matrices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, diags_array, issparse

from engine._compute.arrays import Floats
from engine._compute.memo import remembered
from engine.model import Model
from engine.model.measurements import spread
from engine.spaces import Scaling
from engine.spaces.warp import Warp

WIDEST_M = 1024
WIDEST_DIAGONAL = 2048  # that is written out with all its zeros


@dataclass(frozen=True)
class MetricReport:
    """A row x lies at z = L · ((warp(x) − offset) / scale). M = LᵀL; null above 1,024 features.

    Above 2,048, an L that is nearly all zeros is null, and `L_cells` has its other entries, each as
    [row, column, value].
    """

    features: list[str]
    warp: list[dict[str, list[float]]] | None
    offset: list[float]
    scale: list[float]
    L: list[list[float]] | None
    L_cells: Sequence[Sequence[float]] | None
    M: list[list[float]] | None
    importance: dict[str, float]

    @classmethod
    def of(cls, model: Model) -> Self:
        space, schema = model.space, model.schema
        names, to_encoded = space.encoder.listed(schema)
        parts = space.metric.diagonal * _variances(model)
        shares = parts / parts.sum() if parts.any() else space.metric.diagonal
        scaling, factor = space.scaling, space.metric.factor
        L: Any = diags_array(factor) if factor.ndim == 1 else factor
        if scaling.name == "learned":
            scaling, L = _over_listed_features(scaling, L, to_encoded)
        cells = None
        if issparse(L) and len(names) > WIDEST_DIAGONAL:
            L = L.tocoo()
            cells = sorted(zip(L.row.tolist(), L.col.tolist(), L.data.tolist(), strict=True))
        elif issparse(L):
            L = L.toarray()

        def by_row(matrix: Any) -> Any:  # rows stay arrays, which the service writes directly
            return list(np.ascontiguousarray(matrix))

        return cls(
            features=names,
            warp=scaling.warp.knots() if scaling.warp else None,
            offset=scaling.offset.tolist(),
            scale=scaling.scale.tolist(),
            L=by_row(L) if cells is None else None,
            L_cells=cells,
            M=by_row(L.T @ L) if len(names) <= WIDEST_M else None,
            importance=dict(
                zip(
                    schema.names,
                    np.bincount(space.encoder.sources, shares, len(schema.names)).tolist(),
                    strict=True,
                )
            ),
        )


def _over_listed_features(scaling: Scaling, L: Any, to_encoded: csr_array) -> tuple[Scaling, Any]:
    """The same points, with each level's place folded into L. A place has no warp of its own."""
    assert scaling.warp is not None
    knots, factor = scaling.warp.knots(), (to_encoded @ L.T).T
    straight = {"from": [0.0, 1.0], "to": [0.0, 1.0]}
    own = [knots[at[0]] if len(at) else straight for at in to_encoded.tolil().rows]
    warp = Warp.through(*([np.array(each[end]) for each in own] for end in straight))
    size, zeros = np.sqrt((factor**2).sum()) or 1, np.zeros(len(own))
    return Scaling("learned", zeros, zeros + 1 / size, warp), factor / size


@remembered
def _variances(model: Model) -> Floats:
    """Without waiting for the margins."""
    stored = model.unmeasured is None and model.measured
    return stored.variances if stored else spread(model.predictor)[1]
