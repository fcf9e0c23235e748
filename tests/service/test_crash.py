"""A short run of `benchmarks.crash`."""

import pytest

from benchmarks.crash.trial import run

pytestmark = pytest.mark.slow


def test_random_kills_and_outages_lose_nothing_on_postgresql(production, tmp_path):
    backends = [production.database, production.store]
    report = run(tmp_path, production.new_deployment(), backends, kills=6, seed=0)
    assert report["PostgreSQL outages"] == report["SeaweedFS outages"] == 1
