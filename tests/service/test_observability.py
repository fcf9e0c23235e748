import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.samples import blobs
from tests.server import until

X, y = blobs(30)


def scrape(server):
    response = server.http.get("/metrics")
    assert response.headers["content-type"].startswith("text/plain; version=0.0.4")
    families = text_string_to_metric_families(response.text)
    return [sample for family in families for sample in family.samples]


def total(samples, name, **labels):
    named = (each for each in samples if each.name == f"nearmargin_{name}")
    return sum(each.value for each in named if labels.items() <= each.labels.items())


def logged(server, request_id):
    """A request's line is written just after its answer."""

    def lines():
        parsed = map(json.loads, server.log.split("\n")[:-1])
        return [line for line in parsed if line.get("request_id") == request_id]

    until(lambda: any("status" in line for line in lines()), 10)
    return lines()


def test_metrics_count_requests_their_latency_jobs_and_the_cache(server):
    before, trained = scrape(server), server.train(X, y, "euclidean")
    for _ in range(3):
        server.predict(trained, X[:1])
    server.post_rows(f"/models/{trained['id']}/predict", [[1]])
    after = scrape(server)

    def rise(name, **labels):
        return total(after, name, **labels) - total(before, name, **labels)

    assert rise("requests_total", operation="predict", status="200") == 3
    assert rise("requests_total", operation="predict", status="422") == 1
    assert rise("request_seconds_count", operation="predict") == 4
    assert (rise("cache_loads_total"), rise("cache_hits_total")) == (1, 3)
    assert min(total(after, name) for name in ("cache_models", "cache_bytes", "workers")) >= 1
    ready = server.http.get("/models", params={"status": "ready", "limit": 1000}).json()["models"]
    assert total(after, "jobs", kind="model", status="ready") == len(ready)
    assert [each.value for each in after if each.name == "nearmargin_queue_depth"] == [0]


def test_junk_paths_and_methods_add_no_series(server):
    def series_after(word, method):
        for path in (f"/{word}", f"/models/{word}", f"/models/{word}/{word}", f"/aliases/{word}"):
            server.http.get(path, params={word: word})
            server.http.request(method, path)
        return {(each.name, *each.labels.values()) for each in scrape(server)}

    scrape(server)  # which is counted too
    series = series_after("junk", "PATCH")
    assert series_after("rubbish", "PROPFIND") == series
    assert "junk" not in str(series)


def test_each_answer_has_its_own_request_id_which_finds_its_line_in_the_log(server):
    found, lost = server.http.get("/models"), server.http.get("/nowhere")
    assert found.headers["x-request-id"] != lost.headers["x-request-id"]
    for response in (found, lost):
        (line,) = logged(server, response.headers["x-request-id"])
        expected = "GET", response.request.url.path, response.status_code
        assert (line["method"], line["path"], line["status"]) == expected


def test_a_callers_request_id_leads_to_the_job_that_it_started(server):
    rows = {"X": X.tolist(), "y": y.tolist(), "algorithm": "euclidean", "wait": 60}
    response = server.http.post("/models", json=rows, headers={"X-Request-Id": "trace-17"})
    assert response.headers["x-request-id"] == "trace-17"
    assert response.json()["id"] in [line.get("job_id") for line in logged(server, "trace-17")]


@pytest.mark.parametrize("given", ['a "quote"', "x" * 200])
def test_an_unusable_request_id_is_replaced(server, given):
    response = server.http.get("/healthz", headers={"X-Request-Id": given})
    assert response.headers["x-request-id"].isalnum()
    assert response.headers["x-request-id"] not in given


def test_every_line_of_the_log_is_json_and_none_holds_a_users_rows(server):
    rows = [[7654321.5 + at, f"private-{at % 2}"] for at in range(20)]
    names = [f"private-{at}" for at in range(20)]
    path = "/models/" + server.train(rows, names[:2] * 10, "rca", ids=names)["id"]
    responses = [
        server.post_rows(f"{path}/predict", rows),
        server.post_rows(f"{path}/predict", [["private-word", "private-0"]]),
        server.post_rows("/models", rows, ["private-0"] * 20),
        server.http.post("/models", content=b'{"X": [["private-0", 7654321.5'),
        server.http.get(f"{path}/rows?id=private-3"),
        server.http.post(f"{path}/examples?remove_ids=private-3&wait=60"),
    ]
    assert [response.status_code for response in responses] == [200, 422, 422, 400, 200, 201]
    logged(server, responses[-1].headers["x-request-id"])
    for line in server.log.splitlines():
        assert json.loads(line).keys() >= {"time", "level", "logger", "message"}
        assert "private-" not in line
        assert "7654321" not in line
