"""`auto` with no options on later rows and on new subjects, beside CatBoost on the same rows."""

import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

import engine
from benchmarks.common import arguments, remembered, table
from benchmarks.simulations import SIMULATIONS
from benchmarks.tables import catboost, loss_of
from engine.inference import PredictOptions, predict
from engine.options import Limits
from engine.tables import from_python
from engine.warmup import warm_up


def test_rows(frame: pd.DataFrame) -> NDArray[Any]:
    """Those from the date three quarters of the way down, or else every third subject's."""
    if "date" in frame:
        return (frame.date >= frame.date.iloc[len(frame) * 3 // 4]).to_numpy()
    subjects = frame.iloc[:, 0]
    return subjects.isin(np.random.default_rng(0).permutation(subjects.unique())[::3]).to_numpy()


def auto(frame: pd.DataFrame, numbers: bool) -> dict[str, Any]:
    """The training rows are shuffled, so that their order gives nothing away."""
    test, started = test_rows(frame), time.perf_counter()
    task = "regression" if numbers else "classification"
    model = engine.train(frame[~test].sample(frac=1, random_state=0), label="target", task=task)
    seconds, stated = time.perf_counter() - started, vars(model.outcome.evaluation)
    rows = model.schema.read(from_python(frame[test].drop(columns="target")))
    asked = PredictOptions(include=["intervals" if numbers else "probabilities"])
    answer, truth = predict(model, rows, asked, Limits()), frame.target[test]
    found = {"split": stated["split"].kind, "seconds": seconds, "covered": None}
    if numbers:
        low, high = np.transpose(answer.evidence["intervals"])
        found["covered"] = np.mean((low <= truth) & (truth <= high))
        said, found["stated"] = np.array(answer.predictions), stated["rmse"]
    else:
        said = np.array(answer.evidence["probabilities"])
        found["stated"] = 1 - stated["auc"] if len(model.classes) == 2 else stated["log_loss"]
    return found | {"loss": loss_of(said, truth, frame.target[~test], numbers)}


def peer(frame: pd.DataFrame, numbers: bool) -> dict[str, Any]:
    """It is given the date in days and in its cycles, and is not given the subject."""
    test, X, y = test_rows(frame), frame.drop(columns="target"), frame.target
    if "date" in X:
        date = pd.to_datetime(X.pop("date"))
        X = X.assign(days=(date - date.min()).dt.days, month=date.dt.month)
        X = X.assign(weekday=date.dt.day_of_week, of_year=date.dt.day_of_year, at=date.dt.hour)
    else:
        X = X.iloc[:, 1:]
    said = catboost(X[~test], y[~test], numbers)(X[test])
    return {"loss": loss_of(said, y[test], y[~test], numbers)}


def measure(name: str, frames: list[pd.DataFrame], numbers: bool, results: Path) -> list[Any]:
    """Each figure is pooled over the frames."""

    def runs(method: Any) -> pd.DataFrame:
        paths = (results / method.__name__ / f"{name}-{at}.json" for at in range(len(frames)))
        jobs = (partial(method, frame, numbers) for frame in frames)
        return pd.DataFrame(map(remembered, paths, jobs))

    ours, theirs = runs(auto), runs(peer).loss.mean()
    real, covered = ours.loss.mean(), ours.covered.mean() if numbers else ""
    return [name, ours.split[0], theirs, real / theirs, real / ours.stated.mean(), covered]


def report(title: str, lines: list[list[Any]]) -> None:
    gaps = [max(line[4], 1 / line[4]) for line in lines]
    mean = ["geometric mean", "", "", gmean([line[3] for line in lines]), gmean(gaps), ""]
    header = [
        title,
        "split",
        "CatBoost's loss",
        "`auto`",
        "real over stated",
        "90% intervals cover",
    ]
    print(table(header, [*lines, mean]), end="\n\n", flush=True)


def main() -> None:
    parser = arguments(__doc__, results="later")
    parser.add_argument("--seeds", type=int, default=5, help="of each simulation")
    options = parser.parse_args()
    threadpool_limits(1, "blas")  # as in a job on two cores
    warm_up()
    paths = [*options.data.glob("dated/*/*.csv.gz"), *options.data.glob("grouped/*/*.csv.gz")]
    lines = []
    for path in sorted(paths):
        name, numbers = path.name.partition(".")[0], path.parent.name == "numbers"
        lines.append(measure(name, [pd.read_csv(path)], numbers, options.results))
    report("table", lines)
    lines = []
    for simulate in SIMULATIONS if options.seeds else ():
        frames = [simulate(seed) for seed in range(options.seeds)]
        numbers = frames[0].target.dtype.kind == "f"
        lines.append(measure(simulate.__name__, frames, numbers, options.results))
    if lines:
        report("simulation", lines)


if __name__ == "__main__":
    main()
