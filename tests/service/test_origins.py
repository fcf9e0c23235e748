"""What a browser would send to a service on its own machine, for our pages and for others'."""

import re

import pytest

from tests.server import Server, assert_problem

FOREIGN = [
    {"Host": "site.test"},
    {"Host": "site.test:8000", "Origin": "http://site.test:8000"},
    {"Host": "localhost.site.test"},
    {"Host": "127.0.0.1.site.test:8000"},
    {"Host": "0.0.0.0:8000"},
    {"Origin": "https://site.test"},
    {"Origin": "null"},
    {"Host": "localhost:8000", "Origin": "http://localhost:3000"},
    {"Host": "localhost:8000", "Origin": "http://localhost"},
    {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
    {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
]
LINK = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate", "Sec-Fetch-Dest": "document"}


@pytest.mark.parametrize("headers", FOREIGN)
def test_with_no_keys_every_route_refuses_another_site(server, model, headers):
    paths = server.http.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path]]
    pages = "/", "/docs", "/openapi.json", "/static-offline-docs/swagger-ui.css", "/nothing"
    for method, path in [*routes, *(("get", page) for page in pages)]:
        url = re.sub(r"\{\w+\}", model["id"], path)
        response = server.http.request(method, url, headers=headers)
        assert response.status_code == 403, (method, path)
        assert response.headers["x-request-id"]
        if path.startswith("/v2"):
            assert list(response.json()) == ["error"]
        else:
            assert_problem(response, 403, "forbidden", "NEARMARGIN_ALLOW_OPEN_ACCESS")
    assert server.get(model)["status"] == "ready"


@pytest.mark.parametrize("host", ["localhost", "LocalHost:9", "127.0.0.2:8000", "[::1]:8000"])
def test_its_own_pages_may_call_it_by_any_name_of_loopback(server, model, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    url = f"/models/{model['id']}/predict"
    assert server.http.post(url, json={"X": [[0, 0, 0, 0]]}, headers=headers).status_code == 200


def test_a_link_from_another_site_opens_but_a_form_does_not_post(server, model):
    assert server.http.get("/", headers=LINK).status_code == 200
    assert server.http.post(f"/models/{model['id']}/cancel", headers=LINK).status_code == 403


@pytest.mark.parametrize("settings", [{"allow_open_access": "true"}, {"api_keys": "k:read"}])
@pytest.mark.slow
def test_a_gateway_or_a_key_decides_in_its_place(tmp_path, settings):
    with Server(tmp_path, workers=0, **settings) as server:
        for headers in FOREIGN:
            response = server.http.get("/models", headers=headers | {"Authorization": "Bearer k"})
            assert response.status_code == 200
