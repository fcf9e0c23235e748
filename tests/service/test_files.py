"""Files through a real server. What their cells mean is in tests/engine/test_tables.py."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest

import engine
from tests.samples import blobs
from tests.server import assert_problem

X, y = blobs(60, spread=2)
FRAME = pd.DataFrame(
    {
        "order_id": [f"=A{row}" for row in range(60)],
        "size": np.where(np.arange(60) % 9 == 4, np.nan, X[:, 0].round(2)),
        "colour": pd.Categorical(np.where(X[:, 1] > 0, "red", "blue")),
        "day": pd.Timestamp("2021-03-13") + pd.to_timedelta((20 * X[:, 2]).round(), "D"),
        "paid": X[:, 3] > 0,
        "note": [f"door {row}" for row in range(60)],
        "kind": np.array(["=SUM(A1)", "<b>x</b>", "-plain"])[y],
    }
)
CSV = FRAME.to_csv(index=False).encode()


def train(server, content, **params):
    defaults = {"wait": 60, "algorithm": "rca", "time_column": "none"}
    response = server.http.post("/models", content=content, params=defaults | params)
    assert response.status_code == 201, response.text
    return response.json()


def write_workbook(file):
    with pd.ExcelWriter(file) as writer:
        FRAME.to_excel(writer, startrow=2, index=False)
        for cell in (cell for row in writer.book.active for cell in row if cell.data_type == "f"):
            cell.data_type = "s"  # openpyxl would save text that starts with = as a formula


@pytest.fixture(scope="module")
def messy(server):
    return train(server, CSV)


def test_the_model_says_how_its_file_was_read(server, messy):
    data = messy["data"]
    assert data["format"].items() >= {"type": "csv", "delimiter": ",", "header": True}.items()
    assert [tuple(feature.values()) for feature in data["features"]] == [
        ("size", "number", 7),
        ("colour", "category", 0),
        ("day", "date", 0),
        ("paid", "boolean", 0),
    ]
    assert [ignored["name"] for ignored in data["ignored"]] == ["order_id", "note"]
    metric = server.get(messy, "/metric")
    assert metric["features"] == [
        "size",
        "size=(blank)",
        "colour=blue",
        "colour=red",
        "day",
        "paid",
    ]
    assert list(metric["importance"]) == ["size", "colour", "day", "paid"]


@pytest.mark.parametrize(
    "write",
    [
        lambda file: FRAME.to_csv(
            file, sep=";", decimal=",", date_format="%d/%m/%Y", compression="gzip"
        ),
        write_workbook,
        FRAME.to_parquet,
        lambda file: FRAME.to_json(file, orient="records", lines=True, date_format="iso"),
    ],
    ids=["csv", "xlsx", "parquet", "jsonl"],
)
def test_every_format_gives_the_same_model_and_the_same_points(server, messy, write):
    write(file := io.BytesIO())
    assert server.get(train(server, file.getvalue()), "/metric") == server.get(messy, "/metric")
    path = f"/models/{messy['id']}/transform"
    sent = server.http.post(path, files={"file": file.getvalue()}).json()
    as_csv = server.http.post(path, content=CSV).json()
    assert sent | {"lines": None} == as_csv | {"lines": None}


def test_a_data_frame_in_python_works_as_its_file_does(server):
    model = train(server, CSV, holdout=0)
    unused = [column["name"] for column in model["data"]["ignored"]]
    estimator = engine.NearMarginClassifier(algorithm="rca", ignore=unused, time_column="none").fit(
        FRAME.drop(columns="kind"), FRAME["kind"]
    )
    np.testing.assert_array_equal(estimator.components_, server.get(model, "/metric")["L"])
    moved = FRAME.assign(size=FRAME["size"] + 2, colour="green")
    answer = server.http.post(f"/models/{model['id']}/predict", content=moved.to_csv()).json()
    assert estimator.predict(moved[moved.columns[::-1]]).tolist() == answer["predictions"]
    assert answer["warnings"][0]["code"] == "unseen_category"


def test_ids_come_back_with_neighbours_and_suspects(server, messy):
    answer = server.http.post(
        f"/models/{messy['id']}/predict?include=neighbors", content=CSV
    ).json()
    assert (
        [near["id"] for (near,) in answer["neighbors"]]
        == answer["ids"]
        == FRAME["order_id"].tolist()
    )
    assert all(
        each["id"] == f"=A{each['row']}" for each in server.get(messy, "/margins")["suspects"]
    )
    beside = server.train(X, y, ids=list(range(100, 160)))
    assert server.predict(beside, X[7:8], include=["neighbors"])["neighbors"][0][0]["id"] == 107


@pytest.mark.parametrize("query", ["", "?include=margins", "?errors=skip"])
def test_each_answer_from_a_file_has_its_line(server, query):
    model = server.train(X[:, :2], y, algorithm="euclidean")
    path, content = f"/models/{model['id']}", "x0,x1\n0,1\n\n9,0\n,\n1,1\n"
    for route in "predict" + query, "transform", "neighbors":
        assert server.http.post(f"{path}/{route}", content=content).json()["lines"] == [2, 4, 6]
    headers = {"accept": "text/csv"}
    table = server.http.post(f"{path}/predict{query}", content=content, headers=headers).text
    assert [row["line"] for row in csv.DictReader(io.StringIO(table))] == ["2", "4", "6"]
    assert "lines" not in server.predict(model, X[:1, :2])


def test_a_csv_answer_keeps_formulas_as_text(server, messy):
    path = f"/models/{messy['id']}/predict?include=probabilities,margins,sets&alpha=0.5"
    response = server.http.post(path, content=CSV, headers={"accept": "text/csv"})
    assert response.headers["content-type"].startswith("text/csv")
    rows, answer = (
        list(csv.DictReader(io.StringIO(response.text))),
        server.http.post(path, content=CSV).json(),
    )
    assert [(row["id"], row["prediction"]) for row in rows[:3]] == [
        ("'=A0", "'=SUM(A1)"),
        ("'=A1", "<b>x</b>"),
        ("'=A2", "'-plain"),
    ]
    assert [float(row["margin"]) for row in rows] == answer["margins"]
    assert [float(row["probability_-plain"]) for row in rows] == [
        p[0] for p in answer["probabilities"]
    ]


def test_an_ambiguous_or_damaged_file_is_refused_and_leaves_nothing(server):
    before, content = server.files(), b'a,y\n"1,234",x\n"5,678",z\n'
    assert_problem(server.http.post("/models", content=content), 422, "ambiguous_file", "`decimal`")
    assert_problem(
        server.http.post("/models", content=gzip.compress(CSV)[:-9]), 400, "unreadable_body", "gzip"
    )
    assert {path for path in server.files() - before if path.suffix != ".joblib"} == set()
    assert train(server, content, decimal=",")["data"]["format"]["decimal"] == ","


def test_a_large_file_in_a_form_is_read_whole(server, model):
    rows = b"a,b,c,d\n" + b"3.0000000000,0.0000000000,0.0000000000,0.0000000000\n" * 30_000
    answer = server.http.post(f"/models/{model['id']}/predict", files={"file": rows})
    assert answer.json()["predictions"] == ["x"] * 30_000
