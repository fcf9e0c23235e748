"""Learning from pairs, beside metric-learn's ITML and MMC.

That package needs an older scikit-learn, so it runs in an environment of its own:

    python -m venv peer && peer/bin/pip install metric-learn 'scikit-learn<1.4' 'numpy<2'
"""

import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import engine
from benchmarks.common import arguments, table, timed
from benchmarks.datasets import splits
from engine._compute.arrays import Bools, Floats, Ints
from engine.spaces import Scaling
from engine.warmup import warm_up

SETS = "cardiotocography", "segmentation", "satellite", "letter", "usps"
PAIRS = 4000
_PEER = """
import sys, time, metric_learn, numpy as np
given, started = np.load(sys.argv[2]), time.perf_counter()
learner = getattr(metric_learn, sys.argv[1])().fit(given["pairs"], 2 * given["same"] - 1)
np.savez(sys.argv[2], seconds=time.perf_counter() - started, L=learner.components_)
"""


def drawn(labels: NDArray[Any], rng: np.random.Generator) -> tuple[Ints, Bools]:
    """Random pairs of different rows, half of them of one class."""
    ends = rng.integers(len(labels), size=(100 * PAIRS, 2))
    ends = ends[ends[:, 0] != ends[:, 1]]
    same = labels[ends[:, 0]] == labels[ends[:, 1]]
    kept = np.concatenate([np.flatnonzero(same == kind)[: PAIRS // 2] for kind in (True, False)])
    return ends[kept], same[kept]


def peer(python: Path, name: str, pairs: Floats, same: Bools) -> tuple[float, Floats]:
    """Its seconds to fit, and its L."""
    with TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "pairs.npz"), pairs=pairs, same=same)
        subprocess.run([python, "-W", "ignore", "-c", _PEER, name, path], check=True)
        with np.load(path) as fitted:
            return float(fitted["seconds"]), fitted["L"]


def measure(data: Path, name: str, python: Path) -> list[object]:
    """The test pairs join test rows alone."""
    X, y, X_test, y_test = next(splits(data, name))
    rng, scaling = np.random.default_rng(0), Scaling.fit("standard", X)
    (ends, same), (tested, truth) = drawn(y, rng), drawn(y_test, rng)

    def auc(points: Floats) -> float:
        return roc_auc_score(truth, -np.linalg.norm(np.subtract(*points[tested.T]), axis=1))

    marked = [
        {"a": a, "b": b, "same": s} for (a, b), s in zip(ends.tolist(), same.tolist(), strict=True)
    ]
    seconds, model = timed(partial(engine.train, X, pairs=marked, holdout=0))
    aucs, times = [auc(model.transform(X_test))], [seconds]
    for rival in ("ITML", "MMC"):
        seconds, L = peer(python, rival, scaling.apply(X)[ends], same)
        aucs.append(auc(scaling.apply(X_test) @ L.T))
        times.append(seconds)
    return [name, *aucs, *times]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("python", type=Path, help="an interpreter that has metric-learn")
    options = parser.parse_args()
    threadpool_limits(1, "blas")  # as in a job on two cores
    warm_up()
    header = ["", "AUC: `auto`", "ITML", "MMC", "seconds: `auto`", "ITML", "MMC"]
    print(table(header, (measure(options.data, name, options.python) for name in SETS)))


if __name__ == "__main__":
    main()
