"""F1 on published pairs and on whole tables."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from nearmargin_client import Model
from sklearn.metrics import precision_recall_fscore_support

from benchmarks.common import timed
from benchmarks.matching.bench import Bench, Labelled, Row, Score, entities_of, records, serving

QUESTIONS_PER_ROUND = 10
PAIRS_PER_REQUEST = 500


def pairs(options: Namespace) -> Iterator[Row]:
    """F1 at 0.5 on the published test pairs, after training on the training pairs."""
    folder = options.data / "records" / "pairs"
    with serving() as bench:
        for name in options.names or _names(folder, "-rows.csv.gz"):
            yield _published(bench, folder, name)


def tables(options: Namespace) -> Iterator[Row]:
    """Pairwise F1 of whole tables, with no labels and after answering the model's questions."""
    with serving() as bench:
        for name in options.names or _names(options.data / "records" / "entities", ".csv.gz"):
            yield {"table": name} | _whole(bench, Labelled.read(options.data, name), options.rounds)


def _names(folder: Path, suffix: str) -> list[str]:
    names = sorted(path.name.removesuffix(suffix) for path in folder.glob(f"*{suffix}"))
    if not names:
        raise FileNotFoundError(folder / f"*{suffix}")
    return names


def _published(bench: Bench, folder: Path, name: str) -> Row:
    rows, train, test = (folder / f"{name}-{part}.csv.gz" for part in ("rows", "train", "test"))
    seconds, model = timed(partial(bench.client.train, rows, pairs=train, source_column="source"))

    by_id = {record["id"]: record for record in records(pd.read_csv(rows))}
    marked = pd.read_csv(test)
    asked = [(by_id[a], by_id[b]) for a, b in zip(marked["a"], marked["b"], strict=True)]
    probabilities = []
    for start in range(0, len(asked), PAIRS_PER_REQUEST):
        probabilities += model.match(asked[start : start + PAIRS_PER_REQUEST])["probabilities"]
    same = np.array(probabilities) >= 0.5
    precision, recall, f1, _ = precision_recall_fscore_support(
        marked["same"], same, average="binary"
    )
    return {"set": name, "F1": f1, "precision": precision, "recall": recall, "seconds": seconds}


def _whole(bench: Bench, table: Labelled, rounds: int) -> Row:
    seconds, (model, entities) = timed(partial(bench.resolve, table))
    before = Score.of(entities, table.truth)
    teaching, model = timed(partial(_taught, model, table.truth, rounds))
    after = Score.of(entities_of(model), table.truth)
    return {
        "rows": f"{len(entities):,}",
        "F1, no labels": before.f1,
        "pairs wrong / missed": before.errors,
        "seconds": seconds,
        f"F1, {rounds * QUESTIONS_PER_ROUND} answers": after.f1,
        "then wrong / missed": after.errors,
        "seconds for them": teaching,
    }


def _taught(model: Model, truth: pd.Series, rounds: int) -> Model:
    """The truth answers its questions, until the rounds or the questions run out."""
    for _ in range(rounds):
        asked = [(each["a"], each["b"]) for each in model.questions(limit=QUESTIONS_PER_ROUND)]
        if not asked:
            break
        model = model.revise(pairs=[(a, b, bool(truth[a] == truth[b])) for a, b in asked])
    return model
