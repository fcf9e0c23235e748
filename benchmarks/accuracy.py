"""`auto`, with no options, against tuned peers on the same splits."""

import resource
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import gmean

from benchmarks import peers
from benchmarks.common import arguments, picture, remembered, table
from benchmarks.datasets import ALL_SETS, EMBEDDINGS, Split, scaling_for, splits
from benchmarks.models import auto_model
from engine.spaces import Scaling

REPEATS = dict.fromkeys(ALL_SETS[:4], 10) | dict.fromkeys(
    ("cardiotocography", "segmentation", "dna"), 3
)
SMOOTHING = 0.002  # keeps a ratio of errors near 0 from swinging the mean

Errors = dict[str, dict[str, float]]  # by data set, then by method


def try_auto(folder: Path, name: str, number: int, split: Split) -> dict[str, Any]:
    model = auto_model(folder, name, number, split)
    (chosen,) = (candidate for candidate in model.outcome.selection if candidate.chosen)
    return {
        "error": np.mean(model.predict(split.X_test) != split.y_test),
        "chosen": chosen,
        "warnings": model.outcome.warnings,
        # The largest that this process has ever been (on Linux), so a bound on each set so far.
        "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000,
    }


def try_peer(peer: peers.Peer, name: str, number: int, split: Split) -> dict[str, Any]:
    scaling = Scaling.fit("uniform" if scaling_for(name) == "uniform" else "standard", split.X)
    model = peer(scaling.apply(split.X), split.y)
    return {"error": 1 - model.score(scaling.apply(split.X_test), split.y_test)}


def measure(data: Path, folder: Path, name: str) -> dict[str, float]:
    rivals = peers.FOR_EMBEDDINGS if name in EMBEDDINGS else peers.FOR_TABLES
    methods = {"auto": partial(try_auto, folder)} | {
        key: partial(try_peer, p) for key, p in rivals.items()
    }
    errors: dict[str, list[float]] = {method: [] for method in methods}
    for number, split in enumerate(splits(data, name, REPEATS.get(name, 1))):
        for method, attempt in methods.items():
            trial = remembered(
                folder / method / f"{name}-{number}.json", partial(attempt, name, number, split)
            )
            errors[method].append(trial["error"])
    return {method: float(np.mean(values)) for method, values in errors.items()}


def ratios(errors: Errors) -> dict[str, list[float]]:
    rivals = {peer: [row[peer] for row in errors.values()] for peer in peers.FOR_TABLES}
    rivals["the best of them"] = np.min(list(rivals.values()), axis=0).tolist()
    ours = np.array([row["auto"] for row in errors.values()]) + SMOOTHING
    return {peer: (ours / np.add(theirs, SMOOTHING)).tolist() for peer, theirs in rivals.items()}


def draw(errors: Errors, path: Path) -> None:
    with picture(path, 8, 4.8) as figure:
        axes, by_peer = figure.subplots(), ratios(errors)
        for peer, marker in zip(peers.FOR_TABLES, "osD^", strict=True):
            axes.plot(by_peer[peer], list(errors), marker, label=peer, alpha=0.8)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set(xscale="log", xlabel="error of auto over the peer's: further left is better")
        axes.set_xticks(ticks := [0.25, 0.35, 0.5, 0.7, 1, 1.4], map(str, ticks))
        axes.minorticks_off()
        axes.invert_yaxis()
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)


def main() -> None:
    options = arguments(__doc__, results="auto").parse_args()
    tables, embeddings = (
        {name: measure(options.data, options.results, name) for name in names}
        for names in (ALL_SETS, EMBEDDINGS)
    )
    for errors in (tables, embeddings):
        rows = [[name, *row.values()] for name, row in errors.items()]
        print(table(["test error", *next(iter(errors.values()))], rows, 4), end="\n\n")
    means = {peer: gmean(values) for peer, values in ratios(tables).items()}
    print(table(["auto over", *means], [["geometric mean", *means.values()]]))
    draw(tables, options.results / "accuracy.png")


if __name__ == "__main__":
    main()
