"""Growing boosted trees with LightGBM."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from engine._compute.arrays import Floats, Ints
from engine.trends.forest import LEVELS, Forest
from engine.trends.lightgbm_export import export_forest
from engine.trends.links import Link

# Greedy trees find sharp thresholds, and randomised ones smooth interactions.
SETTINGS: list[dict[str, Any]] = [
    {"num_leaves": 24, "learning_rate": 0.08, "feature_fraction": 0.6, "min_data_in_leaf": 10},
    {"num_leaves": 20, "learning_rate": 0.12, "feature_fraction": 0.8, "min_data_in_leaf": 5}
    | {"extra_trees": True},
]
_SHARED = {
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "lambda_l2": 3,
    "min_data_per_group": 10,
    "max_bin": 127,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,  # the folds share the cores, and OpenMP's threads would not survive a fork
    "verbose": -1,
}
_MOST_ROUNDS, _PATIENCE = 1000, 20
_USUAL_WORK = 20_000  # rows × outputs, past which longer steps save time and cost little
_TREE_ROWS = 10_000  # what a tree costs whatever its rows, which tells when each class has one
_LEAST_GAIN = 2.5e-5  # the share of all the gain so far that a hasty round must add


class Boosted(NamedTuple):
    forest: Forest
    gains: Floats  # by term


def boost(
    positions: Floats,
    quantities: int,
    outputs: Floats,
    link: Link,
    split: tuple[Ints, Ints],
    settings: dict[str, Any],
    overdue: Callable[[], bool],
    *,
    hasty: bool = False,
) -> Boosted:
    """Stopped by the split's held rows. Of two classes, only the second gets a score."""
    import lightgbm  # slow to import, and no process that only predicts needs it

    width = outputs.shape[1]
    objective = {"identity": "l2", "log": "poisson", "softmax": "multiclass"}[link]
    settings = _SHARED | settings | {"objective": "binary" if width == 2 else objective}
    settings["num_class"] = width if width > 2 else 1
    work = (
        (len(split[0]) + _TREE_ROWS * (hasty and width > 2)) * settings["num_class"] / _USUAL_WORK
    )
    haste = np.clip(np.sqrt(work), 1, 2.5 if hasty and width > 2 else 2)
    settings["learning_rate"] *= haste * (2 if link == "log" else 1)
    patience, least_gain = (round(_PATIENCE / haste), _LEAST_GAIN) if hasty else (_PATIENCE, 0)
    rows, labels = positions.copy(), outputs.argmax(axis=1) if width > 1 else outputs[:, 0]
    np.minimum(rows[:, quantities:], LEVELS - 1, out=rows[:, quantities:])
    levelled: Any = list(range(quantities, rows.shape[1]))
    kept, held = ((rows[at], labels[at]) for at in split)
    training = lightgbm.Dataset(*kept, categorical_feature=levelled, params=settings)
    booster = lightgbm.Booster(settings, training).add_valid(
        training.create_valid(*held, params=settings), "held"
    )
    losses: list[float] = []
    while len(losses) < _MOST_ROUNDS:
        exhausted = booster.update()
        losses.append(booster.eval_valid()[0][2])
        best = 1 + int(np.argmin(losses))
        if exhausted or _has_levelled(losses, patience, least_gain) or overdue():
            break
    forest = export_forest(booster, best, width)
    return Boosted(forest, booster.feature_importance("gain", best))


def _has_levelled(losses: list[float], rounds: int, least_gain: float) -> bool:
    """Where classes hardly overlap, the loss would go on creeping down for hundreds of rounds."""
    needed = least_gain * rounds * (losses[0] - min(losses))
    return min(losses[-rounds:]) >= min(losses[:-rounds], default=np.inf) - needed
