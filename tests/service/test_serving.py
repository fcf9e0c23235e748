"""The quick paths give the answers of the ordinary one."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.samples import blobs
from tests.server import Server, assert_problem, until

X, y = blobs()


def test_requests_that_share_a_batch_each_get_their_own_answer_or_error(server):
    model = server.train(X * 1e-10, y)
    queries = np.random.default_rng(0).normal(scale=3e-10, size=(120, 4))
    expected = server.predict(model, queries, include=["margins"])["predictions"]

    def ask(at):
        rows = queries[at : at + 1 + at % 3] if at % 10 else [[1e149] * 4]
        return server.post_rows(f"/models/{model['id']}/predict", rows)

    with ThreadPoolExecutor(16) as pool:
        for at, response in enumerate(pool.map(ask, range(len(queries)))):
            if at % 10:
                assert response.json()["predictions"] == expected[at : at + 1 + at % 3]
            else:
                assert_problem(response, 422, "invalid_data", "Row 0")


@pytest.mark.parametrize(
    "rows",
    [
        *("[[1,2,3,4]]", "[[1, 2.5e0, -3, 4], [0,0,0,0]]", "[]", "[[]]", "[1,2,3,4]", "[[1,2,3]]"),
        *("[[1,2,3,4],[1]]", "[[[1,2,3,4]]]", "[[1e999,2,3,4]]", "[[1e200,2,3,4]]", "[[1,2,3,]]"),
        f"[[1{'0' * 400},2,3,4]]",
    ],
)
def test_a_short_matrix_is_read_as_any_other_body_is(server, model, rows):
    quick, ordinary = (
        server.http.post(f"/models/{model['id']}/predict", content=body % rows)
        for body in ('{"X": %s}', '{"X": %s, "errors": "refuse"}')
    )
    assert (quick.status_code, quick.json()) == (ordinary.status_code, ordinary.json())


@pytest.mark.slow
def test_several_processes_map_one_file_and_count_as_one(tmp_path):
    with Server(tmp_path, processes=2) as server:
        rows, labels = blobs(6000, width=40)
        model = server.train(rows, labels, algorithm="euclidean", holdout=0)
        path, sent = f"/models/{model['id']}/predict", []

        def ask(_):  # on a new connection, which either process may take
            body, headers = {"X": rows[:3].tolist()}, {"Connection": "close"}
            sent.append(server.http.post(path, json=body, headers=headers).json())

        def both_have_it():
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(ask, range(16)))
            maps = [each.path for process in server.family() for each in process.memory_maps()]
            return len(paths := [p for p in maps if model["id"] in p]) == 2 and paths

        assert len(set(until(both_have_it, 240))) == 1
        assert all(answer["predictions"] == [0, 1, 2] for answer in sent)

        def counted():
            families = text_string_to_metric_families(server.http.get("/metrics").text)
            (requests,) = (each for each in families if each.name == "nearmargin_requests")
            return sum(s.value for s in requests.samples if s.labels["operation"] == "predict")

        until(lambda: counted() == len(sent))
