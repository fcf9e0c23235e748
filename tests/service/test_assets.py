import re

import pytest

from engine.learners import LEARNERS
from engine.rules import CLASSIFIERS
from service.web.assets import ASSETS
from tests.server import assert_problem


def test_the_dashboard_may_load_nothing_inline_and_nothing_from_another_host(server):
    page = server.http.get("/")
    assert page.headers["content-type"] == "text/html; charset=utf-8"
    policy = dict(
        rule.split(" ", 1) for rule in page.headers["content-security-policy"].split("; ")
    )
    assert policy.pop("require-trusted-types-for") == "'script'"
    assert policy.pop("img-src") == "'self' blob:"
    assert re.fullmatch(r"'self' 'sha256-[\w+/=]+'", policy.pop("style-src"))
    assert set(policy.values()) == {"'none'", "'self'"}
    assert policy["default-src"] == policy["frame-ancestors"] == policy["base-uri"] == "'none'"


@pytest.mark.parametrize("name", ["nothing.js", "lib", "..%2Fassets.py"])
def test_only_the_dashboards_own_files_are_served(server, name):
    assert_problem(server.http.get(f"/assets/{name}"), 404, "not_found")


@pytest.mark.parametrize(
    ("table", "known"), [("ALGORITHMS", LEARNERS), ("CLASSIFIERS", CLASSIFIERS)]
)
def test_the_dashboard_offers_every_method(table, known):
    listed = re.search(rf"{table} = {{(.*?)}}", ASSETS["lib/format.js"].read_text(), re.DOTALL)[1]
    assert set(re.findall(r'(\w+)"?:', listed)) == {"auto", *known}
