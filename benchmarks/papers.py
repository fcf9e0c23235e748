"""SimbaMetric against Euclidean 1-NN, and RBWNN against 3-NN, with default settings."""

import numpy as np
from scipy.stats import gmean
from sklearn.pipeline import make_pipeline

from benchmarks.common import arguments, table
from benchmarks.datasets import ALL_SETS, PAPER_SETS, scaled_splits
from engine.classifiers import KNNClassifier, NearestNeighborClassifier, RBWNNClassifier
from engine.learners import SimbaMetric

METHODS = {
    "1-NN": NearestNeighborClassifier(),
    "SimbaMetric": make_pipeline(SimbaMetric(), NearestNeighborClassifier()),
    "3-NN": KNNClassifier(),
    "RBWNN": RBWNNClassifier(),
}


def main() -> None:
    folder = arguments(__doc__).parse_args().data
    errors = {}
    for name in ALL_SETS:
        scores = [
            [method.fit(X, y).score(X_test, y_test) for method in METHODS.values()]
            for X, y, X_test, y_test in scaled_splits(folder, name)
        ]
        errors[name] = 1 - np.mean(scores, axis=0)
    print(table(["test error", *METHODS], [[name, *row] for name, row in errors.items()], 4))
    print(f"SimbaMetric / 1-NN: {gmean([errors[n][1] / errors[n][0] for n in PAPER_SETS]):.3f}")
    print(f"RBWNN / 3-NN: {gmean([errors[n][3] / errors[n][2] for n in ALL_SETS]):.3f}")


if __name__ == "__main__":
    main()
