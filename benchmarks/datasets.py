"""The public data sets, read from a folder that the caller names, and their splits."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine._compute.arrays import Floats
from engine.spaces import Scaling, ScalingName

PAPER_SETS = (
    "spectf", "sonar", "ilpd", "diabetes", "cardiotocography", "segmentation",
    "satellite", "letter", "dna", "usps", "mnist",
)  # fmt: skip
ALL_SETS = (*PAPER_SETS, "indian-pines")
EMBEDDINGS = ("banking77", "clinc150")


class Split(NamedTuple):
    X: Floats
    y: NDArray[Any]
    X_test: Floats
    y_test: NDArray[Any]


def read(folder: Path, name: str) -> tuple[Floats, NDArray[Any]]:
    frame = pd.read_csv(folder / f"{name}.csv.gz")
    labels = np.array(frame.pop("label").tolist())
    return np.ascontiguousarray(frame.to_numpy(np.float64)), labels


def arrays(folder: Path, name: str) -> dict[str, NDArray[Any]]:
    with np.load(folder / f"{name}.npz") as stored:
        return {k: v.astype(np.float64) if k.startswith("X") else v for k, v in stored.items()}


def splits(folder: Path, name: str, repeats: int = 10) -> Iterator[Split]:
    """The published split where there is one, and otherwise random 70/30 splits."""
    if name == "mnist":
        yield Split(*read(folder, "mnist-train"), *read(folder, "mnist-test"))
        return
    if name == "banking77":
        first, second = (arrays(folder, f"banking77-{part}") for part in ("train", "test"))
        yield Split(first["X"], first["y"], second["X"], second["y"])
        return
    if name == "clinc150":
        parts = arrays(folder, name)
        yield Split(parts["X"], parts["y"], parts["X_test"], parts["y_test"])
        return
    X, y = read(folder, name)
    for seed in range(repeats):
        train, test = np.split(
            np.random.default_rng(seed).permutation(len(X)), [round(0.7 * len(X))]
        )
        filled = np.where(np.isnan(X), np.nanmedian(X[train], axis=0), X)
        yield Split(filled[train], y[train], filled[test], y[test])


def scaling_for(name: str) -> ScalingName:
    """Components and embeddings already share a unit, and `range` would inflate the least."""
    return "uniform" if name in ("usps", "mnist", *EMBEDDINGS) else "range"


def scaled_splits(folder: Path, name: str, repeats: int = 10) -> Iterator[Split]:
    for X, y, X_test, y_test in splits(folder, name, repeats):
        scaling = Scaling.fit(scaling_for(name), X)
        yield Split(scaling.apply(X), y, scaling.apply(X_test), y_test)
