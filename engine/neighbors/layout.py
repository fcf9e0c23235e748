"""Rows as a search first sees them: centred, rotated to their principal axes, in float32."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine._compute.arrays import LARGEST_VALUE, Floats, Ints, Singles, slices
from engine._compute.threads import parallel_map
from engine.errors import InvalidData
from engine.neighbors.scan import STRIDE
from engine.neighbors.tree import Tree, blank_slots, build_tree, edited_tree

_SAMPLE = 2048  # rows that place the centre and the principal axes
_MIN_ROTATED_ROWS = 512  # with fewer rows, finding the principal axes costs more than it saves
_MAX_ROTATED_AXES = 2048  # and so it does with more axes


@dataclass(frozen=True, eq=False)
class Frame:
    centre: Floats
    scale: float  # a power of two that brings the points near 1, so that no square underflows
    rotation: Floats | None

    @property
    def axes(self) -> int:
        """Padded to whole strides."""
        return len(self.centre) + -len(self.centre) % STRIDE

    def coarsen(self, points: Floats, coarse: Singles) -> Floats:
        """Write the points into `coarse`, which starts as zeros, and return their norms there."""
        count, width = points.shape
        norms = np.empty(count)

        def write(at: slice) -> None:
            with np.errstate(over="ignore"):
                centred = (points[at] - self.centre) * self.scale
                norms[at] = np.sqrt(np.einsum("ij,ij->i", centred, centred))
            if not norms[at].max() < LARGEST_VALUE:
                row = at.start + np.argmax(norms[at])
                raise InvalidData(
                    f"Row {row} is so far from the others that its distance overflows."
                )
            rotated = centred if self.rotation is None else centred @ self.rotation
            # Clipping only shortens a distance, so it never rules a row out by mistake.
            coarse[at, :width] = rotated.clip(-1e15, 1e15)

        parts = list(slices(count, 2**15 // width + 128))
        if len(parts) == 1:  # a small request need not pay to limit BLAS
            write(parts[0])
        else:  # BLAS's own threads would go on spinning, and slow the scan that follows
            parallel_map(write, parts)
        return norms


@dataclass(frozen=True, eq=False)
class Layout:
    """Artifacts store this. A change to its shape, `WIDTH`, `STRIDE` or `BOX_AXES` needs a
    migration, which has only to drop the stored one."""

    frame: Frame
    tree: Tree

    @classmethod
    def of(cls, points: Floats, labels: Ints, *, keep_axes: bool = False) -> Self:
        """Only a layout with `keep_axes` lets a search weight them."""
        count, width = points.shape
        sample = points[:: count // _SAMPLE + 1]
        centre, extent = sample.mean(axis=0), np.ptp(points, axis=0).max()
        scale, rotation = float(2.0 ** -np.clip(np.frexp(extent)[1], -500, 500)), None
        if (
            not keep_axes
            and count > _MIN_ROTATED_ROWS
            and STRIDE < width <= min(_MAX_ROTATED_AXES, count // 4)
        ):
            # Principal axes put most of each distance in the first terms of its sum.
            centred = (sample - centre) * scale
            rotation = np.linalg.eigh(centred.T @ centred)[1][:, ::-1].copy()
        frame = Frame(centre, scale, rotation)
        slots = blank_slots(count, frame.axes)
        frame.coarsen(points, slots)
        return cls(frame, build_tree(slots, labels))

    def edited(self, places: Ints, added: Floats, labels: Ints) -> Self:
        """For rows that have moved to `places`, or gone, and are followed by the `added` ones. It
        is as fast as a copy. `labels` cover the kept rows and the added ones."""
        more = None
        if len(added):
            slots = blank_slots(len(added), self.frame.axes)
            self.frame.coarsen(added, slots)
            more = build_tree(slots, labels[-len(added) :])
        return type(self)(self.frame, edited_tree(self.tree, places, more, labels))
