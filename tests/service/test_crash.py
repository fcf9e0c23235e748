"""A short run of `benchmarks.crash`."""

import pytest

from benchmarks.crash.trial import run

pytestmark = pytest.mark.slow


def test_random_faults_lose_nothing_on_postgresql(production, tmp_path):
    report = run(tmp_path, production, faults=5, seed=0)
    assert report["ready"] and report["predictions"]
