"""The scripts in examples/, run as a reader would run them."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

from tests.samples import ROOT

pytestmark = pytest.mark.slow


def run(server, script, *arguments):
    done = subprocess.run(
        [sys.executable, ROOT / "examples" / script, *arguments],
        env=os.environ | {"NEARMARGIN_URL": server.url},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def figures(printed):
    return [float(figure) for figure in re.findall(r": ([\d.]+)%?$", printed, re.MULTILINE)]


def test_a_messy_table_becomes_a_served_alias(server):
    printed = run(server, "messy_table.py")
    assert "Features: Plant, Pressure (bar), Vibration (mm/s), Temperature (°C)\n" in printed
    assert "Fault: bearing" in printed
    assert "Decided most by T-" in printed
    assert server.get("pump-faults")["name"] == "pump faults"


def test_intents_are_routed_strangers_turned_away_and_a_class_added_live(server, tmp_path):
    rng = np.random.default_rng(0)
    centres, y = rng.normal(size=(6, 12)), np.arange(600) % 6
    X, names = centres[y] + 0.15 * rng.normal(size=(600, 12)), np.array([*"abcdef"])[y]
    parts = {"X": X[:300], "y": names[:300], "X_test": X[300:], "y_test": names[300:]}
    np.savez(path := tmp_path / "intents.npz", **parts, X_oos=2 * rng.normal(size=(100, 12)))
    routed, right, turned_away, before, after = figures(run(server, "intent_routing.py", path))
    assert min(routed, after) > 80
    assert min(right, turned_away) > 98
    assert before == 0


def test_wrong_labels_are_found_and_fixing_them_lowers_the_error(server):
    before, found, after = figures(run(server, "wrong_labels.py"))
    assert found >= 60
    assert after < before / 2
