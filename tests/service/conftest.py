import pytest

from tests.samples import blobs
from tests.server import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server
    assert "Exception in ASGI application" not in server.log


@pytest.fixture(scope="session")
def model(server):
    """A ready model of `blobs()`, with columns a to d and classes x, y and z."""
    X, y = blobs()
    return server.train(X, ["xyz"[label] for label in y], feature_names=list("abcd"))
