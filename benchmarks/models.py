"""`auto` models, trained once for both the accuracy and the trust benchmark."""

from pathlib import Path

import engine
from benchmarks.datasets import EMBEDDINGS, Split

LARGE_SETS = ("satellite", "letter", "usps", "mnist", "indian-pines", *EMBEDDINGS)


def auto_model(folder: Path, name: str, number: int, split: Split) -> engine.Model:
    """The sets with over 1,000 test rows get the default call, whose hold-out the trust benchmark
    needs. The others skip the hold-out, as `NearMarginClassifier` does."""
    if name not in LARGE_SETS:
        return engine.train(split.X, split.y, holdout=0)
    if not (path := folder / "models" / f"{name}-{number}.joblib").exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        engine.save(engine.train(split.X, split.y), path)
    return engine.load(path)
