import pytest
from nearmargin_client import Client

from tests.client.gateway import Gateway
from tests.samples import blobs
from tests.service.conftest import server

__all__ = ["server"]


@pytest.fixture(autouse=True)
def no_other_service(monkeypatch):
    monkeypatch.delenv("NEARMARGIN_URL", raising=False)
    monkeypatch.delenv("NEARMARGIN_API_KEY", raising=False)


@pytest.fixture(scope="session")
def client(server):
    with Client(server.url, api_key="", progress=False) as client:
        yield client


@pytest.fixture(scope="session")
def model(client):
    """A ready model of `blobs()`, with columns a to d and classes x, y and z."""
    X, y = blobs()
    labels = ["xyz"[label] for label in y]
    return client.train(X, labels, feature_names=list("abcd"), algorithm="simba")


@pytest.fixture
def gateway(server):
    with Gateway(server) as gateway:
        yield gateway
