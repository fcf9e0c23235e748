import json
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.stats import binomtest

from tests.samples import blobs, csv_of, distances
from tests.server import assert_problem, until

X, y = blobs(120, width=6)
X[:, 2:] *= 6
PARTS = np.where(np.arange(120) < 80, "train", "Test")


def test_methods_are_compared_on_the_same_splits(server):
    hostile = "_<b>$\\frac$\x01"
    methods = [
        {"name": "plain", "algorithm": "euclidean", "scaling": "none"},
        {"name": hostile, "algorithm": "euclidean", "scaling": "none"},
        {"algorithm": "simba"},
    ]
    response = server.post_rows("/comparisons", X, y, wait=60, methods=methods, repeats=6)
    assert response.status_code == 201
    comparison = server.http.get(response.headers["location"]).json()
    plain, twin, simba = comparison["results"]
    assert (simba["name"], simba["mean_rank"], plain["mean_rank"]) == ("simba", 1, 2.5)
    assert plain["errors"] == twin["errors"]
    assert len(set(plain["errors"])) > 1
    assert plain["error"] == pytest.approx(np.mean(plain["errors"]))
    assert plain["error_std"] == pytest.approx(np.std(plain["errors"], ddof=1))
    same, different, _ = comparison["pairs"]
    assert (same["difference"], same["p_value"]) == (0, 1)
    assert different["difference"] == pytest.approx(plain["error"] - simba["error"])
    assert different["p_value"] < 0.05

    plot = server.http.get(f"/comparisons/{comparison['id']}/plot")
    assert "".join(ElementTree.fromstring(plot.content).itertext()).count("_<b>$\\frac$") == 2
    assert server.http.get("/comparisons").json()["comparisons"][0] == comparison
    assert_problem(server.http.get(f"/models/{comparison['id']}"), 404, "not_found")
    assert server.http.delete(f"/comparisons/{comparison['id']}").status_code == 204
    assert_problem(server.http.get(f"/comparisons/{comparison['id']}"), 404, "not_found")


def test_a_given_split_is_used_as_it_is_and_tested_by_mcnemar(server):
    rows = csv_of(np.column_stack([X, y, PARTS]), names=[*"abcdefg", "part"])
    methods = json.dumps(
        [{"name": "raw", "algorithm": "euclidean", "scaling": "none"}, "euclidean"]
    )
    params = {"wait": 60, "split_column": "part", "methods": methods}
    comparison = server.http.post("/comparisons", content=rows, params=params).json()
    raw, ranged = (
        y[distances(Z[80:], Z[:80]).argmin(axis=1)] != y[80:]
        for Z in (X, X / np.ptp(X[:80], axis=0))
    )
    assert [result["errors"] for result in comparison["results"]] == [[raw.mean()], [ranged.mean()]]
    expected = binomtest(int(np.sum(raw & ~ranged)), int(np.sum(raw != ranged))).pvalue
    assert comparison["pairs"][0]["p_value"] == pytest.approx(expected)
    assert (comparison["data"]["label"], comparison["data"]["ignored"][0]["name"]) == ("g", "part")


def test_a_running_comparison_reports_its_method_and_can_be_cancelled(server):
    methods = [{"name": "endless", "algorithm": "simba", "params": {"max_iter": 10**7}}]
    path = server.post_rows("/comparisons", X, y, methods=methods).headers["location"]
    until(lambda: server.http.get(path).json()["progress"]["stage"] == "endless")
    assert_problem(server.http.get(f"{path}/plot"), 409, "not_ready")
    assert server.http.post(f"{path}/cancel").json()["status"] == "cancelled"
    until(lambda: not server.fits())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"methods": []}, ["`methods`"]),
        ({"methods": ["lmnn", "lmnn"]}, ["'lmnn'", "`name`"]),
        ({"methods": ["lmnn", {"algoritm": "nca"}]}, ["methods[1].algoritm", "`algorithm`"]),
        ({"methods": [{"algorithm": "nca", "params": {"n_components": 7}}]}, ["'nca'", "is 6"]),
        ({"methods": [{"algorithm": "rca", "classifier": "knn", "k": 99}]}, ["largest `k` is 84"]),
        ({"repeats": 0}, ["`repeats`"]),
        ({"test_size": 0.001}, ["`test_size`", "0 to test"]),
        ({"split_column": "part"}, ["`split_column`", "no such column"]),
        ({"split_column": 0, "repeats": 3}, ["not both"]),
    ],
)
def test_bad_methods_and_splits_are_refused_before_a_job_is_queued(server, options, words):
    before = server.http.get("/comparisons").json()
    assert_problem(server.post_rows("/comparisons", X, y, **options), 422, "invalid_option", *words)
    assert server.http.get("/comparisons").json() == before


def test_a_stray_word_in_the_split_column_is_named(server):
    rows = b"a,part,y\n1,train,0\n2,train,1\n3,dev,0\n"
    response = server.http.post("/comparisons?split_column=part", content=rows)
    assert_problem(response, 422, "invalid_data", "Row 2", "'dev'")
