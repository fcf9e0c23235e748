"""Similar rows under filters, every row's point, pairs, and a number's routes."""

import io

import numpy as np
import pandas as pd
import pytest

from tests.samples import blobs, distances
from tests.server import assert_problem

rng = np.random.default_rng(0)
ROWS = 3000
HOUSES = pd.DataFrame(
    {
        "key": [f"h{at}" for at in range(ROWS)],
        "area": rng.uniform(30, 300, ROWS).round(1),
        "town": rng.choice(["Ames", "Boone", "Colo"], ROWS, p=[0.89, 0.1, 0.01]),
        "sold": pd.to_datetime(rng.integers(14000, 15000, ROWS), unit="D").strftime("%d/%m/%Y"),
        "year": rng.integers(1990, 2011, ROWS),
        "agent": rng.choice(["007", "=1+1"], ROWS),
    }
).assign(price=lambda rows: (rows.area * rng.lognormal(7, 0.1, ROWS)).round(2))
SOLD, CSV = pd.to_datetime(HOUSES.sold, dayfirst=True), HOUSES.to_csv(index=False)


@pytest.fixture(scope="module")
def path(server):
    options = {"algorithm": "agop", "carry": "year,agent", "refit": False, "wait": 100}
    options |= {"time_column": "none"}  # so that the date parts houses that are otherwise alike
    return server.http.post("/models", content=CSV, params=options).headers["location"]


@pytest.fixture(scope="module")
def points(server, path):
    return np.array(server.http.post(f"{path}/transform", content=CSV).json()["Z"])


@pytest.mark.parametrize(
    ("where", "passes"),
    [
        ({}, HOUSES.area > 0),
        ({"town": "Colo"}, HOUSES.town == "Colo"),
        (
            {"town": {"not_in": ["Ames"]}, "year": {"gte": 2000}},
            (HOUSES.town != "Ames") & (HOUSES.year >= 2000),
        ),
        (
            {"agent": "007", "price": {"lt": 200_000}},
            (HOUSES.agent == "007") & (HOUSES.price < 200_000),
        ),
        ({"sold": {"gt": "2010-01-31"}}, SOLD > "2010-01-31"),
        ({"town": {"in": ["Nowhere"]}}, HOUSES.area < 0),
        ({"town": [{"not_in": ["Ames"]}, {"not_in": ["Colo"]}]}, HOUSES.town == "Boone"),
    ],
)
def test_neighbours_equal_a_brute_force_under_any_filter(server, path, points, where, passes):
    asked = {"ids": HOUSES.key[:40].tolist(), "where": where, "k": 7}
    found = server.http.post(f"{path}/neighbors", json=asked).json()["neighbors"]
    apart = np.where(passes, distances(points[:40], points), np.inf)
    apart[range(40), range(40)] = np.inf
    for near, own in zip(found, apart, strict=True):
        expected = [row for row in np.argsort(own)[:7] if own[row] < np.inf]
        assert [each["row"] for each in near] == expected
        assert [each["line"] for each in near] == [row + 2 for row in expected]
        assert [each["distance"] for each in near] == pytest.approx(own[expected])


def test_values_come_back_as_they_were_sent(server, path):
    fields = ",".join(HOUSES.columns)
    query = {"fields": fields, "max_distance": 0}
    ((found,),) = server.http.post(
        f"{path}/neighbors", content=HOUSES[5:6].to_csv(index=False), params=query
    ).json()["neighbors"]
    assert found["fields"] == HOUSES.iloc[5].to_dict()
    assert (
        server.http.get(f"{path}/rows?limit=6&fields={fields}").json()["rows"][5]["fields"]
        == found["fields"]
    )
    (suspect,) = server.http.get(f"{path}/margins?limit=1&fields=sold").json()["suspects"]
    assert suspect["fields"] == {"sold": HOUSES.sold[suspect["row"]]}


def test_a_columns_values_are_listed_with_the_commonest_first(server, path):
    columns = server.http.get(f"{path}/columns").json()["columns"]
    assert {each["name"]: (each["type"], each["values"][:3]) for each in columns} == {
        "area": ("number", []),
        "town": ("category", ["Ames", "Boone", "Colo"]),
        "sold": ("date", []),
        "year": ("carried", HOUSES.year.value_counts().index[:3].tolist()),
        "agent": ("carried", HOUSES.agent.value_counts().index.tolist()),
    }


@pytest.mark.parametrize(
    "where",
    [
        {"twon": "Ames"},
        {"year": {"gte": "recent"}},
        {"town": {"gt": "A"}},
        {"town": 5},
        {"area": True},
    ],
)
def test_a_bad_filter_is_named(server, path, where):
    response = server.http.post(f"{path}/neighbors", json={"ids": ["h1"], "where": where})
    assert_problem(response, 422, "invalid_option", next(iter(where)))


def test_vectors_are_every_rows_point_in_each_form(server, path, points):
    def get(kind):
        return io.BytesIO(server.http.get(f"{path}/vectors", headers={"Accept": kind}).content)

    parquet, csv = pd.read_parquet(get("*/*")), pd.read_csv(get("text/csv"))
    assert parquet.id.tolist() == csv.id.tolist() == HOUSES.key.tolist()
    moved = server.http.post(
        f"{path}/transform", content=CSV, headers={"Accept": "application/x-npy"}
    )
    for own in (
        np.stack(parquet.vector),
        csv.iloc[:, 2:],
        np.load(get("application/x-npy")),
        np.load(io.BytesIO(moved.content)),
    ):
        np.testing.assert_allclose(own, points, atol=1e-12)


def test_a_numbers_routes_answer_or_say_that_they_have_no_meaning(server, path):
    assert server.http.get(path).json()["task"] == "regression"
    others = HOUSES.assign(area=HOUSES.area + 0.05).to_csv(index=False)
    assert server.http.post(f"{path}/evaluate", content=others).json()["r2"] > 0.8
    assert "RMSE" in server.http.get(f"{path}/importance/plot").text
    tensor = {
        "name": "X",
        "shape": [1, 3],
        "datatype": "BYTES",
        "data": [100, "Ames", "2010-01-31"],
    }
    number, interval, _ = server.http.post(f"/v2{path}/infer", json={"inputs": [tensor]}).json()[
        "outputs"
    ]
    assert interval["data"][0] < number["data"][0] < interval["data"][1]
    for part in ("bound", "curve", "history", "margins/plot"):
        assert_problem(server.http.get(f"{path}/{part}"), 422, "invalid_option", "no meaning")
    assert_problem(
        server.http.post(f"{path}/predict?include=sets", content=CSV),
        422,
        "invalid_option",
        "no meaning",
    )


@pytest.mark.parametrize("repeats", [1, 2])
def test_methods_are_compared_by_their_rmse(server, repeats):
    query = {
        "wait": 100,
        "methods": '["euclidean", {"algorithm": "agop", "classifier": "knn", "k": 20}]',
        "repeats": repeats,
    }
    outcome = server.http.post("/comparisons", content=CSV, params=query).json()
    assert outcome["results"][0]["error"] > outcome["results"][1]["error"] > 10_000
    assert outcome["pairs"][0]["p_value"] < 0.2


def marked(y, count, seed):
    ends = np.random.default_rng(seed).integers(len(y), size=(count, 2))
    return [{"a": a, "b": b, "same": bool(y[a] == y[b])} for a, b in ends.tolist() if a != b]


@pytest.mark.parametrize("form", ["json", "file"])
def test_pairs_teach_a_metric_and_calibrated_matches(server, form):
    (X, y), (new, truth) = blobs(800, width=12), blobs(1000, width=12, seed=1)
    if form == "json":
        response = server.post_rows("/models", X, wait=100, pairs=marked(y, 4000, 0))
    else:
        files = {
            "file": pd.DataFrame(X).add_prefix("x").to_csv(index=False),
            "pairs": pd.DataFrame(marked(y, 4000, 0)).to_csv(index=False),
        }
        response = server.http.post(
            "/models?wait=100", files={k: v.encode() for k, v in files.items()}
        )
    model = response.json()
    assert model["evaluation"]["auc"] > max(0.95, model["evaluation"]["baseline_auc"] + 0.1)
    assert (model["task"], "pairs" in model["options"], model["warnings"]) == ("pairs", False, [])
    pairs = marked(truth, 2000, 1)
    asked = [{side: new[pair[side]].tolist() for side in "ab"} for pair in pairs]
    said = np.array(
        server.http.post(f"/models/{model['id']}/match", json={"pairs": asked}).json()[
            "probabilities"
        ]
    )
    gaps = np.bincount((said * 5).astype(int), said - [pair["same"] for pair in pairs])
    assert np.abs(gaps).sum() / len(pairs) < 0.04
    assert_problem(
        server.post_rows(f"/models/{model['id']}/predict", X), 422, "invalid_option", "/match"
    )


def test_rows_of_one_class_match(server, model):
    a, b, c = blobs(3, spread=0.1)[0].tolist()
    said = server.http.post(
        f"/models/{model['id']}/match", json={"pairs": [{"a": a, "b": a}, {"a": b, "b": c}]}
    ).json()
    assert said["distances"][0] == 0
    assert said["probabilities"] == pytest.approx([1, 0], abs=0.1)
