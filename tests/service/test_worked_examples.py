"""The scripts in examples/, run as a reader would run them."""

import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from tests.samples import ROOT, csv_of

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


def test_a_router_declines_learns_from_feedback_sees_drift_and_erases(server):
    printed = run(server, "intent_routing.py")
    assert printed.count(": True\n") == 3
    assert "before: refund" not in printed
    assert "after: refund" in printed
    first, *_, last = map(int, re.findall(r"(\d+)%", printed))
    assert last < first
    assert "No model holds the rows any longer." in printed


def test_wrong_labels_are_found_and_fixing_them_lowers_the_error(server):
    before, found, after = figures(run(server, "wrong_labels.py"))
    assert found >= 60
    assert after < before / 2


def test_a_house_gets_a_price_its_reasons_and_comparables_nearby(server, tmp_path):
    rng = np.random.default_rng(0)
    table = np.column_stack(
        [rng.integers(*span, 500) for span in [(800, 3000), (1900, 2010), (4000, 20000)]]
    )
    towns = rng.choice(["North_Ames", "Old_Town"], 500)
    prices = 100 * table[:, 0] * rng.lognormal(0, 0.05, 500)
    names = ["Neighborhood", "Gr_Liv_Area", "Year_Built", "Lot_Area", "price"]
    (path := tmp_path / "houses.csv").write_bytes(csv_of(np.c_[towns, table], prices, names))
    printed = run(server, "house_price.py", path)
    assert int(re.search(r"Price (\d+),", printed)[1]) == pytest.approx(140, abs=8)
    assert re.search(r"typical.*\n  -[\d,]+ for Gr_Liv_Area = 1400", printed)
    assert printed.count(": North_Ames") == 5


def test_pairs_tell_a_returning_customer_from_another(server):
    again, other = figures(run(server, "same_customer.py"))
    assert again > 80 > 20 > other


def test_duplicates_are_found_and_a_new_record_joins_its_entity(server):
    printed = run(server, "duplicate_customers.py")
    before, after = figures(printed)
    assert after >= max(before, 0.9)
    assert printed.count(": True\n") == 2


def test_a_price_model_shows_where_it_fails_and_gives_way_to_a_better_one(server):
    printed = run(server, "monthly_prices.py")
    biases = dict(re.findall(r"(\w+): .* bias of ([-+][\d,]+)", printed))
    assert min(biases, key=lambda district: int(biases[district].replace(",", ""))) == "harbour"
    assert "That model is better" in printed
    assert re.search(r"2025: .* over 480 sales\nprices, 2026: .* over 240 sales", printed)


def test_scores_and_reasons_are_written_back_to_a_sql_table(server, tmp_path):
    run(server, "score_customers.py", tmp_path / "shop.db")
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        joined = "SELECT complaints, risk, reason_1 FROM customers JOIN scores USING (id)"
        rows = database.execute(f"{joined} ORDER BY risk DESC").fetchall()
    assert len(rows) == 20_000 and rows[0][1] > 0.8 > 0.1 > rows[-1][1]
    assert rows[0][2].startswith(f"complaints = {rows[0][0]} (+")
