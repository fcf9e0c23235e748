"""Read customers from a SQL table, and write back their scores with their top three reasons."""

import json
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pandas as pd
from nearmargin_client import Client


def made_up(count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Of the first 3,000 it is known whether they left."""
    table = pd.DataFrame(
        {
            "id": range(1, count + 1),
            "contract": rng.choice(["monthly", "yearly"], count),
            "months": rng.integers(1, 72, count),
            "complaints": rng.poisson(0.7, count),
            "bill": rng.uniform(20, 110, count).round(2),
            "region": rng.choice(["north", "south", "west"], count),
        }
    )
    risk = 2 * (table.contract == "monthly") - table.months / 20 + table.complaints - 1.5
    status = np.where(rng.random(count) < 1 / (1 + np.exp(-risk)), "left", "stayed")
    return table.assign(status=np.where(table.id <= 3000, status, None))


def worded(reasons: str) -> list[str]:
    """The last effect sums all the other columns'."""
    effects = json.loads(reasons)["effects"][:3]
    return [f"{each['column']} = {each['value']} ({each['effect']:+.0%})" for each in effects]


path = sys.argv[1] if sys.argv[1:] else ":memory:"
with closing(sqlite3.connect(path)) as database, Client() as client:
    made_up(23_000, np.random.default_rng(0)).to_sql("customers", database, index=False)

    known = pd.read_sql("SELECT * FROM customers WHERE status IS NOT NULL", database)
    model = client.train(known, label="status", positive="left")

    current = pd.read_sql("SELECT * FROM customers WHERE status IS NULL", database)
    batch = model.batch(current, include=["probabilities", "reasons"], max_reasons=3)
    answers = batch.frame()
    scores = pd.DataFrame({"id": answers.id, "risk": answers.probability_left})
    scores[["reason_1", "reason_2", "reason_3"]] = answers.reasons.map(worded).tolist()
    scores.to_sql("scores", database, index=False, if_exists="replace")
    batch.delete()

    print(f"Scored {len(scores):,} customers. The likeliest to leave:")
    for name, risk, *reasons in database.execute("SELECT * FROM scores ORDER BY risk DESC LIMIT 3"):
        print(f"  {name}, at {risk:.0%}: {', '.join(reasons)}")
