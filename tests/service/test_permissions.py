"""Files that hold training rows are their owner's alone."""

import os
import shutil
import stat

import pytest
from nearmargin_client import Client

import engine
from tests.released import DATA
from tests.samples import blobs
from tests.server import Server


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def is_open(path):
    return bool(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO))


@pytest.mark.slow
def test_all_that_the_service_the_client_and_the_engine_write_is_private(tmp_path):
    store, saved = tmp_path / "store", tmp_path / "saved"
    saved.mkdir(0o700)
    X, y = blobs(6000, width=60)  # large enough to pass through `scratch`, and to get a copy
    with Server(tmp_path, (), {}, artifact_url=store.as_uri()) as server:
        server.predict(model := server.train(X, y, algorithm="euclidean", holdout=0), X[:1])
        with Client(server.url, api_key="") as client:
            downloaded = client.model(model["id"]).download(saved / "downloaded.joblib")
            client.model(model["id"]).vectors(saved / "vectors.npy")
        engine.save(engine.load(downloaded), saved / "again.joblib")
        folders = server.data_dir, store, saved
        paths = [path for folder in folders for path in (folder, *folder.rglob("*"))]
        assert {"nearmargin.db-wal", "copies", "scratch"} <= {path.name for path in paths}
        assert [path for path in paths if is_open(path)] == []


@pytest.mark.slow
def test_in_an_old_data_folder_the_services_own_files_are_closed_and_no_others(tmp_path):
    data = shutil.copytree(DATA, tmp_path / "data")
    (notes := data / "notes.txt").touch()
    for path in (data, *data.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    with Server(tmp_path, workers=0):
        files = [path for path in data.rglob("*") if path.is_file()]
        in_reach = [
            path
            for path in files
            if all(is_open(each) for each in (path, *path.parents) if each.is_relative_to(data))
        ]
    assert len(files) > 5
    assert in_reach == [notes]
