"""Search and training times, as ratios to a peer in the same run, on all cores."""

from collections.abc import Iterator
from pathlib import Path

import faiss
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.neighbors import NeighborhoodComponentsAnalysis

from benchmarks.common import arguments, table, timed
from benchmarks.datasets import scaled_splits
from engine import SimbaMetric
from engine.arrays import slices
from engine.neighbors import Index
from engine.warmup import warm_up

Row = tuple[str, str, float, float, float]


def search(folder: Path) -> Iterator[Row]:
    points, _, queries, _ = next(scaled_splits(folder, "mnist"))
    index, peer, singles = Index(points), faiss.IndexFlatL2(50), queries.astype(np.float32)
    peer.add(points.astype(np.float32))
    ours, found = timed(lambda: index.nearest(queries), 5)
    theirs, _ = timed(lambda: peer.search(singles, 1), 5)
    exact = [cdist(queries[at], points).argmin(axis=1) for at in slices(len(queries), 500)]
    agreeing = np.sum(found.rows[:, 0] == np.concatenate(exact))
    print(f"{agreeing:,} of {len(queries):,} answers equal a float64 brute force.\n")
    yield "1-NN search, mnist", "faiss `IndexFlatL2`", ours, theirs, theirs / ours


def training(folder: Path) -> Iterator[Row]:
    X, y, _, _ = next(scaled_splits(folder, "satellite"))
    ours, _ = timed(lambda: SimbaMetric().fit(X, y), 3)
    theirs, _ = timed(lambda: NeighborhoodComponentsAnalysis().fit(X, y))
    yield "SimbaMetric, satellite", "scikit-learn's NCA", ours, theirs, theirs / ours


def main() -> None:
    folder = arguments(__doc__).parse_args().data
    warm_up()
    rows = [*search(folder), *training(folder)]
    print(table(["measure", "peer", "ours, s", "peer's, s", "times as fast"], rows))


if __name__ == "__main__":
    main()
