import os

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from engine.warmup import warm_up

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_sessionstart():
    os.environ.setdefault("NEARMARGIN_POLL_SECONDS", "0.15")  # many workers sit idle here
    threadpool_limits(1, "blas")
    warm_up()  # once, so that every server that a test starts finds the kernels cached


# These use records, aliases and stored files in ways of their own, so they run on both back ends.
_ON_BOTH = """aliases batches comparisons erasure examples feedback idempotency jobs models
    observability outcomes projects registry"""
_FILES = tuple(f"tests/service/test_{name}.py" for name in _ON_BOTH.split())


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(_FILES):
            item.add_marker("service")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every program that a test may need, so there a skip hides a fault."""
    report = yield
    if report.skipped and os.environ.get("NEARMARGIN_TEST_EVERYTHING"):
        report.outcome = "failed"
    return report
