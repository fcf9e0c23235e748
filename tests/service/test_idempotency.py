import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.samples import blobs, csv_of
from tests.server import assert_problem

TABLE = csv_of(*blobs(30))


@pytest.fixture
def key():
    return str(uuid.uuid4())


@pytest.fixture
def post(server, key):
    """Sends a request under the test's key, which also names the job."""

    def post(path="/models", request=None, **params):
        params = {"name": key, "wait": 60} | params
        params |= {"algorithm": "euclidean"} if path == "/models" else {}
        request = request or {"content": TABLE}
        return server.http.post(path, params=params, headers={"Idempotency-Key": key}, **request)

    return post


def named(server, name):
    return [
        each["id"] for each in server.http.get("/models", params={"name": name}).json()["models"]
    ]


def test_a_repeat_gets_the_first_model_and_may_wait_for_it(server, key, post):
    first, repeat = post(wait=0), post()
    assert (first.status_code, repeat.status_code) == (202, 201)
    assert repeat.headers["location"] == first.headers["location"]
    assert named(server, key) == [first.json()["id"]] == [repeat.json()["id"]]


def test_the_same_key_with_other_rows_or_options_or_on_another_route_conflicts(server, key, post):
    first = post().json()["id"]
    for response in (
        post(request={"content": csv_of(*blobs(31))}),
        post(seed=1),
        post("/comparisons"),
        post(f"/models/{first}/examples"),
    ):
        assert_problem(response, 409, "idempotency_conflict", "Idempotency-Key")
    assert named(server, key) == [first]


def test_a_form_is_the_same_request_under_another_boundary(post):
    first, repeat = (post(request={"files": {"file": TABLE}}) for _ in range(2))
    assert first.request.headers["content-type"] != repeat.request.headers["content-type"]
    assert first.json()["id"] == repeat.json()["id"]


def test_requests_that_arrive_together_make_one_model(server, key, post):
    with ThreadPoolExecutor(8) as pool:
        responses = list(pool.map(lambda _: post(), range(8)))
    assert [response.status_code for response in responses] == [201] * 8
    assert [*{response.json()["id"] for response in responses}] == named(server, key)


def test_neither_a_refused_request_nor_a_deleted_model_holds_its_key(server, post):
    assert_problem(post(holdout=2), 422, "invalid_option")
    first = post().json()["id"]
    server.http.delete(f"/models/{first}")
    assert post(seed=1).json()["id"] != first


def test_a_comparison_is_made_once(post):
    first, repeat = (post("/comparisons", methods="euclidean", repeats=2) for _ in range(2))
    assert (repeat.status_code, repeat.json()) == (201, first.json())


def test_a_repeated_change_is_answered_even_once_its_parent_has_gone(server, post):
    parent = server.train(*blobs(30), "euclidean")["id"]
    first = post(f"/models/{parent}/examples", remove_rows=0)
    server.http.delete(f"/models/{parent}")
    repeat = post(f"/models/{parent}/examples", remove_rows=0)
    assert (repeat.status_code, repeat.json()) == (201, first.json())


def test_an_empty_key_is_refused(server):
    response = server.http.post("/models", content=TABLE, headers={"Idempotency-Key": ""})
    assert_problem(response, 422, "invalid_option", "Idempotency-Key")
