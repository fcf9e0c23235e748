"""What operators and clients do to a running server."""

import re
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from benchmarks.disks import read_only
from benchmarks.server import PROGRAM
from service.scratch import Scratch
from tests.samples import blobs
from tests.server import Server, assert_problem, until

pytestmark = pytest.mark.slow

X, y = blobs()


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    with Server(
        tmp_path_factory.mktemp("faults"), (), {}, stall_seconds=1, keep_alive_seconds=6
    ) as server:
        yield server
    assert "Exception in ASGI application" not in server.log


def connected(server, *sent):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    connection.sendall(b"".join(sent))
    return connection


def test_a_backup_restored_under_traffic_leaves_a_large_model_answering(own):
    rows, labels = blobs(6000, width=60)
    model = own.train(rows, labels, algorithm="euclidean", holdout=0)
    path, before = own.artifact(model), own.predict(model, rows[:200])
    backup = path.read_bytes()
    assert len(backup) > 2**22  # so it is mapped
    with ThreadPoolExecutor(2) as pool:
        answers = [pool.submit(own.predict, model, rows[:200]) for _ in range(16)]
        while not answers[-1].done():
            path.write_bytes(backup)
    path.write_bytes(b"")
    assert all(answer.result() == before for answer in answers)
    assert own.predict(model, rows[:200]) == before
    assert_problem(own.http.get(f"/models/{model['id']}/artifact"), 500, "artifact_damaged")
    own.http.delete(f"/models/{model['id']}")


def test_a_damaged_model_gets_no_alias_and_is_not_ready_until_it_is_restored(own):
    path = own.artifact(model := own.train(X, y))
    backup, ready = path.read_bytes(), f"/v2/models/{model['id']}/ready"
    path.write_bytes(backup[:-1])
    assert_problem(
        own.http.put("/aliases/a", json={"model_id": model["id"]}), 500, "artifact_damaged"
    )
    assert own.http.get("/aliases/a").status_code == 404
    assert own.http.get(ready).status_code == 409
    path.write_bytes(backup)
    assert own.http.put("/aliases/a", json={"model_id": model["id"]}).is_success
    until(lambda: own.http.get(ready).is_success)


def test_folders_that_are_removed_come_back(own):
    for name in ("scratch", "copies"):
        shutil.rmtree(own.data_dir / name, ignore_errors=True)
    assert own.is_ready()
    assert own.predict(own.train(X, y), X[:3])["predictions"] == [0, 1, 2]


def test_a_read_only_disk_is_not_ready_and_recovers(own):
    before = own.predict(model := own.train(X, y), X)
    with read_only(own.data_dir):
        assert_problem(own.http.get("/readyz"), 503, "unavailable", "disk")
        assert_problem(own.post_rows("/models", X, y), 503, "unavailable")
        assert own.predict(model, X) == before
    assert own.is_ready()
    own.train(X, y)


def test_a_job_outlasts_a_disk_that_its_worker_cannot_write(own):
    (scratch,) = until(lambda: [*own.data_dir.glob("scratch/worker-*")])
    with read_only(scratch):
        job = own.submit(X, y, algorithm="euclidean")
        assert own.get(job, wait=1)["status"] == "queued"
    assert own.get(job, wait=100)["status"] == "ready"


def test_a_read_only_disk_at_the_start_is_one_line(tmp_path):
    with read_only(tmp_path):
        ended = subprocess.run([PROGRAM, "serve", "--data-dir", tmp_path], capture_output=True)
    (line,) = ended.stderr.decode().splitlines()
    assert ended.returncode == 1 and "cannot use the data folder" in line


def test_a_client_that_stalls_loses_its_socket_and_its_file(own):
    head = b"POST /models HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n\r\n"
    with (
        connected(own, head, b"1,2\n" * 1_500_000) as in_body,
        connected(own, head[:20]) as in_headers,
        connected(own) as silent,
    ):
        until(lambda: [*own.data_dir.glob("scratch/api-*/*")])
        assert (
            b"request_timeout" in (answer := in_body.makefile("rb").read()) and b" 408 " in answer
        )
        assert in_headers.recv(1) == silent.recv(1) == b""
    until(lambda: not [*own.data_dir.glob("scratch/api-*/*")])


def test_a_forms_file_waits_in_the_data_folder_and_goes_with_its_caller(own):
    head = b"POST /models HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n"
    form = b"Content-Type: multipart/form-data; boundary=x\r\n\r\n--x\r\n"
    part = b'Content-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    with connected(own, head, form, part, b"1,2\n" * 500_000):
        until(lambda: [*own.data_dir.glob("scratch/api-*/*")], 10)
    until(lambda: not [*own.data_dir.glob("scratch/api-*/*")], 10)


def test_a_408_has_a_request_id_and_is_logged_and_counted(own):
    head = b"PUT /aliases/late HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n"
    with (
        connected(own, head, b"X-Request-Id: my-408\r\n\r\n{") as named,
        connected(own, head, b"\r\n") as unnamed,
    ):
        assert b"x-request-id: my-408\r\n" in named.makefile("rb").read()
        assert re.match(rb"(?s)HTTP/1.1 408 .*x-request-id: \w{16}", unnamed.makefile("rb").read())
    counted = r'requests_total{operation="\w+Alias",[^}]*status="408"} (.+)'
    assert re.findall(counted, own.http.get("/metrics").text) == ["2.0"]
    (line,) = (line for line in own.log.splitlines() if "my-408" in line)
    assert '"status":408' in line


def test_an_idle_connection_and_a_long_wait_are_no_stall(own):
    with connected(own, head := b"HEAD /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n") as idle:
        assert (answer := idle.recv(1000)).startswith(b"HTTP/1.1 200") and b"ok" not in answer[20:]
        job = own.submit(X, y, algorithm="simba", params={"max_iter": 10**7})
        assert own.get(job, wait=1.5)["finished_at"] is None
        own.http.delete(f"/models/{job}")
        idle.sendall(head)
        assert idle.recv(1000).startswith(b"HTTP/1.1 200")


def test_a_deleted_models_labels_leave_the_sqlite_file_and_its_log(own):
    def files_with_it():
        return [
            path
            for path in own.data_dir.glob("nearmargin.db*")
            if b"rare-ailment" in path.read_bytes()
        ]

    model = own.train(X, [f"rare-ailment-{label}" for label in y])
    assert files_with_it()
    own.http.delete(f"/models/{model['id']}")
    until(lambda: not files_with_it())


def test_what_a_read_only_disk_kept_in_scratch_goes_once_it_can(tmp_path):
    scratch = Scratch(tmp_path, "api")
    with ExitStack() as disk, scratch.file() as path:
        path.with_suffix(".part").touch()
        disk.enter_context(read_only(tmp_path))
    assert any(scratch.path.iterdir())
    scratch.tidy()
    assert not any(scratch.path.iterdir())
