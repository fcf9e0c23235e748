import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.samples import blobs
from tests.server import ENDLESS, assert_problem

X, y = blobs(30)
NAMES = "old", "new"


@pytest.fixture(scope="module")
def pair(server):
    """The ids of two models, which call the first row "old" and "new"."""
    return [server.train(X, [[name, "b", "c"][at] for at in y], "rca")["id"] for name in NAMES]


@pytest.fixture
def put(server):
    """Points an alias, by default `live`. None of them outlasts the test."""
    names = set()

    def put(model_id, headers=None, name="live"):
        names.add(name)
        return server.http.put(f"/aliases/{name}", json={"model_id": model_id}, headers=headers)

    yield put
    for name in names:
        server.http.delete(f"/aliases/{name}")


def answered(server):
    answer = server.predict({"id": "live"}, X[:1])
    return answer["model_id"], *answer["predictions"]


def test_an_alias_moves_at_once_and_previous_rolls_it_back(server, pair, put):
    old, new = pair
    assert put(old).json()["previous"] is None
    assert answered(server) == (old, "old")
    moved = put(new).json()
    assert (moved["alias"], moved["model_id"], moved["previous"]) == ("live", new, old)
    assert answered(server) == (new, "new")
    assert put(new).json() == moved  # a retry must not lose the way back
    assert put(moved["previous"]).json()["previous"] == new
    assert answered(server) == (old, "old")


def test_aliases_are_listed_by_name_until_they_are_deleted(server, pair, put):
    second, first = put(pair[0]).json(), put(pair[1], name="canary-1.2_b").json()
    assert server.http.get("/aliases").json() == {"aliases": [first, second]}
    assert server.http.get("/aliases/live").json() == second
    assert answered(server) == (pair[0], "old")
    assert server.http.delete("/aliases/live").status_code == 204
    assert server.http.get("/aliases").json() == {"aliases": [first]}
    for method in ("GET", "DELETE"):
        assert_problem(server.http.request(method, "/aliases/live"), 404, "not_found")
    assert_problem(server.post_rows("/models/live/predict", X[:1]), 404, "not_found")
    assert server.get(pair[0])["status"] == "ready"


def test_a_stale_etag_changes_nothing(server, pair, put):
    old, new = pair
    assert_problem(put(old, {"If-Match": "*"}), 412, "precondition_failed")
    stale = {"If-Match": put(old, {"If-None-Match": "*"}).headers["etag"]}
    assert server.http.get("/aliases/live").headers["etag"] == stale["If-Match"]
    assert put(new, stale).status_code == 200
    current = {"If-Match": put(old).headers["etag"]}  # the same model as before, but moved since
    assert_problem(put(new, stale), 412, "precondition_failed")
    assert_problem(put(new, {"If-None-Match": "*"}), 412, "precondition_failed")
    assert_problem(server.http.delete("/aliases/live", headers=stale), 412, "precondition_failed")
    assert answered(server) == (old, "old")
    assert server.http.delete("/aliases/live", headers=current).status_code == 204


def test_one_of_many_writers_with_the_same_etag_wins(pair, put):
    seen = {"If-Match": put(pair[0]).headers["etag"]}
    with ThreadPoolExecutor(8) as pool:
        statuses = pool.map(lambda _: put(pair[1], seen).status_code, range(8))
    assert sorted(statuses) == [200] + [412] * 7


def test_a_model_cannot_be_deleted_through_an_alias_or_from_under_one(server, pair, put):
    doomed = server.train(X, y, "rca")["id"]
    put(doomed)
    assert_problem(server.http.delete(f"/models/{doomed}"), 409, "in_use", "live")
    assert_problem(server.http.delete("/models/live"), 404, "not_found", "alias")
    put(pair[0])
    assert server.http.delete(f"/models/{doomed}").status_code == 204
    assert_problem(put(doomed), 404, "not_found")
    assert answered(server) == (pair[0], "old")


def test_an_alias_stands_wherever_an_id_does(server, pair, put):
    put(pair[0])
    paths = server.http.get("/openapi.json").json()["paths"]
    routes = [(m, path) for path in paths if path.startswith("/models/{id}") for m in paths[path]]
    assert len(routes) >= 15
    for method, path in routes:
        if method == "delete" or path.endswith(("/entities", "/questions")):  # matching's own
            continue
        rows = {"X": X[:2].tolist(), "y": ["b", "c"]} if method == "post" else None
        if path.endswith("/match"):
            rows = {"pairs": [{"a": X[0].tolist(), "b": X[1].tolist()}]}
        by_alias = server.http.request(method, path.format(id="live"), json=rows)
        if path.endswith("/examples"):
            assert server.get(by_alias.json(), wait=60)["parent"] == pair[0]
        elif path.endswith("/batches"):
            assert by_alias.json()["model_id"] == pair[0]
            server.http.delete(by_alias.headers["location"])
        else:
            by_id = server.http.request(method, path.format(id=pair[0]), json=rows)
            assert (by_alias.status_code, by_alias.content) == (200, by_id.content), path


@pytest.mark.parametrize("name", ["-a", "a b", "é", "a%0A", "a%00", "a" * 129, "m_" + "0" * 24])
def test_a_bad_name_is_refused(server, pair, put, name):
    assert_problem(put(pair[0], name=name), 422, "invalid_option", "alias")
    assert_problem(server.http.get(f"/aliases/{name}"), 404, "not_found")
    assert_problem(server.http.get(f"/models/{name}"), 404, "not_found")


def test_an_alias_needs_a_ready_model(server, put):
    stopped = server.submit(*blobs(2000, spread=3), **ENDLESS)
    server.http.post(f"/models/{stopped}/cancel")
    assert_problem(put(stopped), 409, "not_ready")
    assert_problem(put("nothing"), 404, "not_found")
    assert_problem(put(None), 422, "invalid_option", "model_id")
    assert_problem(server.http.put("/aliases/live", json=[]), 422, "invalid_option", "model_id")
    assert_problem(server.http.put("/aliases/live", content=b"{"), 400, "unreadable_body")
    assert_problem(server.http.get("/aliases/live"), 404, "not_found")


def test_no_request_fails_while_an_alias_switches_and_its_old_model_is_deleted(server, pair, put):
    (old, new), done = pair, threading.Event()
    doomed = server.train(X, y, "rca")["id"]

    def call():
        answers = set()
        while not done.is_set():
            answers.add(answered(server))
        return answers

    put(old)
    with ThreadPoolExecutor(4) as pool:
        callers = [pool.submit(call) for _ in range(4)]
        try:
            for target in [new, doomed, old] * 5 + [doomed, new]:
                assert put(target).status_code == 200
                assert answered(server)[0] == target
            assert server.http.delete(f"/models/{doomed}").status_code == 204
        finally:
            done.set()
    for caller in callers:
        assert set() < caller.result() <= {(old, "old"), (new, "new"), (doomed, 0)}
