import http.client
import re
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from fastapi import APIRouter

from service.api.requests.queries import NO_OPTIONS
from service.api.routes import health
from service.app import create_app
from service.settings import Settings
from tests.samples import blobs
from tests.server import Server, assert_problem

SCOPES = "predict", "read", "write"  # each may do all that those before it may
KEYS = {
    "predict": "s3cret-one",
    "read": "s3cret:two",
    "write": "s3cret-three",
    "metrics": "s3cret-4",
}
WRONG = "s3cret-thre"
UNDOCUMENTED = ("/", "/assets/main.js", "/docs", "/openapi.json", "/openapi-3.0.json")


def bearer(key):
    return {"Authorization": f"Bearer {key}"} if key else {}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    listed = ",".join(f"{key}:{scope}" for scope, key in KEYS.items())
    with Server(tmp_path_factory.mktemp("guarded"), api_keys=listed, workers=0) as server:
        yield server


def allowed_scopes(method, path):
    """The interface's rule, in its own terms. None stands for a route that needs no key."""
    if path in ("/healthz", "/readyz", *UNDOCUMENTED) or path.startswith("/v2/health/"):
        return None
    if path == "/metrics":
        return ("metrics", *SCOPES[1:])
    if path.endswith(("/predict", "/transform", "/match", "/infer", "/ready")):
        return SCOPES
    if path.endswith(("/evaluate", "/neighbors", "/drift", "/questions")) or (
        method == "get" and not path.endswith("/artifact")
    ):
        return SCOPES[1:]
    return SCOPES[2:]


def test_every_route_admits_exactly_the_scopes_that_it_should(guarded):
    paths = guarded.http.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path]]
    assert len(routes) >= 30
    for method, path in [*routes, *(("get", path) for path in UNDOCUMENTED)]:
        allowed, url = allowed_scopes(method, path), re.sub(r"\{\w+\}", "nothing", path)
        for scope, key in {"none": None, "wrong": WRONG, **KEYS}.items():
            response = guarded.http.request(method, url, headers=bearer(key))
            if allowed is None:
                assert response.status_code == (200 if url == path else 404), (method, path, scope)
            elif scope in allowed:
                assert response.status_code in (200, 400, 404, 422), (method, path, scope)
            else:
                refusal = (403, "forbidden") if scope in KEYS else (401, "unauthorized")
                assert response.status_code == refusal[0], (method, path, scope)
                if path.startswith("/v2"):
                    assert list(response.json()) == ["error"]
                else:
                    assert_problem(response, *refusal)


@pytest.mark.parametrize("dependencies", [[], [NO_OPTIONS]])
def test_the_app_does_not_start_with_a_route_that_declares_no_scope(monkeypatch, dependencies):
    router = APIRouter()
    router.add_api_route("/forgotten", lambda: None, dependencies=dependencies)
    monkeypatch.setattr(health, "router", router)
    with pytest.raises(TypeError, match=r"/forgotten.*scope"):
        create_app()


def test_the_api_browsers_assets_need_no_key(guarded):
    assets = re.findall(r'(?:src|href)="(/[^"]+)"', guarded.http.get("/docs").text)
    assert {guarded.http.get(asset).status_code for asset in assets} == {200}


@pytest.mark.parametrize(
    "authorization", ["Bearer", "s3cret-three", "Basic s3cret-three", "Bearer é".encode()]
)
def test_only_a_bearer_key_is_taken(guarded, authorization):
    response = guarded.http.get("/models", headers={"Authorization": authorization})
    assert_problem(response, 401, "unauthorized")
    assert response.headers["www-authenticate"] == "Bearer"


@pytest.mark.parametrize(("key", "status"), [(WRONG, 401), (KEYS["read"], 403)])
def test_a_key_is_refused_before_any_of_the_body_is_sent(guarded, key, status):
    connection = http.client.HTTPConnection("127.0.0.1", guarded.port, timeout=10)
    with closing(connection):
        connection.request("POST", "/models", headers=bearer(key) | {"Content-Length": "1000000"})
        assert connection.getresponse().status == status


def test_no_key_reaches_an_answer_the_log_or_a_stored_file(guarded):
    X, y = blobs(30)
    for key in (WRONG, *(KEYS[scope] for scope in ("metrics", *SCOPES))):
        rows, headers = {"X": X.tolist(), "y": y.tolist()}, bearer(key)
        response = guarded.http.post("/models", json=rows, headers=headers)
        assert "s3cret" not in response.text + guarded.http.get("/metrics", headers=headers).text
        guarded.http.get("/models", params={"api_key": key})
    assert response.status_code == 202
    assert '"status":403' in guarded.log
    for path in filter(Path.is_file, guarded.folder.rglob("*")):
        assert b"s3cret" not in path.read_bytes(), path


def refusal_to_start(folder, **settings):
    server = Server(folder, **settings)
    run = subprocess.run(server.command, env=server.environment, capture_output=True, timeout=60)
    assert run.returncode
    return (run.stdout + run.stderr).decode()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "refused"),
    [({}, True), ({"allow_open_access": "true"}, False), ({"api_keys": "s3cret:read"}, False)],
)
def test_listening_beyond_loopback_needs_keys_or_an_explicit_setting(tmp_path, settings, refused):
    """A file is in the data folder's place, so a server that gets past the check stops there, and
    never listens."""
    (tmp_path / "data").touch()
    said = refusal_to_start(tmp_path, host="0.0.0.0", **settings)
    assert ("NEARMARGIN_ALLOW_OPEN_ACCESS" in said) == refused
    assert ("cannot use the data folder" in said) != refused


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "::1", "localhost", "::", "api.test"])
def test_only_a_loopback_host_is_safe_without_keys(host):
    assert Settings(host=host).is_exposed == (host in ("::", "api.test"))


@pytest.mark.parametrize(
    "listed", ["s3cret", "s3cret-one:read,s3cret-two:admin", "s3cret:read,s3cret:write"]
)
def test_malformed_keys_stop_the_server_and_are_not_echoed(tmp_path, listed):
    said = refusal_to_start(tmp_path, api_keys=listed)
    assert "api_keys" in said
    assert "s3cret" not in said
