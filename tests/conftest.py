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


# These start processes of their own, and would show little more on a second back end.
_ON_SQLITE_ALONE = ("test_limits.py", "test_after_kill_9", "test_the_committed_schema_is_current")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        alone = any(name in item.nodeid for name in _ON_SQLITE_ALONE)
        if item.nodeid.startswith("tests/service/") and not alone:
            item.add_marker("service")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every program that a test may need, so there a skip hides a fault."""
    report = yield
    if report.skipped and os.environ.get("NEARMARGIN_TEST_EVERYTHING"):
        report.outcome = "failed"
    return report
