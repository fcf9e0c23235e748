"""Search and training times, as ratios to a peer in the same run, on all cores."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import faiss
import mlpack
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.neighbors import NeighborhoodComponentsAnalysis

from benchmarks.common import arguments, table, timed
from benchmarks.datasets import scaled_splits
from engine import LMNN, NearestNeighborClassifier
from engine.analysis.history import Recorder
from engine.arrays import Floats, slices
from engine.learners import LEARNERS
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
    X, y, X_test, y_test = next(scaled_splits(folder, "satellite"))

    def error(transform: Callable[[Floats], Floats]) -> str:
        rule = NearestNeighborClassifier().fit(transform(X), y)
        return f"error {1 - rule.score(transform(X_test), y_test):.4f}"

    codes = np.unique(y, return_inverse=True)[1]
    nca_seconds, nca = timed(lambda: NeighborhoodComponentsAnalysis().fit(X, y))
    lmnn_seconds, lmnn = timed(lambda: mlpack.lmnn(X.copy(), labels=codes, k=1, optimizer="lbfgs"))
    peers = {
        f"scikit-learn's NCA ({error(nca.transform)})": (nca_seconds, ["simba", "nca"]),
        f"mlpack's LMNN ({error(lambda rows: rows @ lmnn['output'].T)})": (
            lmnn_seconds,
            [*LEARNERS][1:],
        ),
    }
    for peer, (theirs, names) in peers.items():
        for name in names:
            ours, learner = timed(partial(LEARNERS[name]().fit, X, y), 3)
            yield (
                f"`{name}` on satellite ({error(learner.transform)})",
                peer,
                ours,
                theirs,
                theirs / ours,
            )


def recording(folder: Path) -> Iterator[Row]:
    """What keeping a history costs, on a fit whose steps are many and quick."""
    X, y, _, _ = next(scaled_splits(folder, "diabetes"))
    plain, _ = timed(lambda: LMNN().fit(X, y), 9)
    ours, _ = timed(lambda: LMNN().fit(X, y, on_step=Recorder(*X.shape).record), 9)
    yield "`lmnn` on diabetes, with its history", "the same without", ours, plain, plain / ours


def main() -> None:
    folder = arguments(__doc__).parse_args().data
    warm_up()
    rows = [*search(folder), *training(folder), *recording(folder)]
    print(table(["measure", "peer", "ours, s", "peer's, s", "times as fast"], rows))


if __name__ == "__main__":
    main()
