"""Growing boosted trees with LightGBM, and reading them out of it."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Floats, Ints
from engine.trends.forest import LEVELS, Forest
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
_NAN_IS_MISSING = 2  # in bits 2 and 3 of a split's `decision_type`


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
    forest = _read(booster.model_to_string(best), width)
    return Boosted(forest, booster.feature_importance("gain", best))


def _has_levelled(losses: list[float], rounds: int, least_gain: float) -> bool:
    """Where classes hardly overlap, the loss would go on creeping down for hundreds of rounds."""
    needed = least_gain * rounds * (losses[0] - min(losses))
    return min(losses[-rounds:]) >= min(losses[:-rounds], default=np.inf) - needed


def _read(text: str, width: int) -> Forest:
    """From LightGBM's text format, in which a tree has one line for each field of its nodes."""

    def field(name: str, kind: type = np.int64) -> NDArray[Any]:
        return np.array(" ".join(re.findall(f"\n{name}=(.*)", text)).split(), kind)

    leaves, kinds, thresholds = (
        field("num_leaves"),
        field("decision_type"),
        field("threshold", float),
    )
    first_leaf = np.cumsum(leaves) - leaves
    first_split, trees = first_leaf - np.arange(len(leaves)), np.arange(len(leaves))
    owner, by_level = trees.repeat(leaves - 1), kinds & 1 > 0
    left, right = (
        child + np.where(child < 0, -first_leaf[owner], first_split[owner])
        for child in (field("left_child"), field("right_child"))
    )
    # Where training saw no blank, LightGBM takes one for 0. An unknown level always goes right.
    blank_left = np.where(kinds >> 2 == _NAN_IS_MISSING, kinds & 2 > 0, thresholds >= 0) & ~by_level
    numbers = np.where(by_level, by_level.cumsum() - 1, -1)
    words = np.diff(field("cat_boundaries"))  # each tree's start again from 0
    masks = np.zeros((by_level.sum(), LEVELS // 32), "<u4")
    masks[np.arange(LEVELS // 32) < words[words > 0, None]] = field("cat_threshold")
    roots = np.where(leaves > 1, first_split, ~first_leaf)
    splits = field("split_feature"), left, right, np.where(blank_left, left, right), numbers
    return Forest(
        np.column_stack([roots, trees % width if width != 2 else trees * 0 + 1]).astype(np.int32),
        np.column_stack(splits).astype(np.int32),
        thresholds,
        masks.view(np.uint8),
        field("leaf_value", float),
    )
