"""The tests here run on SQLite and a folder, or with NEARMARGIN_TEST_BACKEND=postgresql on
PostgreSQL and S3."""

import os
from functools import cache

import pytest

from benchmarks import backends
from tests.live import Live
from tests.samples import blobs
from tests.server import Server


@pytest.fixture(scope="session")
def production():
    if missing := backends.missing_programs():
        pytest.skip(f"needs {' and '.join(missing)}")
    with backends.production() as programs:
        yield programs


@pytest.fixture(scope="session", autouse=True)
def backend(request):
    name = os.environ.get("NEARMARGIN_TEST_BACKEND", "sqlite")
    assert name in ("sqlite", "postgresql")
    if name == "postgresql":
        programs = request.getfixturevalue("production")
        Server.deployment_for = cache(lambda _: programs.new_deployment())
    return name


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server
    assert "Exception in ASGI application" not in server.log


@pytest.fixture(autouse=True)
def no_alias_is_left():
    yield
    while Live.made:
        if (alias := Live.made.pop()).server.is_running:
            alias.server.http.delete(alias.path)


@pytest.fixture(scope="session")
def model(server):
    """A ready model of `blobs()`, with columns a to d and classes x, y and z."""
    X, y = blobs()
    return server.train(X, ["xyz"[label] for label in y], feature_names=list("abcd"))
