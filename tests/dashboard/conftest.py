"""A real browser on a real server. The page is the same on every back end, so most use SQLite."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.server import Server

expect.set_options(timeout=20_000)

_NETWORK = re.compile("the server responded with a status|ERR_UPLOAD_FILE_CHANGED")
# Chromium logs a violation of the policy too, but in words that change between releases.
_REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation",
    (event) => console.error("Violation of", event.violatedDirective))"""


@pytest.fixture(scope="module")  # not the session: its event loop would be in other tests' way
def browser():
    if not (path := shutil.which(name := os.environ.get("NEARMARGIN_TEST_BROWSER", "chromium"))):
        pytest.skip(f"needs {name}")
    with sync_playwright() as playwright:
        if "firefox" in name:  # an ordinary build, driven by WebDriver BiDi
            yield playwright.firefox.launch(executable_path=path, channel="moz-firefox")
        else:
            yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboard")
    with Server(folder, variables={}, api_keys="writer:write,reader:read") as server:
        server.http.headers["Authorization"] = "Bearer writer"
        yield server
    assert "Exception in ASGI application" not in server.log


@pytest.fixture
def refusals():
    """The statuses, in order, of the requests that a test expects the service to refuse."""
    return []


@pytest.fixture
def stranger(browser, server, refusals):
    """A page with no key. Any fault that the browser sees fails the test."""
    faults, refused = [], []

    def on_console(message):
        if message.type == "error" and not _NETWORK.search(message.text):
            faults.append(message.text)

    with browser.new_context(base_url=server.url) as context:
        context.add_init_script(_REPORT_VIOLATIONS)
        context.set_default_timeout(20_000)
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request",
            lambda r: (
                r.url.removeprefix("blob:").startswith(f"{server.url}/") or faults.append(r.url)
            ),
        )
        page.on("response", lambda r: r.status < 400 or refused.append(r.status))
        yield page
    assert (faults, refused) == ([], refusals)


@pytest.fixture
def page(stranger):
    stranger.add_init_script("location.host && sessionStorage.setItem('nearmargin-key', 'writer')")
    return stranger
