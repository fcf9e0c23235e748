"""A disk that fills up, and one that is lost and restored from a backup."""

import io
import resource
import shutil
import subprocess
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest

from benchmarks.backends import postgresql_program
from benchmarks.disks import full, small_disk
from benchmarks.inspection import S3Path, query
from tests.samples import blobs
from tests.server import ENDLESS, Server, assert_problem, until

pytestmark = pytest.mark.slow

X, y = blobs()


def run(*command):
    subprocess.run(command, check=True)


@pytest.fixture
def small(tmp_path):
    """A server on a small file system of its own, where one can be mounted."""
    with small_disk(tmp_path / "data"), Server(tmp_path, variables={}) as server:
        yield server


@contextmanager
def room_for(server, size):
    def limit_files(size):
        for process in (psutil.Process(server.process.pid), *server.family()):
            with suppress(psutil.NoSuchProcess):
                process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    if server.data_dir.is_mount():
        with full(server.data_dir, size):
            yield
    else:
        limit_files(size)
        yield
        limit_files(resource.RLIM_INFINITY)


def test_a_full_disk_fails_one_request_or_job_and_damages_nothing(small):
    before = small.predict(model := small.train(X, y), X)
    with room_for(small, 0):
        assert_problem(small.post_rows("/models", X, y), 503, "unavailable")
        assert small.predict(model, X) == before

    large, path = io.BytesIO(), "/models?algorithm=euclidean&holdout=0"
    np.savez(large, **dict(zip("Xy", blobs(4000, 400), strict=True)))
    blocker = small.learning(small.submit(X, y, **ENDLESS))
    job = small.http.post(path, content=large.getvalue()).json()["id"]
    with room_for(small, 5 * 2**20):
        assert_problem(small.http.post(path, content=large.getvalue()), 503, "unavailable")
        small.http.delete(f"/models/{blocker}")
        assert small.get(job, wait=100)["error"]["code"] == "training_failed"

    until(lambda: small.files() == {small.artifact(model)})
    assert small.http.get(f"/models/{model['id']}/artifact").is_success
    assert small.predict(small.train(X, y), X)["predictions"] == before["predictions"]
    database = {"NEARMARGIN_DATABASE_URL": f"sqlite:///{small.data_dir}/nearmargin.db"}
    assert query(database, "PRAGMA integrity_check") == [("ok",)]


def restore_sqlite(old, new):
    new.data_dir.mkdir(parents=True)
    run("sqlite3", old.data_dir / "nearmargin.db", f".backup {new.data_dir}/nearmargin.db")
    run("cp", "-a", old.data_dir / "artifacts", new.data_dir)


def restore_postgresql(old, new):
    dump = old.folder / "nearmargin.dump"
    source, target = (server.variables["NEARMARGIN_DATABASE_URL"] for server in (old, new))
    run(postgresql_program("pg_dump"), "--format=custom", f"--file={dump}", source)
    run(postgresql_program("pg_restore"), "--no-owner", f"--dbname={target}", dump)
    prefix = new.variables["NEARMARGIN_ARTIFACT_URL"].rpartition("/")[2]
    for file in old.stored():
        key = f"{prefix}/{file.key.partition('/')[2]}"
        S3Path(file.s3, file.bucket, key).write_bytes(file.read_bytes())


@pytest.mark.parametrize("restore", [restore_sqlite, restore_postgresql])
def test_a_backup_taken_while_serving_restores_models_aliases_and_jobs(restore, request, tmp_path):
    empty = dict
    if restore is restore_postgresql:
        empty = request.getfixturevalue("production").new_deployment
    elif not shutil.which("sqlite3"):
        pytest.skip("needs sqlite3")
    old, new = (Server(tmp_path / name, variables=empty()) for name in ("old", "new"))
    with old:
        model = old.train(X, y)
        old.http.put("/aliases/live", json={"model_id": model["id"]})
        before = old.predict(model, X, include=["neighbors"])
        running = old.learning(old.submit(X, y, **ENDLESS))
        queued = old.submit(X, y, algorithm="simba")
        restore(old, new)
        old.http.delete("/aliases/live")
        assert old.http.delete(f"/models/{model['id']}").status_code == 204
    with new:
        assert new.get(model) == model
        assert new.predict({"id": "live"}, X, include=["neighbors"]) == before
        assert new.get(queued, wait=100)["status"] == "ready"
        assert new.get(running)["status"] == "running"
        until(new.fits)
