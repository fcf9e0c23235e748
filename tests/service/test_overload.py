"""Long answers, and callers who hang up or are refused."""

import csv
import io
import json
import socket
from contextlib import ExitStack

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.samples import blobs
from tests.server import Server, assert_problem, until

NEIGHBORS = {"include": ["neighbors", "probabilities"], "classifier": "knn", "k": 50}


def test_an_answer_in_parts_is_that_of_its_rows_alone(server, model):
    rows = np.random.default_rng(0).normal(scale=3, size=(700, 4)).tolist()
    rows[3][0] = rows[450][1] = "unreadable"
    rows[600] = [1e6] * 4
    path, asked = f"/models/{model['id']}/predict", NEIGHBORS | {"errors": "skip"}
    response = server.post_rows(path, rows, **asked)
    assert int(response.headers["content-length"]) == len(response.content) > 2**20
    whole = response.json()
    for start in (0, 205, 448, 692):
        alone = server.predict(model, rows[start : start + 8], **asked)
        for key in ("predictions", "neighbors", "probabilities"):
            assert whole[key][start : start + 8] == alone[key]
    assert [error["row"] for error in whole["row_errors"]] == [3, 450]
    (warning,) = (each for each in whole["warnings"] if each["code"] == "unfamiliar_rows")
    assert any(600 in own for own in warning["values"]["rows_by_column"].values())

    table = server.http.post(path, json={"X": rows} | asked, headers={"Accept": "text/csv"})
    lines = list(csv.DictReader(io.StringIO(table.text)))
    assert [json.loads(line["neighbors"] or "null") for line in lines] == whole["neighbors"]
    assert [at for at, line in enumerate(lines) if line["error"]] == [3, 450]


def test_a_fault_in_a_late_part_is_a_clean_error_that_names_its_row(server):
    X, y = blobs()
    model = server.train(X * 1e-10, y)
    rows = [[0, 0, 0, 0]] * 500 + [[1e149] * 4]
    response = server.post_rows(f"/models/{model['id']}/predict", rows, **NEIGHBORS)
    assert_problem(response, 422, "invalid_data", "Row 500")


def counted(server, name, **labels):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    name = f"nearmargin_requests_{name}"
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


@pytest.mark.slow
def test_callers_who_hang_up_free_the_place_for_one_who_was_refused(tmp_path):
    with Server(tmp_path, max_request_bytes=2**20, max_answer_values=10**11) as server:
        model = server.train(*blobs(2000), algorithm="euclidean")
        np.save(file := io.BytesIO(), np.random.default_rng(0).normal(size=(100_000, 4)))
        path = f"/models/{model['id']}/predict?include=neighbors&classifier=knn&k=1000"
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {file.tell()}\r\n\r\n"
        with ExitStack() as connections:
            caller = socket.create_connection(("127.0.0.1", server.port))
            connections.enter_context(caller).sendall(head.encode() + file.getvalue())
            until(lambda: counted(server, "costly"))

            def refused():
                response = server.post_rows(f"/models/{model['id']}/drift", [[0, 0, 0, 0]] * 50)
                return response.status_code == 429 and response

            response = until(refused)
            assert_problem(response, 429, "overloaded")
            assert int(response.headers["retry-after"]) >= 1
            server.predict(model, [[0, 0, 0, 0]], include=["probabilities"])
        until(lambda: counted(server, "total", status="499"), 10)  # its work would take minutes
        assert not counted(server, "costly")
        assert not refused()
    assert "Traceback" not in server.log
