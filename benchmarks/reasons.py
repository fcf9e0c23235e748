"""What reasons cost over a plain prediction, and how near they are to Shapley values for which the
model itself is asked about every mixture."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import engine
from benchmarks.common import arguments, table
from engine._compute.arrays import Floats
from engine.inference import PredictOptions, predict
from engine.inference.evidence.reasons import Reason
from engine.inference.evidence.surrogate import surrogate_of
from engine.model import Model
from engine.options import Limits
from engine.tables import Values, from_python
from engine.warmup import warm_up

TRAINED, ASKED, COMPARED = 4000, 1000, 40  # the most rows
CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "adult": ("tables/classes/adult", {}),
    "diamonds": ("tables/numbers/diamonds", {"task": "regression"}),
    "letter": ("letter", {}),
    "credit, Euclidean 15-NN": (
        "tables/classes/credit",
        {"algorithm": "euclidean", "classifier": "knn", "k": 15},
    ),
    "segmentation, `rca` and `1nn`": ("segmentation", {"algorithm": "rca", "classifier": "1nn"}),
}


def sampled_shapley(model: Model, rows: Values, reasons: Sequence[Reason], seed: int) -> Floats:
    """(rows, columns): from each typical row, in a random order of the columns and its reverse."""
    typical, rng = (
        surrogate_of(model, model.predictor.fit.rule).typical,
        np.random.default_rng(seed),
    )
    turns = np.array([rng.permutation(rows.width) for _ in range(len(typical))])
    turns = np.vstack([turns, rows.width - 1 - turns])
    has_joined = turns[:, None] < np.arange(rows.width + 1)[:, None]
    starts = 1 + np.arange(len(turns)) % len(typical)
    sources = np.where(has_joined, 0, starts[:, None, None]).reshape(-1, rows.width)
    effects = []
    for at, reason in enumerate(reasons):
        mixtures = Values.concatenate([rows[at : at + 1], typical]).take_cells(sources)
        output = 0 if reason["label"] is None else model.classes.index(reason["label"])
        worth = model.predictor.expected(mixtures, doubts=False)[:, output].reshape(len(turns), -1)
        effects.append(np.take_along_axis(np.diff(worth), turns, axis=1).mean(axis=0))
    return np.array(effects)


def effects_of(model: Model, reasons: Sequence[Reason]) -> Floats:
    named = [{each["column"]: each["effect"] for each in reason["effects"]} for reason in reasons]
    return np.array([[own[name] for name in model.schema.names] for own in named])


def agreement(first: Floats, second: Floats) -> str:
    """The correlation, and the shares of the largest effect and of the three largest in common."""
    ranks, others = (np.argsort(-np.abs(each)).argsort() for each in (first, second))
    tops = [np.sum((ranks < top) & (others < top)) / (top * len(first)) for top in (1, 3)]
    return f"{np.corrcoef(first.ravel(), second.ravel())[0, 1]:.3f}; {tops[0]:.0%}; {tops[1]:.0%}"


def measure(model: Model, frame: pd.DataFrame) -> list[object]:
    plain, explained = PredictOptions(), PredictOptions(include=["reasons"])

    def seconds(count: int, options: PredictOptions, repeats: int) -> float:
        """Of all cores together."""
        rows, spent = model.schema.read(from_python(frame[:count])), []
        for _ in range(repeats):
            start = time.process_time()
            predict(model, rows, options, Limits())
            spent.append(time.process_time() - start)
        return min(spent)

    costs = [
        seconds(count, explained, repeats) / seconds(count, plain, repeats)
        for count, repeats in ((ASKED, 3), (1, 20))
    ]
    rows = model.schema.read(from_python(frame[:COMPARED]))
    reasons = predict(model, rows, explained, Limits()).evidence["reasons"]
    first, second = (sampled_shapley(model, rows.values, reasons, seed) for seed in (1, 2))
    return [*costs, agreement(effects_of(model, reasons), first), agreement(second, first)]


def trained(path: Path, options: dict[str, Any]) -> tuple[Model, pd.DataFrame]:
    frame = pd.read_csv(path).sample(frac=1, random_state=0)
    X, y, asked = frame.iloc[:, :-1], frame.iloc[:, -1], min(ASKED, len(frame) // 4)
    own = slice(asked, asked + TRAINED)
    return engine.train(X[own], y[own], holdout=0, **options), X[:asked]


def main() -> None:
    data = arguments(__doc__).parse_args().data
    threadpool_limits(1, "blas")
    warm_up()
    lines = [
        [name, *measure(*trained(data / f"{path}.csv.gz", options))]
        for name, (path, options) in CASES.items()
    ]
    header = ["model", "cost, a batch", "cost, one row", "agreement", "a second sample's"]
    print(table(header, lines, digits=1))


if __name__ == "__main__":
    main()
