"""Add a release's fixtures, from the present code: `python -m tests.released.refresh`.

Each format gets a folder of its own, which is never written again.
"""

import csv
import gzip
import io
import json
import shutil
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from engine.stored.schema import FORMAT
from tests.released import HERE
from tests.samples import ROOT, blobs, csv_of, customers
from tests.server import Server

DATA = HERE / f"format-{FORMAT}" / "data"
EXPECTED = DATA.with_name("expected.json.gz")
LONG_DAYS = 3660  # the most that a log or a batch may be kept
X, y = blobs(45, 3, spread=1.5)
ROWS = {"X": X.round(3).tolist(), "y": y.tolist()}
NEW_ROWS = {"X": blobs(6, 3, spread=2, seed=1)[0].round(3).tolist()}
CENTRES = {"X": [[3, 0, 0], [-1.5, 2.6, 0], [-1.5, -2.6, 0]]}
KINDS = {
    "auto": {},
    "guaranteed": {"algorithm": "simba", "classifier": "rbwnn", "refit": False},
    "folded": {"algorithm": "lmnn", "classifier": "knn", "cv": 2, "scaling": "rank", "pca": 2},
    "unscored": {"algorithm": "agop", "classifier": "local_ridge", "holdout": 0},
}
MIXED = csv_of(
    [
        [f"p{at}", f"s{at // 3}", a if at % 7 else "", "red" if b > 0 else "blue", f"2020-01-{day}"]
        for at, (a, b, _) in enumerate(ROWS["X"])
        for day in [10 + at % 15]
    ],
    ["abc"[label] for label in y],
    ["key", "site", "size", "colour", "day", "label"],
)
NEW_MIXED = {
    "records": [
        {"key": "n0", "size": 2.5, "colour": "red", "day": "2020-01-12"},
        {"key": "n1", "size": None, "colour": "green", "day": "2020-02-01"},
    ]
}


def content_of(response):
    """A table counts by its values, so that they may round differently."""
    if response.raise_for_status().headers["content-type"].startswith("text/csv"):
        return pd.read_csv(io.StringIO(response.text)).to_dict("list")
    return response.json()


def start(server, path, wait=100, params=None, **request):
    response = server.http.post(path, params={"wait": wait} | (params or {}), **request)
    assert response.status_code == (201 if wait else 202), response.text
    return response.headers["location"]


def write_ready_jobs(server):
    """Gives the requests whose answers must last."""
    models = {
        start(server, "/models", json=ROWS | options | {"name": name}): NEW_ROWS
        for name, options in KINDS.items()
    }
    roles = {"id_column": "key", "group_column": "site", "class_weight": "balanced"}
    mixed = start(server, "/models", content=MIXED, params=roles | {"algorithm": "nca"})
    changes = {"records": [NEW_MIXED["records"][1] | {"label": "d"}], "remove_ids": ["p4"]}
    once = {"json": changes, "headers": {"Idempotency-Key": "released"}}
    revised = start(server, f"{mixed}/examples", **once)
    for model in (mixed, revised):
        server.http.put("/aliases/live", json={"model_id": model.removeprefix("/models/")})
    comparison = start(server, "/comparisons", json=ROWS | {"methods": ["euclidean", "rca"]})

    requests = [{"method": "POST", "url": f"{mixed}/examples"} | once]
    requests += [{"method": "GET", "url": url} for url in (comparison, "/aliases")]
    for model, rows in (models | {mixed: NEW_MIXED, "/models/live": NEW_MIXED}).items():
        scored = server.http.get(model).json()["name"] != "unscored"
        include = "probabilities,neighbors,margins" + ",sets,novelty" * scored
        reads = ("", "/metric", "/margins?include=values", "/bound", "/history", "/rows")
        sends = (f"/predict?include={include}&alpha=0.3", "/predict?classifier=1nn", "/transform")
        requests += [{"method": "GET", "url": model + part} for part in reads]
        requests += [{"method": "POST", "url": model + part, "json": rows} for part in sends]
    writers = write_other_tasks, write_trends, write_matching, write_loop
    return requests + [request for writer in writers for request in writer(server)]


def write_other_tasks(server):
    """A number, text, pairs, and an alias whose version is a delta."""
    records = [
        {"size": a, "colour": "red" if b > 0 else "blue", "note": f"item {at % 9} of kind {at % 3}"}
        for at, (a, b, _) in enumerate(blobs(60, 3)[0].round(3).tolist())
    ]
    kinds, rows = [at % 3 for at in range(60)], {"records": records[:3]}
    prices = [3 * each["size"] + 5 * (each["colour"] == "red") + 20 for each in records]
    pairs = [{"a": at, "b": at + 1 + at % 3, "same": at % 3 == 2} for at in range(56)]
    number, text, paired = (
        start(server, "/models", json={"records": records} | options)
        for options in (
            {"y": prices, "task": "regression"},
            {"y": kinds, "text": ["note"], "text_model": "none", "ignore": ["colour"]},
            {"pairs": pairs, "task": "pairs"},
        )
    )
    server.http.put("/aliases/tended", json={"model_id": number.removeprefix("/models/")})
    change = {"records": [records[0] | {"size": 9}], "y": [50], "relabel": [{"row": 1, "label": 7}]}
    server.http.post("/aliases/tended/examples?wait=60", json=change).raise_for_status()
    sends = [f"{model}/predict?include=reasons" for model in (number, text, "/models/tended")]
    sends += [f"{number}/predict?include=intervals", f"{paired}/neighbors"]
    reads = number, text, paired, "/aliases/tended/history", "/aliases/tended/performance"
    return [{"method": "GET", "url": url} for url in reads] + [
        {"method": "POST", "url": url, "json": rows} for url in sends
    ]


def write_trends(server):
    """Of a class and of a number, on rows that are noisy enough to need one."""
    table, chance, left = customers(300, 0)
    records, requests = json.loads(table.to_json(orient="records", date_format="iso")), []
    for options, include in (
        ({"y": left.tolist()}, "probabilities"),
        ({"y": (chance + left / 4).tolist(), "task": "regression"}, "intervals"),
    ):
        model = start(server, "/models", json={"records": records, "refit": False} | options)
        assert "trees" in server.http.get(model).json()["trend"]
        url = f"{model}/predict?include={include},neighbors&max_neighbors=3"
        requests += [{"method": "POST", "url": url, "json": {"records": records[:5]}}]
    return requests


def write_matching(server):
    """Entities, under an alias whose version has a mark and an added record."""
    with (ROOT / "examples/customers.csv").open() as file:
        *records, new = islice(csv.DictReader(file), 121)
    options = {"task": "matching", "ignore": ["customer"]}
    model = start(server, "/models", json={"records": records} | options)
    server.http.put("/aliases/people", json={"model_id": model.removeprefix("/models/")})
    mark = {"a": records[0]["id"], "b": records[1]["id"], "same": True}
    change = {"records": [new], "pairs": [mark], "relearn": False}
    server.http.post("/aliases/people/examples?wait=60", json=change).raise_for_status()
    asked = {"records": records[2:5], "include": ["probabilities", "neighbors"]}
    return [
        {"method": "GET", "url": f"{model}/entities"},
        {"method": "GET", "url": "/models/people/entities"},
        {"method": "POST", "url": "/models/people/predict", "json": asked},
    ]


def write_loop(server):
    """A dated number, whose alias has logged answers, outcomes for some of them, and a batch."""
    records = [
        {"id": f"d{at}", "date": str(date(2020, 1, 1) + timedelta(5 * at)), "size": size}
        for at, size in enumerate(blobs(132, 3)[0][:, 0].round(3).tolist())
    ]
    sales = [round(50 + at / 4 + 3 * each["size"], 2) for at, each in enumerate(records)]
    model = start(server, "/models", json={"records": records[:120], "y": sales[:120]})
    settings = {"model_id": model.removeprefix("/models/"), "log_days": LONG_DAYS}
    server.http.put("/aliases/logged", json=settings).raise_for_status()
    later = {"records": records[120:]}
    batch = start(server, "/models/logged/batches", json=later)
    outcomes = {"ids": [each["id"] for each in records[120:126]], "y": sales[120:126]}
    server.http.post("/aliases/logged/examples?wait=60", json=outcomes).raise_for_status()
    return [
        {"method": "GET", "url": batch},
        {"method": "GET", "url": f"{batch}/result"},
        {"method": "GET", "url": "/aliases/logged/performance?by=size"},
        {"method": "POST", "url": "/models/logged/questions?limit=3"},
        {"method": "POST", "url": f"{model}/predict?include=intervals", "json": later},
    ]


def queue_jobs(server):
    """One of each task. The models must come to call the classes' centres 0, 1 and 2."""
    (parent,) = server.http.get("/models", params={"name": "guaranteed"}).json()["models"]
    return [
        start(server, "/models", 0, json=ROWS | {"algorithm": "rca"}),
        start(server, f"/models/{parent['id']}/examples", 0, json=CENTRES | {"y": [0, 1, 2]}),
        start(server, "/comparisons", 0, json=ROWS | {"methods": ["euclidean"], "repeats": 2}),
    ]


def keep(data):
    shutil.copytree(data / "artifacts", DATA / "artifacts")
    with closing(sqlite3.connect(data / "nearmargin.db")) as database:
        database.execute("VACUUM INTO ?", [str(DATA / "nearmargin.db")])


def write(path, document):
    path.write_bytes(gzip.compress(json.dumps(document, indent=1).encode(), mtime=0))


def main():
    DATA.mkdir(parents=True)  # which refuses to touch a released format's folder
    with TemporaryDirectory() as folder:
        with Server(folder, batch_days=LONG_DAYS) as server:
            answers = [
                {"request": each, "answer": content_of(server.http.request(**each))}
                for each in write_ready_jobs(server)
            ]
        with Server(folder, workers=0) as server:
            write(EXPECTED, {"answers": answers, "queued": queue_jobs(server)})
        keep(Path(folder, "data"))


if __name__ == "__main__":
    main()
