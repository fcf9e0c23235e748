"""What the processes on one machine need of it, and how they share it."""

import os
import subprocess

import psutil
import pytest

from benchmarks.server import PROGRAM, Worker
from service.jobs.memory import LedgerEntry
from service.settings import Settings
from tests.samples import blobs
from tests.server import ENDLESS, Server, until

X, y = blobs(30)


@pytest.mark.parametrize("command", ["serve", "worker"])
@pytest.mark.slow
def test_a_machine_that_cannot_run_jobs_says_so_in_one_line(tmp_path, command):
    (tmp_path / "tokenizers.py").write_text("raise ImportError('tokenizers is broken')")
    search_path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [PROGRAM, command, "--data-dir", tmp_path / "data"],
        env=os.environ | {"PYTHONPATH": search_path, "NEARMARGIN_PORT": "0"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and "tokenizers is broken" in line


def test_the_default_shares_of_memory_do_not_grow_with_the_processes():
    one, many = Settings(), Settings(workers=4, processes=4)
    assert many.max_total_job_bytes == one.max_job_bytes <= psutil.virtual_memory().total / 2
    assert many.max_cache_bytes == one.max_cache_bytes // 4
    assert Settings(max_job_bytes=2**50).max_total_job_bytes == 2**50
    assert Settings(processes=4, max_cache_bytes=1000).max_cache_bytes == 1000


def test_earlier_jobs_come_first_and_a_dead_workers_count_for_nothing(tmp_path):
    (dead := tmp_path / f"{0:020}-dead.job").write_text("1000")
    with LedgerEntry(tmp_path) as first, LedgerEntry(tmp_path) as second:
        first.record(60)
        second.record(90)
        assert first.fits(100, capacity=100)
        assert second.fits(40, capacity=100) and not second.fits(41, capacity=100)
    assert not dead.exists()


@pytest.mark.slow
def test_workers_with_data_folders_of_their_own_share_the_memory(tmp_path):
    shared = {
        "database_url": f"sqlite:///{tmp_path / 'records.db'}",
        "artifact_url": (tmp_path / "store").as_uri(),
        "ledger_dir": tmp_path / "ledger",
    }
    with Server(tmp_path / "first", **shared) as server:
        earlier = server.learning(server.submit(X, y, **ENDLESS))
        (fit,) = server.fits()
        room = fit.memory_info().rss * 3 // 2  # for one such job, and not for two
        with Worker(tmp_path / "second", max_total_job_bytes=room, **shared) as worker:
            later = server.submit(X, y, **ENDLESS)
            until(lambda: server.get(later)["progress"]["stage"] == "waiting for memory")
            assert not worker.fits()
            assert server.get(earlier)["progress"]["stage"] == "learning"
            server.http.post(f"/models/{earlier}/cancel")
            server.learning(later)
            assert worker.fits()
