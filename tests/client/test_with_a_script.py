"""The client against scripted answers, on a clock that only its pauses move."""

import asyncio
import io
import json
import pickle
import re
import time
from email.utils import formatdate
from types import SimpleNamespace

import httpx
import nearmargin_client as package
import numpy as np
import pandas as pd
import pytest
from nearmargin_client import AsyncClient, Client, _flows, _jobs

from tests.samples import ROOT

URL = "http://127.0.0.1:9"  # never dialled: the transport is a mock
ROWS = [[0.0], [1.0]]


def job(status="ready", stage="done", fraction=1.0, **more):
    progress = {"fraction": fraction, "stage": stage}
    return httpx.Response(200, json={"id": "m_1", "status": status, "progress": progress} | more)


def problem(status, code="some_code", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return httpx.Response(status, json={"code": code, "detail": "Why."}, headers=headers)


class Script:
    """Gives its answers in turn, and then the last for ever."""

    def __init__(self):
        self.requests, self.pauses = [], []

    def client(self, *answers, url=URL, **options):
        self.answers = list(answers)
        http = httpx.Client(transport=httpx.MockTransport(self.answer))
        return Client(url, http=http, **{"progress": False} | options)

    def answer(self, request):
        self.requests.append(request)
        answer = self.answers.pop(0) if self.answers[1:] else self.answers[0]
        if isinstance(answer, Exception):
            raise answer
        return answer


@pytest.fixture
def script(monkeypatch):
    script = Script()
    clock = SimpleNamespace(sleep=script.pauses.append, monotonic=lambda: sum(script.pauses))
    monkeypatch.setattr(_flows, "time", clock)
    monkeypatch.setattr(_jobs, "time", clock)
    return script


def test_the_public_names_are_the_documented_ones():
    public = {name for name in vars(package) if not name.startswith("_")}
    assert public == set(package.__all__)
    manual = (ROOT / "docs/client.md").read_text()
    kinds = package.Client, package.Model, package.Comparison, package.Batch
    methods = {name for kind in kinds for name in dir(kind) if not name.startswith("_")}
    assert [name for name in public | methods if not re.search(rf"`{name}\b", manual)] == []


def test_every_route_has_a_method(script, tmp_path):
    lists = "predictions", "neighbors", "Z", "models", "comparisons", "aliases", "rows", "moves"
    lists += "entities", "questions", "batches", "columns"
    fields = {"next": None, "suspect_count": 0, "change": 7, "error": None, "warnings": []}
    client = script.client(job(**dict.fromkeys(lists, ()), **fields))
    arguments = dict.fromkeys(("train", "compare", "preview", "revise", "evaluate"), (ROWS, [0, 1]))
    arguments |= dict.fromkeys(("predict", "predict_csv", "explain", "transform"), (ROWS,))
    arguments |= dict.fromkeys(("model", "comparison", "alias", "delete_alias"), ("a",))
    arguments |= dict.fromkeys(("performance", "plot_performance"), ("a",))
    arguments |= {"drift": (ROWS,), "feedback": ("a",), "change": ("a", 7)}
    arguments |= {"set_alias": ("a", "m_1"), "match": ([ROWS],), "infer": ({},)}
    arguments |= dict.fromkeys(
        ("download", "vectors", "save", "save_entities"), (tmp_path / "file",)
    )
    for owner in (client, client.model("a"), client.comparison("a"), client.batch("a")):
        arguments["batch"] = ("a" if owner is client else ROWS,)
        for name in (
            name for name in dir(type(owner)) if not name.startswith(("_", "history", "frame"))
        ):
            if name == "feedback":
                script.answers[:0] = job("queued", **fields), job("applied", held_by=[], **fields)
            getattr(owner, name)(*arguments.get(name, ()))
    client.history("a")
    client.model("a").history()
    for what in ("history", "curve", "importance"):
        client.model("a").plot(what)
    sent = {
        (request.method.lower(), re.sub(r"/(a|m_1|7)\b", "/{}", request.url.path))
        for request in script.requests
    }
    paths = json.loads((ROOT / "openapi/openapi.json").read_text())["paths"]
    routes = {
        (method, re.sub(r"{\w+}", "{}", path))
        for path, methods in paths.items()
        for method in methods
        if not re.search("^/v2/health|/versions/", path)  # the protocol's second names for others
    }
    assert routes - sent == set()


def test_a_retry_honours_retry_after_and_keeps_its_key_and_its_bytes(script):
    faults = problem(429, retry_after="7"), httpx.ReadError(""), problem(503, retry_after="3")
    client = script.client(*faults, job())
    client.train(np.array(ROWS), [0, 1], wait=False)
    client.train(np.array(ROWS), [0, 1], wait=False)
    *same, other = (request.headers["idempotency-key"] for request in script.requests)
    assert len(same) == 4 and len(set(same)) == 1 and other not in same
    assert len({request.content for request in script.requests[:4]}) == 1
    assert script.pauses[0] >= 7 and script.pauses[1] < 1 and script.pauses[2] >= 3


def test_retry_after_may_be_a_date(script):
    later = formatdate(time.time() + 30, usegmt=True)
    script.client(problem(503, retry_after=later), job()).model("a").info()
    assert 25 < script.pauses[0] < 40


@pytest.mark.parametrize(
    ("fault", "code", "attempts"),
    [
        (problem(429, "queue_full"), "queue_full", 3),
        (httpx.Response(502, text="<html>"), "unexpected_answer", 3),
        (httpx.ConnectError("refused"), "connection_failed", 3),
        (problem(503, "unavailable", retry_after="3600"), "unavailable", 1),
        (httpx.ReadTimeout(""), "timeout", 1),
    ],
)
def test_retries_are_bounded(script, fault, code, attempts):
    with pytest.raises(package.Unavailable) as raised:
        script.client(fault, retries=2).model("a").predict(ROWS)
    assert (raised.value.code, len(script.requests)) == (code, attempts)


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        (401, package.AccessDenied),
        (404, package.NotFound),
        (412, package.Conflict),
        (422, package.InvalidRequest),
        (500, package.NearmarginError),
    ],
)
def test_a_refusal_is_raised_at_once_and_survives_pickling(script, status, kind):
    with pytest.raises(package.NearmarginError) as raised:
        script.client(problem(status)).models()
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), copy.status, copy.code, copy.detail) == (kind, status, "some_code", "Why.")
    assert len(script.requests) == 1


@pytest.mark.parametrize("status", [200, 302])
def test_another_kind_of_server_is_named_as_such(script, status):
    with pytest.raises(package.NearmarginError, match="not nearmargin's"):
        script.client(httpx.Response(status, text="<html>")).models()


def test_a_wait_outlasts_early_answers_and_a_restart(script):
    down, seen = [httpx.ConnectError("refused")] * 40, []
    answers = (
        job("queued", "queued", 0),
        *down,
        problem(503),
        job("running", "learning", 0.5),
        job(),
    )
    client = script.client(*answers, progress=lambda *state: seen.append(state))
    assert client.model("m_1").wait()["status"] == "ready"
    assert seen == [(0, "queued"), (0.5, "learning"), (1, "done")]


def test_a_wait_gives_up_on_a_service_that_stays_down_and_names_the_job(script):
    with pytest.raises(package.Unavailable) as raised:
        script.client(job("queued"), httpx.ConnectError("refused")).train(ROWS, [0, 1])
    assert raised.value.job_id == "m_1"
    assert 100 < sum(script.pauses) <= 120


def test_a_wait_ends_at_its_timeout(script):
    with pytest.raises(package.WaitTimeout) as raised:
        script.client(job("running")).train(ROWS, [0, 1], timeout=3)
    assert raised.value.job_id == "m_1"
    assert 3 <= sum(script.pauses) < 3.5


def test_a_failed_job_raises_its_own_problem(script):
    failed = job("failed", error={"code": "time_limit", "detail": "Too slow.", "status": 422})
    with pytest.raises(package.JobFailed, match="time_limit: Too slow") as raised:
        script.client(failed).train(ROWS, [0, 1])
    assert raised.value.job_id == "m_1"


def test_progress_goes_to_standard_error_once_for_each_stage(script, capsys):
    learning = job("running", "learning", 0.5)
    script.client(learning, learning, learning, job(), progress=True).train(ROWS, [0, 1])
    out, err = capsys.readouterr()
    assert (out, [line.split()[-1] for line in err.splitlines()]) == ("", ["learning", "done"])


def test_progress_on_a_terminal_is_one_line(script, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    script.client(job("running", "learning", 0.5), job(), progress=True).model("m_1").wait()
    err = capsys.readouterr().err
    assert (err.count("\r"), err.count("\n"), " 50% learning" in err) == (2, 1, True)


def test_a_listing_follows_its_pages_up_to_the_limit(script):
    pages = job(models=[1, 2], next="c"), job(models=[3], next="d")
    assert script.client(*pages).models(limit=3, status="ready") == [1, 2, 3]
    assert dict(script.requests[1].url.params) == {"limit": "1", "status": "ready", "cursor": "c"}


def test_a_name_is_quoted_and_cannot_reach_another_route(script):
    client = script.client(job(), url=f"{URL}/prefix/")
    client.model("a b?c#d%").info()
    assert script.requests[0].url.raw_path == b"/prefix/models/a%20b%3Fc%23d%25"
    for name in ("", "..", "a/cancel"):
        with pytest.raises(package.InvalidRequest):
            client.model(name)


def test_the_environment_gives_the_url_and_the_key(script, monkeypatch):
    monkeypatch.setenv("NEARMARGIN_URL", "someone:hidden@127.0.0.1:9")
    monkeypatch.setenv("NEARMARGIN_API_KEY", "secret")
    assert repr(script.client(job(), url=None)) == f"Client({URL!r})"
    script.client(job()).is_live()
    script.client(job(), api_key="").is_live()
    assert [r.headers.get("authorization") for r in script.requests] == ["Bearer secret", None]


@pytest.mark.parametrize(
    "settings", [("", None), ("ftp://127.0.0.1", None), ("127.0.0.1:x", None), (URL, "sec\nret")]
)
def test_a_bad_url_or_key_is_refused_without_being_repeated(settings):
    with pytest.raises(package.InvalidRequest) as raised:
        Client(*settings)
    assert "sec" not in str(raised.value)


@pytest.mark.parametrize("hold", [np.array, lambda rows: pd.DataFrame(rows, columns=["a", "b"])])
def test_numbers_go_as_npz_with_their_options_in_the_form(script, hold):
    X, client = np.array([[0.1, np.nan], [0.3, 0.4]], np.float32), script.client(job())
    client.train(hold(X), ["1", "2"], wait=False)
    client.train(hold(X), ["1", "2"], wait=False, class_weight={np.int64(1): np.float32(2)})
    bare, form = script.requests
    with np.load(io.BytesIO(bare.content)) as sent:
        np.testing.assert_array_equal(sent["X"], X, strict=True)
        assert sent["y"].tolist() == ["1", "2"]
    assert b'{"1":2.0}' in form.content and b"X.npy" in form.content and not form.url.query


@pytest.mark.parametrize(
    ("X", "y", "sent"),
    [
        (np.array(ROWS), [1, "1"], {"X": ROWS, "y": [1, "1"]}),
        (np.array(ROWS), pd.Series([1, None], dtype="Int64"), {"X": ROWS, "y": [1, None]}),
        (np.ma.masked_equal(ROWS, 0), None, {"X": [[None], [1]]}),
        (np.array([[1, "a", pd.NA]], object), None, {"X": [[1, "a", None]]}),
        (np.array([["2021-01-02"]], "M8[ns]"), None, {"X": [["2021-01-02T00:00:00"]]}),
        (np.array([(1, "a")], [("n", int), ("s", "U1")]), None, {"records": [{"n": 1, "s": "a"}]}),
        (iter([(np.float32(1), None)]), np.array([[True]]), {"X": [[1, None]], "y": [True]}),
        (pd.DataFrame({"order_id": [7]}), [0], {"records": [{"order_id": 7}], "y": [0]}),
    ],
)
def test_what_npz_would_change_goes_as_json(script, X, y, sent):
    script.client(job()).train(X, y, wait=False)
    assert json.loads(script.requests[0].content) == sent


@pytest.mark.parametrize(
    ("X", "y", "words"),
    [
        ({"a": 1}, None, "even one row"),
        (ROWS, "species", "use `label`"),
        (b"a,b", [0], "beside a file"),
        ([[object()]], [0], "type object"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], "2 columns are named 'a'"),
    ],
)
def test_rows_that_cannot_be_sent_are_refused_with_advice(script, X, y, words):
    with pytest.raises(package.InvalidRequest, match=words):
        script.client(job()).train(X, y)
    assert not script.requests


def test_a_numeric_frames_groups_stay_integers(script):
    frame = pd.DataFrame({"size": [0.1, 0.2, 0.3], "batch": [7, 7, 7]})
    model = script.client(job()).train(frame, [0, 1, 0], group_column="batch")
    model.revise(frame, [0, 1, 0])
    first, second = (request.content for request in script.requests if request.method == "POST")
    assert b'{"size":0.1,"batch":7}' in first and b'{"size":0.1,"batch":7}' in second


def test_the_async_client_leaves_the_loop_free_while_it_pauses():
    order = []

    def answer(request):
        order.append(request.url.path)
        return problem(503) if len(order) == 1 else job()

    async def both():
        async with httpx.AsyncClient(transport=httpx.MockTransport(answer)) as http:
            async with AsyncClient(URL, http=http) as client:
                await asyncio.gather(client.model("a").info(), client.model("b").info())
            assert not http.is_closed

    asyncio.run(both())
    assert order == ["/models/a", "/models/b", "/models/a"]


@pytest.mark.parametrize(("url", "alias"), [(f"{URL}/api/v2", "a"), (URL, "v2"), (URL, "v2.1")])
def test_only_the_protocols_own_routes_have_its_errors(script, url, alias):
    model = script.client(httpx.Response(404, json={"error": "No."}), url=url).model(alias)
    for call, code in (model.info, "unexpected_answer"), (model.signature, "inference_protocol"):
        with pytest.raises(package.NotFound) as caught:
            call()
        assert caught.value.code == code
