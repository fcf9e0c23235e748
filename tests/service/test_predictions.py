from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from engine.rules import CLASSIFIERS
from tests.samples import blobs, csv_of, distances
from tests.server import assert_problem

X, y = blobs()
LABELS = np.array(list("xyz"))[y]
QUERIES = blobs(20, spread=2, seed=1)[0]
EVIDENCE = ["probabilities", "neighbors", "margins"]
every_classifier = pytest.mark.parametrize("classifier", CLASSIFIERS)


def transform(server, model, rows):
    return np.array(server.post_rows(f"/models/{model['id']}/transform", rows).json()["Z"])


def test_the_evidence_is_what_the_learned_space_shows(server, model):
    answer = server.predict(model, QUERIES, classifier="knn", k=5, include=EVIDENCE)
    apart = distances(transform(server, model, QUERIES), transform(server, model, X))
    assert (answer["model_id"], answer["classes"]) == (model["id"], ["x", "y", "z"])
    for at, row in enumerate(apart):
        nearest, own = row.argsort()[:5], answer["predictions"][at] == LABELS
        assert answer["neighbors"][at] == [
            {
                "row": i,
                "id": None,
                "label": LABELS[i],
                "distance": pytest.approx(row[i]),
                "weight": 0.2,
            }
            for i in nearest
        ]
        assert answer["margins"][at] == pytest.approx((row[~own].min() - row[own].min()) / 2)


def test_rbwnn_gives_its_weights_and_its_own_distances(server, model):
    answer = server.predict(model, QUERIES, classifier="rbwnn", include=["weights", "neighbors"])
    weights = np.array(answer["weights"])
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    apart = distances(transform(server, model, QUERIES), transform(server, model, X), weights)
    reported = [[neighbor["distance"] for neighbor in row] for row in answer["neighbors"]]
    np.testing.assert_allclose(reported, np.sort(apart)[:, :3])


@every_classifier
def test_a_training_row_and_a_distant_row_get_sound_probabilities(server, model, classifier):
    answer = server.predict(
        model, [X[7].tolist(), [1e6] * 4], classifier=classifier, include=EVIDENCE
    )
    assert answer["neighbors"][0][0]["row"] == 7
    assert answer["neighbors"][0][0]["distance"] == 0
    probabilities = np.array(answer["probabilities"])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.min() >= 0
    assert [answer["classes"][best] for best in probabilities.argmax(1)] == answer["predictions"]


@every_classifier
def test_an_answer_is_the_same_alone_and_in_a_batch(server, model, classifier):
    rows = np.vstack([(X[:300:3] + X[1:300:3]) / 2] * 3)  # midway between two classes
    batch = server.predict(model, rows, classifier=classifier, include=EVIDENCE)
    for at in (0, 41, 89):
        alone = server.predict(model, rows[at : at + 1], classifier=classifier, include=EVIDENCE)
        assert all(alone[key] == [batch[key][at]] for key in ["predictions", *EVIDENCE])


@pytest.mark.parametrize("labels", [["a", "b"], ["b", "a"]])
def test_a_tie_goes_to_the_lowest_row_whatever_the_classes_are_called(server, labels):
    model = server.train([[0], [2]], labels, "euclidean")
    assert server.predict(model, [[1]])["predictions"] == labels[:1]
    assert server.predict(model, [[1]], classifier="knn", k=2)["predictions"] == labels[:1]


def test_named_columns_match_in_any_order_and_among_others(server, model):
    expected = server.predict(model, QUERIES)["predictions"]
    shuffled = [["note", *row[::-1], "x"] for row in QUERIES]
    names = ["extra", "d", "c", "b", "a", "y"]
    records = [dict(zip(names, row, strict=True)) for row in shuffled]
    for form in [
        {"content": csv_of(shuffled, names=names)},
        {"files": {"file": csv_of(shuffled, names=names)}},
        {"json": {"records": records}},
        {"json": {"X": shuffled, "feature_names": names}},
    ]:
        assert (
            server.http.post(f"/models/{model['id']}/predict", **form).json()["predictions"]
            == expected
        )


def test_unnamed_rows_may_keep_the_labels_place(server):
    model = server.http.post(
        "/models?wait=60&algorithm=euclidean", content=b"y,a\nlo,0\nhi,9\n"
    ).json()
    assert server.predict(model, [["?", 8]])["predictions"] == ["hi"]
    assert server.predict(model, [[1]])["predictions"] == ["lo"]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (b"1 2", [1, 2]),
        (b"-1 +1", [-1, 1]),
        (b"0.5 2", [0.5, 2.0]),
        (b"01 1", ["01", "1"]),
        (b"1.1 1.10", ["1.1", "1.10"]),
        (b"true FALSE", [True, False]),
        ([1, 2], [1, 2]),
        (["1", "2"], ["1", "2"]),
        ([True, False], [True, False]),
        ([True, 1], [True, 1]),
    ],
)
def test_labels_keep_their_type(server, labels, expected):
    if isinstance(labels, bytes):
        rows = b"a,label\n0,%b\n1,%b\n" % tuple(labels.split())
        model = server.http.post("/models?wait=60&algorithm=euclidean", content=rows).json()
    else:
        model = server.train([[0], [1]], labels, "euclidean")
    assert repr(server.predict(model, [[0], [1]])["predictions"]) == repr(expected)


@pytest.mark.parametrize("body", [b'{"X": []}', b'{"records": []}', b"a,b,c,d\n"])
def test_no_rows_give_empty_lists(server, model, body):
    path = f"/models/{model['id']}/predict?include=probabilities,neighbors&include=margins"
    answer = server.http.post(path, content=body).json()
    assert [answer[key] for key in ["predictions", *EVIDENCE]] == [[]] * 4


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        (b"a,b,d\n1,2,3\n", "invalid_data", ["'c'"]),
        (b'{"X": [[1, 2]]}', "invalid_data", ["2 columns", "4 features"]),
        (b'{"X": [[1,2,3,4], [1,2,Infinity,4]]}', "invalid_data", ["Row 1", "'c'"]),
        (b'{"X": [[1,1e999,3,4]]}', "invalid_data", ["Row 0", "'b'"]),
        (b'{"X": [[1,2,3,"inf"]]}', "invalid_data", ["Row 0", "'d'"]),
        (b"a,b,c,d\n1,2,3,4\nhigh,2,3,4\n", "invalid_data", ["Row 1", "'a'", "high"]),
        (b'{"X": [], "classifier": "knn", "k": 91}', "invalid_option", ["largest `k` is 90"]),
        (b'{"X": [], "k": 2}', "invalid_option", ["1nn"]),
        (b'{"X": [], "include": ["weights"]}', "invalid_option", ["rbwnn"]),
        (b'{"X": [], "include": ["neighbours"]}', "invalid_option", ["'neighbors'"]),
    ],
)
def test_bad_rows_and_options_are_named(server, model, body, code, words):
    response = server.http.post(f"/models/{model['id']}/predict", content=body)
    assert_problem(response, 422, code, *words)


def test_a_value_that_overflows_only_once_scaled_is_refused(server):
    model = server.train([[0], [1e-100]], ["a", "b"], "euclidean")
    response = server.post_rows(f"/models/{model['id']}/predict", [[0], [1e100]])
    assert_problem(response, 422, "invalid_data", "Row 1", "overflow")


def test_each_of_simultaneous_calls_is_told_of_its_own_unfamiliar_rows(server, model):
    def unfamiliar(place):
        rows = [[1e6] * 4 if at == place else X[at].tolist() for at in range(3)]
        warnings = server.predict(model, rows).get("warnings", [])
        return [[*each["values"]["rows_by_column"].values()] for each in warnings]

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(unfamiliar, [0, 1, 2, 3] * 6)) == [[[[0]]], [[[1]]], [[[2]]], []] * 6


def test_a_table_and_a_tensor_are_warned_of_unfamiliar_rows_too(server, model):
    path, as_csv = f"/models/{model['id']}", {"accept": "text/csv"}
    table = server.http.post(f"{path}/predict", json={"X": [[1e6] * 4]}, headers=as_csv)
    assert table.headers["nearmargin-warnings"] == "unfamiliar_rows"
    tensor = {"name": "X", "shape": [1, 4], "datatype": "FP64", "data": [1e6] * 4}
    answer = server.http.post(f"/v2{path}/infer", json={"inputs": [tensor]}).json()
    assert "unfamiliar_rows" in answer["parameters"]["warnings"]


def test_simultaneous_calls_each_get_their_own_answer(server, model):
    def ask(k):
        include = ["neighbors", "margins"][: 1 + k % 2]
        return server.predict(model, QUERIES, classifier="knn", k=k, include=include)

    with ThreadPoolExecutor(12) as pool:
        for k, answer in enumerate(pool.map(ask, range(1, 49)), 1):
            assert {len(row) for row in answer["neighbors"]} == {k}
            assert ("margins" in answer) == (k % 2 == 1)


def test_small_requests_are_answered_while_a_large_body_is_in_flight(server, model):
    row, answered = b"[%b]," % b",".join(b"%r" % value for value in X[0].tolist()), []

    def body():
        yield b'{"X": ['
        for _ in range(4):
            yield row * 25_000
            answered.append(server.http.get("/healthz").status_code)
            answered.append(server.predict(model, X[1:2])["predictions"])
        yield row[:-1] + b"]}"

    answer = server.http.post(f"/models/{model['id']}/predict", content=body()).json()
    assert answered == [200, ["y"]] * 4
    assert answer["predictions"] == ["x"] * 100_001
    assert not list(server.data_dir.glob("scratch/api-*/*"))


def test_rows_after_a_stray_quote_are_answered_on_request(server, model):
    rows = 'a,b,c,d\n3,0,0,0\n3,0,0,"0\n-2,3,0,0\n-2,-3,0,0\n'
    answer = server.http.post(f"/models/{model['id']}/predict?errors=skip", content=rows).json()
    assert answer["predictions"] == ["x", None, "y", "z"]
    assert [error["row"] for error in answer["row_errors"]] == [1]
