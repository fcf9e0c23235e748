"""LightGBM's trees as a `Forest`, read through `Booster.dump_model`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from engine._compute.arrays import slices
from engine.trends.forest import LEVELS, Forest

if TYPE_CHECKING:
    from lightgbm import Booster

Node = dict[str, Any]

# LightGBM writes a dump twice if it overflows a buffer of 1 MB, which this many small trees do not.
_TREES_PER_DUMP = 48


def export_forest(booster: "Booster", rounds: int, outputs: Sequence[int]) -> Forest:
    """The trees of the first `rounds`. Each round has one for each of the `outputs`."""
    builder, per_round = _ForestBuilder(), booster.num_model_per_iteration()
    for at in slices(rounds, max(1, _TREES_PER_DUMP // per_round)):
        dump = booster.dump_model(start_iteration=at.start, num_iteration=at.stop - at.start)
        for number, tree in enumerate(dump["tree_info"]):
            root = builder.add(tree["tree_structure"])
            builder.trees.append((root, outputs[number % per_round]))
    return builder.forest()


class _ForestBuilder:
    def __init__(self) -> None:
        self.trees: list[tuple[int, int]] = []
        self.splits: list[tuple[int, int, int, int, int]] = []
        self.thresholds: list[float] = []
        self.masks: list[bytes] = []
        self.leaves: list[float] = []

    def add(self, node: Node) -> int:
        """Add a node and all below it. Returns its split's number, or ~ its leaf's."""
        if "leaf_value" in node:
            self.leaves.append(node["leaf_value"])
            return -len(self.leaves)
        left, right = self.add(node["left_child"]), self.add(node["right_child"])
        if node["decision_type"] == "==":  # An unknown level always goes right.
            threshold, blank, mask = 0.0, right, len(self.masks)
            bits = sum(1 << int(level) for level in node["threshold"].split("||"))
            self.masks.append(bits.to_bytes(LEVELS // 8, "little"))
        else:
            threshold, mask = node["threshold"], -1
            # Where training saw no blank, LightGBM takes one for 0.
            goes_left = node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0
            blank = left if goes_left else right
        self.splits.append((node["split_feature"], left, right, blank, mask))
        self.thresholds.append(threshold)
        return len(self.splits) - 1

    def forest(self) -> Forest:
        return Forest(
            trees=np.array(self.trees, np.int32).reshape(-1, 2),
            splits=np.array(self.splits, np.int32).reshape(-1, 5),
            thresholds=np.array(self.thresholds, np.float64),
            masks=np.frombuffer(b"".join(self.masks), np.uint8).reshape(-1, LEVELS // 8),
            leaves=np.array(self.leaves, np.float64),
        )
