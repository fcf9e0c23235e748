"""Raw text with no options, beside logistic regression on TF-IDF, sentence vectors or both."""

import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import orjson
import pandas as pd
import tokenizers
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_union

import engine
from benchmarks.common import arguments, table, timed
from benchmarks.speed.bench import Bench, predict, train
from benchmarks.tables import auto
from engine._compute.arrays import Floats, slices
from engine.text.hub import download_model
from engine.text.sentences import import_onnxruntime
from engine.text.text_model import DEFAULT, DEFAULT_REVISION
from engine.warmup import warm_up

Line = tuple[str, float, float]  # a measure, our figure, and the peer's


class PlainEncoder:
    """As a caller would run it: onnxruntime's defaults, in padded batches sorted by length."""

    def __init__(self) -> None:
        snapshot = download_model(DEFAULT, DEFAULT_REVISION)
        self._session = import_onnxruntime().InferenceSession(snapshot / "onnx/model.onnx")
        splitter = tokenizers.Tokenizer.from_file(str(snapshot / "tokenizer.json"))
        splitter.padding = None
        self._tokenizer = splitter.compile()

    def __call__(self, texts: list[str]) -> Floats:
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        order, vectors = np.argsort(list(map(len, tokens))), np.empty((len(texts), 384))
        for rows in (order[at] for at in slices(len(texts), 32)):
            longest = len(tokens[rows[-1]])
            ids = np.array([tokens[row] + [0] * (longest - len(tokens[row])) for row in rows])
            given = {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": 0 * ids}
            vectors[rows] = np.sum(self._session.run(None, given)[0] * (ids > 0)[..., None], axis=1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def served(bench: Bench, rows: pd.DataFrame, test: pd.DataFrame, peers: Any) -> Iterator[Line]:
    server, encoder, content = bench.server, PlainEncoder(), rows.to_csv(index=False).encode()
    train(server, rows[::40].to_csv(index=False).encode())  # fetches the encoder
    for peer, options in {"tfidf": {"text_model": "none"}, "both": {}}.items():
        seconds, path = train(server, content, **options)
        said = predict(server, path, orjson.dumps({"X": test.text.tolist()}))
        yield (
            f"banking77's error {options or ''}",
            np.mean(said != test.target),
            peers[peer]["error"],
        )
    yield "A default job, s", seconds, timed(partial(encoder, rows.text.tolist()))[0]

    def ask(text: str) -> None:
        predict(server, path, orjson.dumps({"X": [text]}))

    def each(work: Any) -> float:
        times = [time.perf_counter(), *(work(text) or time.perf_counter() for text in texts)]
        return 1000 * statistics.median(np.diff(times))

    texts = test.text[::6].tolist()
    alone = each(lambda text: encoder([text]) is None)
    yield "One message, ms", each(ask), alone
    with ThreadPoolExecutor(16) as pool:
        seconds, _ = timed(lambda: list(pool.map(ask, texts)))
    yield "The same from 16 callers at once, ms a message", 1000 * seconds / len(texts), alone


def ten_rows_a_class(rows: pd.DataFrame, test: pd.DataFrame) -> Line:
    """Over three draws. The peer's features and penalty are the best on the test rows."""
    encoder, ours, theirs = PlainEncoder(), [], []
    tested = csr_array(encoder(test.text.tolist()))
    for seed in range(3):
        few = rows.groupby("target").sample(10, random_state=seed)
        ours.append(np.mean(engine.train(few).predict(test.text) != test.target))
        grams = make_union(
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True),
        ).fit(few.text)
        words = grams.transform(few.text), grams.transform(test.text)
        vectors = csr_array(encoder(few.text.tolist())), tested
        both = [hstack([a / 2**0.5, b], "csr") for a, b in zip(words, vectors, strict=True)]
        theirs.append(
            [
                1 - LogisticRegression(C=C).fit(X, few.target).score(X_test, test.target)
                for X, X_test in (words, vectors, both)
                for C in (10, 100)
            ]
        )
    return (
        "banking77's error, ten rows a class",
        float(np.mean(ours)),
        np.mean(theirs, axis=0).min(),
    )


def clothing(frame: pd.DataFrame, peers: Any) -> Line:
    X, y = frame.drop(columns="target"), frame.target
    folds = np.random.default_rng(0).permutation(len(frame)) % 3 == np.arange(3)[:, None]
    losses = [log_loss(y[test], auto(X[~test], y[~test], False)(X[test])) for test in folds]
    return "clothing's log-loss", np.mean(losses), min(each["log_loss"] for each in peers.values())


def main() -> None:
    data = arguments(__doc__).parse_args().data
    names = "banking77-train", "banking77-test", "clothing"
    rows, test, reviews = (pd.read_csv(data / f"tables/text/{name}.csv.gz") for name in names)
    peers = orjson.loads((data / "tables/text_peers.json").read_bytes())
    warm_up()
    with Bench(data, 0) as bench:
        lines = [*served(bench, rows, test, peers["banking77"])]
    lines += [ten_rows_a_class(rows, test), clothing(reviews, peers["clothing"])]
    print(table(["", "ours", "peer", "ratio"], [[*each, each[1] / each[2]] for each in lines], 4))


if __name__ == "__main__":
    main()
