"""Where compiled kernels are cached, shown on a copy of the engine."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.samples import ROOT

FOLDER = "from engine._compute.kernels import cache_folder; print(cache_folder())"


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(ROOT / "engine", tmp_path / "engine", ignore=lambda *_: ["__pycache__"])
    return tmp_path


def run(folder, script, **variables):
    command, environment = [sys.executable, "-B", "-c", script], os.environ | variables
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).strip()


def test_the_cache_follows_a_function_that_is_only_inlined(copy):
    before = run(copy, FOLDER)
    with (copy / "engine/neighbors/heap.py").open("a") as file:
        file.write("# changed\n")
    assert before.startswith(str(copy))
    assert run(copy, FOLDER) != before


@pytest.mark.slow
def test_kernels_run_where_nothing_can_be_written(copy):
    (blocked := copy / "engine/__pycache__").touch()  # a file stops root too
    kernel = "from engine.spaces import Metric; import numpy as np"
    script = f"{FOLDER}; {kernel}; print(Metric(2 * np.eye(1)).embed(np.ones((1, 1))))"
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert run(copy, script, **nowhere).split() == ["None", "[[2.]]"]
