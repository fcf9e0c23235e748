"""One table from CSV to entities, beside Splink, with both sides on all cores."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial

from benchmarks.common import timed
from benchmarks.matching import peer
from benchmarks.matching.bench import Labelled, Row, Score, serving

THRESHOLDS = 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999


def splink(options: Namespace) -> Iterator[Row]:
    """Seconds and F1 on `historical`, beside Splink on DuckDB."""
    table = Labelled.read(options.data, "historical")
    theirs, (scored, entities) = timed(partial(peer.resolve, table.csv), options.repeats)

    def row(name: str, seconds: float, f1: float) -> Row:
        return {"": name, "seconds": seconds, "times as fast": theirs / seconds, "F1": f1}

    yield row(f"Splink, at {peer.THRESHOLD}", theirs, Score.of(entities, table.truth).f1)
    f1, best = max((Score.of(scored.entities(at), table.truth).f1, at) for at in THRESHOLDS)
    yield row(f"Splink, at its best threshold by the truth, {best}", theirs, f1)

    with serving() as bench:
        ours, (_, entities) = timed(partial(bench.resolve, table), options.repeats)
    yield row("nearmargin, from POST to entities", ours, Score.of(entities, table.truth).f1)
