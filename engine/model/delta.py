"""How a version of a model differs from its base. `engine.updates` makes and applies one."""

from dataclasses import dataclass
from typing import Any

from engine._compute.arrays import Ints
from engine.model.options import TrainingOptions
from engine.tables import Dataset, Label


@dataclass(frozen=True, eq=False)
class Delta:
    added: Dataset  # numbered from the base's end, with the version's schema
    removed: Ints  # the numbers of rows of the base
    relabelled: Ints
    labels: list[Label]  # for each of those
    corrected: Ints  # all of the version's
    options: TrainingOptions
    patch: Any = None  # whatever else has changed in the target: see `Target.patch_from`

    def __len__(self) -> int:
        return max(len(self.added), len(self.removed)) + len(self.relabelled)
