"""Bad requests to train. Each names its cause, and stores nothing."""

import gzip
import json

import pytest

from tests.samples import ROOT, blobs, csv_of
from tests.server import assert_problem

X, y = blobs(30)
GOOD = {"X": X.tolist(), "y": y.tolist()}


@pytest.fixture(autouse=True)
def nothing_is_stored(server):
    newest, files = server.http.get("/models?limit=1").json()["models"], server.files()
    for model in newest:
        server.get(model, wait=60)
    yield
    assert [m["id"] for m in server.http.get("/models?limit=1").json()["models"]] == [
        m["id"] for m in newest
    ]
    assert {path for path in server.files() - files if path.suffix != ".joblib"} == set()


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"X": [[1], [2]], "y": ["a", "a"]}, ["one class", "'a'"]),
        ({"X": [], "y": []}, ["no rows"]),
        (b"a,label\n", ["no rows"]),
        ({"X": [[1], [2], [3]], "y": [0, 1]}, ["3 rows", "y has 2"]),
        ({"X": [[1, 2], [3]], "y": [0, 1]}, ["row 1 has 1", "row 0 has 2"]),
        (b"a,b,label\n1,2,x\n3,y\n", ["have 2 values", "The first is row 1."]),
        (GOOD | {"groups": ["a"] * 30}, ["one group"]),
        (GOOD | {"groups": ["a", "b"]}, ["groups has 2"]),
        (GOOD | {"groups": ["a", "b", None] * 10}, ["needs a group", "The first is row 2."]),
        ({"X": [1, 2], "y": [0, 1]}, ["Row 0"]),
        ({"X": [[], []], "y": [0, 1]}, ["no feature"]),
        ({"X": [[1], [2]]}, ["`y`"]),
        ({"y": [0, 1]}, ["records"]),
        ({"X": [[1], [2]], "y": [0, [1]]}, ["Row 1", "label"]),
        ({"X": [[1], [[2]]], "y": [0, 1]}, ["Row 1", "'x0'"]),
        ({"X": [[1], [2]], "y": [0, 1], "feature_names": ["a", "b"]}, ["2 names", "1 columns"]),
        ({"records": [{"a": 1, "y": 0}, 7]}, ["Row 1"]),
        ({"X": X.tolist(), "y": X[:, 0].tolist(), "task": "classification"}, ["regression"]),
        (csv_of([*X.tolist(), [1, "oops", 3, 4]], [*y, 0]), ["Row 30", "'f1'", "oops"]),
        (b'{"X": [[1, 2], [3, Infinity]], "y": [0, 1]}', ["Row 1", "'x1'"]),
        (b'{"X": [[1e999], [2]], "y": [0, 1]}', ["Row 0", "'x0'"]),
        (b'{"X": [[1], [2]], "y": [0, Infinity]}', ["Row 1", "label"]),
        ({"X": [[1], [1e200]], "y": [0, 1], "scaling": "none"}, ["Row 1", "too large"]),
    ],
)
def test_bad_rows_are_refused(server, body, words):
    content = body if isinstance(body, bytes) else json.dumps(body)
    assert_problem(server.http.post("/models", content=content), 422, "invalid_data", *words)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"algoritm": "simba"}, ["`algoritm`", "Did you mean `algorithm`?"]),
        ({"algorithm": "simbaa"}, ["`algorithm`", "'simba'"]),
        ({"algorithm": "simba", "params": {"max_itr": 1}}, ["`params.max_itr`", "`max_iter`"]),
        ({"algorithm": "simba", "params": {"learning_rate": 0}}, ["`params.learning_rate`"]),
        ({"params": {"max_iter": 1}}, ["`algorithm`"]),
        ({"algorithm": "simba", "k": 3}, ["`k`", "1nn"]),
        ({"classifier": "knn", "k": 25}, ["largest `k` is 24", "`holdout`"]),
        ({"classifier": "knn", "k": 31, "holdout": 0}, ["largest `k` is 30"]),
        ({"classifier": "knn", "k": 2, "classifier_params": {"k": 3}}, ["differ"]),
        ({"classifier": "rbwnn", "classifier_params": {"regoin": 3}}, ["`region`"]),
        ({"pca": 5}, ["largest `pca` is 4"]),
        ({"algorithm": "rca", "params": {"n_components": 5}}, ["largest `n_components` is 4"]),
        ({"algorithm": "nca", "pca": 2, "params": {"n_components": 3}}, ["`n_components` is 2"]),
        ({"algorithm": "frobmetric", "params": {"triplets": [[0, 1, 30]]}}, ["0 to 29"]),
        ({"algorithm": "boostmetric", "params": {"triplets": [[0, 1]]}}, ["`params.triplets`"]),
        ({"class_weight": {"7": 2}}, ["`class_weight`", "'7'", "0, 1, 2"]),
        ({"class_weight": {"1": -2}}, ["`class_weight`"]),
        ({"cv": 31}, ["`cv`", "30 rows"]),
        ({"cv": 3, "groups": [0, 1] * 15}, ["`cv`", "2 groups"]),
        ({"time_budget": 0}, ["`time_budget`"]),
        ({"holdout": 1}, ["`holdout`"]),
        ({"seed": -1}, ["`seed`"]),
        ({"metadata": {"a": "x" * 20_000}}, ["`metadata`", "16 KiB"]),
    ],
)
def test_bad_options_are_refused(server, options, words):
    assert_problem(server.http.post("/models", json=GOOD | options), 422, "invalid_option", *words)


@pytest.mark.parametrize(
    "query",
    [
        "wait=nan",
        "wait=inf",
        "wait=601",
        "holdout=nan",
        "params=no",
        "label=lable",
        "label=5",
        "x=1",
    ],
)
def test_bad_options_in_the_query_are_refused(server, query):
    response = server.http.post(f"/models?{query}", content=csv_of(X, y))
    assert_problem(response, 422, "invalid_option", f"`{query.partition('=')[0]}`")


@pytest.mark.parametrize(
    "request_",
    [
        {"content": b""},
        {"content": b'{"X": [[1, 2]'},
        {"content": b'{"X": [[1], [2]], "y": ["\\ud800", "b"]}'},
        {"content": bytes(range(256))},
        {"files": {"rows": ("rows.csv", b"a,b\n1,2\n")}},
        {"content": b"a,b\n1,2\n", "headers": {"content-type": "multipart/form-data"}},
        {"content": b"a,b\n1,2\n", "headers": {"content-type": "multipart/form-data; boundary=x"}},
        {"files": [("file", b"a,b\n1,2\n"), ("file", b"a,b\n3,4\n")]},
        {  # cut off, so that its last option would be lost
            "content": b'--x\r\nContent-Disposition: form-data; name="file"\r\n\r\na,b\n1,2\n'
            b'\r\n--x\r\nContent-Disposition: form-data; name="label"\r\n\r\na',
            "headers": {"content-type": "multipart/form-data; boundary=x"},
        },
    ],
)
def test_an_unreadable_body_is_refused(server, request_):
    assert_problem(server.http.post("/models", **request_), 400, "unreadable_body")


@pytest.mark.parametrize("depth", [32, 100_000])
def test_deep_json_is_refused(server, depth):
    body = '{"X": [[1], [2]], "y": [0, 1], "metadata": ' + "[" * depth + "]" * depth + "}"
    assert_problem(server.http.post("/models", content=body), 413, "too_large", "nesting")


def test_the_usual_slips_with_curl_are_named(server, model):
    no_at_sign = server.http.post(f"/models/{model['id']}/predict", content=b"examples/wine.csv")
    assert_problem(no_at_sign, 400, "unreadable_body", "put @ before it")
    with_dash_d = (ROOT / "examples/wine.csv").read_bytes().replace(b"\n", b"")
    assert_problem(server.http.post("/models", content=with_dash_d), 422, "invalid_data", "-d")


@pytest.mark.parametrize(
    ("request_", "place"),
    [
        ({"json": {"X": [[1, 2, 3, 4], [1, "x", 3, 4]]}}, {"row": 1, "column": "b"}),
        ({"json": {"X": [[1, 2, 3, 4]], "alpha": 7}}, {"option": "alpha"}),
        ({"json": {"X": [[1, 2, 3, 4]], "k": 10**6}}, {"option": "k"}),
        ({"content": b"a,b,c\n1,2,3\n"}, {"column": "d"}),
        ({"content": gzip.compress(b"a,b,c,d\n1,2,x,4\n")}, {"row": 0, "column": "c"}),
    ],
    ids=["a cell", "an option", "a size", "a column", "in another process"],
)
def test_a_refusal_gives_the_place_at_fault(server, model, request_, place):
    problem = server.http.post(f"/models/{model['id']}/predict", **request_).json()
    assert {key: problem[key] for key in problem.keys() & {"option", "row", "column"}} == place
