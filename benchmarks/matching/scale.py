"""Time and memory as made-up people multiply, and then one new record at a time."""

import time
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from statistics import median
from typing import Any

import orjson
import pandas as pd
from nearmargin_client import Model
from sklearn.datasets import load_wine

from benchmarks.common import timed
from benchmarks.matching.bench import Bench, Labelled, Row, Score, records, serving
from benchmarks.people import people
from benchmarks.server import until

NEW_RECORDS, ADDITIONS = 300, 5


def scale(options: Namespace) -> Iterator[Row]:
    """Seconds, memory and F1 on made-up people, and the time to match or add one more."""
    for rows in options.rows:
        everyone = people(rows + NEW_RECORDS).to_pandas()
        table, new = Labelled.of(everyone[:rows]), everyone[rows:].drop(columns="entity")
        with serving() as bench:  # a new one, so that its high-water marks are this job's
            resolving = partial(timed, partial(bench.resolve, table))
            peak, (seconds, (model, entities)) = bench.server.peak_memory(resolving)
            ours = _latency(bench, model, new.drop(columns="id"))
            plain = _plain_latency(bench)
            additions = _additions(bench, model, new)
        yield {
            "rows": f"{rows:,}",
            "seconds": seconds,
            "peak MB": round(peak),
            "F1": Score.of(entities, table.truth).f1,
            "one record, ms": ours * 1000,
            "a small classifier's": plain * 1000,
            "ratio": ours / plain,
            "added and served, seconds": median(additions),
            "the slowest": max(additions),
        }


def _latency(bench: Bench, model: Model, queries: pd.DataFrame) -> float:
    """The median seconds of one-row requests."""
    bodies = (orjson.dumps({"records": [record]}) for record in records(queries))
    return median(bench.server.latencies(f"/models/{model.id}/predict", bodies))


def _plain_latency(bench: Bench) -> float:
    """Of a classifier with the defaults, on the 178 rows of wine."""
    X, y = load_wine(return_X_y=True, as_frame=True)
    return _latency(bench, bench.client.train(X, y), X)


def _additions(bench: Bench, model: Model, new: pd.DataFrame) -> list[float]:
    """For each of a few strangers, the seconds from its POST until the alias knows it."""
    bench.client.set_alias("people", model.id)
    served = bench.client.model("people")

    def is_known(record: dict[str, Any]) -> bool:
        without_id = {name: value for name, value in record.items() if name != "id"}
        return served.predict([without_id]) != [None]

    seconds: list[float] = []
    for record in records(new.dropna()):
        if is_known(record):
            continue
        started = time.perf_counter()
        bench.client.feedback("people", [record])
        until(partial(is_known, record))
        seconds.append(time.perf_counter() - started)
        if len(seconds) == ADDITIONS:
            break
    return seconds
