"""The error after 150 labels that the model asked for, over that after 150 drawn at random.

Each seed starts from five rows of each class, or fifty for a number, and has a pool of up to 3,000
unlabelled rows. The labels come as feedback, in `--rounds` of equal size.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

import engine
from benchmarks.common import arguments, table
from benchmarks.datasets import splits
from engine.inference.questions import QuestionOptions
from engine.model import Model
from engine.options import Limits
from engine.tables import from_python
from engine.updates import ChangedRows, Examples, RevisionOptions, revised
from engine.warmup import warm_up

_LABELS, _POOL, _TESTED = 150, 3000, 5000
SETS = "banking77", "clinc150", "cardiotocography", "mnist", "tables/numbers/diamonds"


class Task(NamedTuple):
    X: pd.DataFrame
    y: NDArray[Any]
    X_test: pd.DataFrame
    y_test: NDArray[Any]
    kind: str


def read(folder: Path, name: str) -> Task:
    if "/" not in name:
        X, y, X_test, y_test = next(splits(folder, name))
        return Task(
            pd.DataFrame(X), y, pd.DataFrame(X_test[:_TESTED]), y_test[:_TESTED], "classification"
        )
    frame = pd.read_csv(folder / f"{name}.csv.gz").sample(frac=1, random_state=0)
    y = frame.pop("target").to_numpy()
    return Task(frame[_TESTED:], y[_TESTED:], frame[:_TESTED], y[:_TESTED], "regression")


Chooser = Callable[[Model, pd.DataFrame, int], list[int]]


def asked_for(model: Model, pool: pd.DataFrame, count: int) -> list[int]:
    rows, options = model.schema.read(from_python(pool)), QuestionOptions(limit=count, fields=[])
    questions: Any = model.task.questions(model, rows, options, Limits())
    return [each["row"] for each in questions]


def least_sure(model: Model, pool: pd.DataFrame, count: int) -> list[int]:
    values = model.schema.read(from_python(pool)).values
    decisions = model.predictor.decide(values, calibrated=True)
    doubts = np.concatenate([model.task.loss.confusion(each.uncertainty) for each in decisions])
    return np.argsort(-doubts)[:count].tolist()


def at_random(model: Model, pool: pd.DataFrame, count: int) -> list[int]:
    """The pool is shuffled."""
    return list(range(count))


def errors(task: Task, seed: int, rounds: int) -> Iterator[float]:
    """At the start, and then after each way of choosing."""
    order = np.random.default_rng(seed).permutation(len(task.y))
    X, y = task.X.iloc[order], task.y[order]
    is_first = pd.Series(y).groupby(y).cumcount() < 5
    first = np.flatnonzero(is_first) if task.kind == "classification" else np.arange(50)
    start: Any = engine.train(X.iloc[first], y[first], task=task.kind, holdout=0)

    def error(model: Model) -> float:
        loss = model.task.loss
        return loss.figure(loss.errors(model.predict(task.X_test), task.y_test))

    yield error(start)
    for choose in (at_random, least_sure, asked_for):
        model, pool, chosen = start, np.setdiff1d(np.arange(len(y)), first)[:_POOL], list[int]()
        for _ in range(rounds):
            places = choose(model, X.iloc[pool], _LABELS // rounds)
            chosen, pool = [*chosen, *pool[places]], np.delete(pool, places)
            model = _with_examples(start, X.iloc[chosen], y[chosen])
        yield error(model)


def _with_examples(model: Model, X: pd.DataFrame, y: NDArray[Any]) -> Model:
    asked, limits = RevisionOptions(), Limits()
    examples = Examples.read(from_python(X, y), asked, limits, model.schema, model.classes)
    return revised(model, *ChangedRows.of(model, examples, asked, limits))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", default=SETS)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    asked = parser.parse_args()
    threadpool_limits(1, "blas")
    warm_up()
    print(table(["", "at the start", "random", "least sure, over that", "`/questions`"], []))
    for name in asked.only:
        task = read(asked.data, name)
        trials = [list(errors(task, seed, asked.rounds)) for seed in range(asked.seeds)]
        start, random, *others = np.mean(trials, axis=0).tolist()
        line = [name.rpartition("/")[2], start, random, *(each / random for each in others)]
        print(table(["", "", "", "", ""], [line]).splitlines()[-1], flush=True)


if __name__ == "__main__":
    main()
