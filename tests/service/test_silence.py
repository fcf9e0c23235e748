"""Processes that freeze, connections that go silent, and stores that are strict."""

import base64
import hashlib
import http.client
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg
import pytest
from sqlalchemy import text

from benchmarks.inspection import query
from benchmarks.proxy import Proxy
from benchmarks.server import frozen
from service.registry import OUTAGES, connect
from tests.samples import blobs
from tests.server import ENDLESS, Server, assert_problem, until

pytestmark = pytest.mark.slow

X, y = blobs()
DATABASE = "NEARMARGIN_DATABASE_URL"


class StrictS3(BaseHTTPRequestHandler):
    """In front of SeaweedFS, it refuses what S3 does in Ireland, in a bucket with Object Lock."""

    protocol_version = "HTTP/1.1"

    def forward(self):
        body, is_object = (
            self.rfile.read(int(self.headers["content-length"] or 0)),
            self.path.count("/") > 1,
        )
        md5 = base64.b64encode(hashlib.md5(body).digest()).decode()
        if self.server.denies:
            return self.refuse("AccessDenied")
        if self.command == "PUT" and is_object and self.headers["content-md5"] != md5:
            return self.refuse("InvalidRequest")
        if self.command == "PUT" and not is_object and b"eu-west-1" not in body:
            return self.refuse("IllegalLocationConstraintException")
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.behind)) as behind:
            behind.request(self.command, self.path, body, dict(self.headers))
            answer = behind.getresponse()
            return self.reply(answer.status, answer.read())

    def refuse(self, code):
        self.reply(400, f"<Error><Code>{code}</Code></Error>".encode())

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("content-length", len(body))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = do_DELETE = forward

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def behind_proxies(production, tmp_path_factory):
    shared = production.new_deployment()
    with (
        Proxy(production.database.port) as proxy,
        ThreadingHTTPServer(("127.0.0.1", 0), StrictS3) as s3,
    ):
        s3.behind, s3.denies = production.store.port, False
        threading.Thread(target=s3.serve_forever, args=[0.05], daemon=True).start()
        routed = {
            DATABASE: proxy.in_front_of(shared[DATABASE]),
            "NEARMARGIN_ARTIFACT_URL": "s3://in-ireland/models",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3.server_port}",
            "AWS_DEFAULT_REGION": "eu-west-1",
        }
        with Server(
            tmp_path_factory.mktemp("s"), (), shared | routed, patience_seconds=2
        ) as server:
            yield server, shared, proxy, s3
        s3.shutdown()


def test_a_strict_store_in_another_region_works_and_a_refusal_gives_its_cause(behind_proxies):
    server, _, _, s3 = behind_proxies
    assert server.predict(server.train(X, y), X[:3])["predictions"] == [0, 1, 2]
    s3.denies = True
    answers = server.post_rows("/models", X, y), server.http.get("/readyz")
    s3.denies = False
    for answer in answers:
        assert_problem(answer, 503, "unavailable", "AccessDenied")


def test_a_worker_takes_jobs_again_after_its_connections_go_silent(behind_proxies):
    server, _, proxy, _ = behind_proxies
    server.train(X, y)
    proxy.silence()
    job = until(lambda: server.post_rows("/models", X, y, algorithm="euclidean").json().get("id"))
    until(lambda: server.http.get(f"/models/{job}").json()["status"] == "ready", 50)
    assert "Starting another" not in server.log


@contextmanager
def frozen_in_a_transaction(worker, shared):
    """Between the UPDATE of a job's progress and its COMMIT."""
    waiting = "SELECT 1 FROM pg_locks WHERE NOT granted"
    with psycopg.connect(shared[DATABASE]) as gate:
        gate.execute("SELECT 1 FROM records FOR UPDATE")
        until(lambda: query(shared, waiting))
        with frozen(worker):
            gate.rollback()
            yield


def test_a_worker_that_freezes_with_a_lock_loses_it_and_is_replaced(behind_proxies):
    server, shared, _, _ = behind_proxies
    job, (worker,) = server.learning(server.submit(X, y, **ENDLESS)), server.members()
    with frozen_in_a_transaction(worker, shared):
        assert server.http.post(f"/models/{job}/cancel").json()["status"] == "cancelled"
        server.train(X, y)
        assert not worker.is_running()


def test_a_job_whose_process_freezes_starts_again(behind_proxies):
    server, _, _, _ = behind_proxies
    job = server.learning(server.submit(X, y, **ENDLESS))
    with frozen(*(first := server.fits())):
        until(lambda: server.fits() not in ([], first))
    server.http.delete(f"/models/{job}")


@pytest.mark.parametrize(
    ("statement", "is_outage"),
    [
        ("SELECT pg_sleep(5)", True),
        ("SET TRANSACTION READ ONLY; CREATE TABLE t ()", True),
        (f"SELECT {','.join('1' * 2000)}", False),  # past a limit, as an over-long key would be
    ],
    ids=["slow", "standby", "too wide"],
)
def test_only_an_outage_is_called_one(production, statement, is_outage):
    url = production.database.new_database().replace("postgresql", "postgresql+psycopg")
    with (
        pytest.raises(Exception, match="psycopg") as raised,
        (database := connect(url, 1)).begin() as connection,
    ):
        connection.execute(text(statement))
    database.dispose()
    assert isinstance(raised.value, OUTAGES) == is_outage
