"""An alias's log, the outcomes that follow its answers, and what is read from both."""

import sqlite3
import time
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from benchmarks.inspection import query
from tests.live import Live
from tests.server import Server, assert_problem, until


def sales(count, start=0, shift=0.0):
    rng = np.random.default_rng(start)
    table = pd.DataFrame(
        {
            "sale": [f"sale-{number}" for number in range(start, start + count)],
            "area": rng.uniform(30, 200, count).round(3),
            "town": rng.choice(["north", "south"], count),
        }
    )
    price = 3 * table.area + 90 * (table.town == "north") + rng.normal(size=count)
    return table.assign(price=(price + shift).round(2))


def train(server, table, **options):
    options = {"wait": 60, "algorithm": "euclidean", "id_column": "sale"} | options
    answer = server.http.post("/models", params=options, content=table.to_csv(index=False))
    assert answer.status_code == 201, answer.text
    return answer.json()


@pytest.fixture(scope="module")
def prices(server):
    return train(server, sales(120))


@pytest.fixture
def alias(server, prices):
    return Live(server, prices, log_days=30)


def ask(alias, table, **options):
    body = {"records": table.drop(columns="price").to_dict("records")} | options
    answer = alias.server.http.post(f"/models/{alias.name}/predict", json=body)
    assert answer.status_code == 200, answer.text
    return np.array(answer.json()["predictions"])


def tell(alias, table):
    return alias.learn(ids=table.sale.tolist(), y=table.price.tolist())


def rmse(said, table):
    return pytest.approx(np.sqrt(np.mean((said - table.price.to_numpy()) ** 2)))


def logged(alias):
    count = f"SELECT count(*) FROM log WHERE alias = '{alias.name}'"
    default = {"NEARMARGIN_DATABASE_URL": f"sqlite:///{alias.server.data_dir}/nearmargin.db"}
    return query(default | alias.server.environment, count)[0][0]


def holds_bytes(server, backend, mark):
    if backend == "sqlite":
        return any(mark in path.read_bytes() for path in server.data_dir.glob("*.db*"))
    query(server.environment, "CHECKPOINT")  # until then, pages may be in memory alone
    pages = "SELECT pg_read_binary_file(pg_relation_filepath('{}'))".format
    tables = "log", "log_pkey", "scores", "changes"
    return any(mark in query(server.environment, pages(table))[0][0] for table in tables)


def test_outcomes_score_the_answers_that_were_served_and_are_then_learned(server, alias):
    new = sales(40, 1000, shift=50)
    said = ask(alias, new)
    tell(alias, new[:20])  # after which the model would answer the rest differently
    file = new[20:][["sale", "price"]].to_csv(index=False)
    assert server.http.post(f"{alias.path}/examples?wait=60", content=file).status_code == 200
    report = alias.get("/performance")
    assert (report["rows"], report["rmse"]) == (40, rmse(said, new))
    rows = server.get(alias.name, "/rows", fields="area,town")["rows"][120:]
    assert [
        [row["id"], *row["fields"].values(), row["label"]] for row in rows
    ] == new.values.tolist()


def test_an_id_is_scored_once_by_its_latest_answer_and_its_latest_outcome(alias):
    new = sales(10, 1000)
    ask(alias, new.assign(area=35))
    said = ask(alias, new)
    for _ in range(2):
        tell(alias, new.assign(price=0))
    ask(alias, new)  # by a model that now holds them, which must not count
    tell(alias, new[:5])
    alias.learn(relabel=[{"id": row.sale, "label": row.price} for row in new[5:].itertuples()])
    report = alias.get("/performance")
    assert (report["rows"], report["rmse"], len(alias.rows())) == (10, rmse(said, new), 130)


def test_a_training_row_is_not_scored_but_its_id_is_with_other_cells(alias):
    again = sales(120)[:6].assign(area=lambda table: table.area + np.repeat([0, 9], 3))
    said = ask(alias, again)
    tell(alias, again)
    report = alias.get("/performance")
    assert (report["rows"], report["rmse"]) == (3, rmse(said[3:], again[3:]))


def test_each_answer_counts_against_the_model_that_gave_it(server, alias, prices):
    biased, before, after = train(server, sales(120, shift=500)), sales(9, 1000), sales(7, 2000)
    good = ask(alias, before)
    alias.put(biased["id"])
    bad = ask(alias, after)
    alias.put(prices["id"])
    tell(alias, pd.concat([after, before]))
    found = [(m["model_id"], m["rows"], m["rmse"]) for m in alias.get("/performance")["models"]]
    assert found == [(prices["id"], 9, rmse(good, before)), (biased["id"], 7, rmse(bad, after))]
    line = next(
        m
        for m in server.http.get("/metrics").text.splitlines()
        if "alias_error{" in m and alias.name in m
    )
    assert float(line.split()[-1]) == rmse(good, before)


def test_unknown_ids_are_refused_or_listed_and_never_become_blank_rows(alias):
    new = sales(3, 1000)
    ask(alias, new[:1])
    outcomes = {"ids": new.sale.tolist(), "y": new.price.tolist()}
    assert_problem(alias.send(**outcomes), 422, "invalid_data", "sale-1001")
    mixed = [new.to_dict("records")[1], {"sale": "nobody", "price": 1}]
    assert_problem(alias.send(records=mixed), 422, "invalid_data", "nobody")
    done = alias.send(errors="skip", remove_ids=["gone"], **outcomes).json()
    assert done["unknown_ids"] == ["gone", "sale-1001", "sale-1002"]
    assert alias.send(errors="skip", ids=["x"], y=[1]).json()["unknown_ids"] == ["x"]
    assert len(alias.rows()) == 121


def test_a_model_with_neither_names_nor_ids_takes_outcomes_too(server):
    alias = Live(
        server, server.train([[0, 0], [0, 1], [9, 9], [9, 8]], [*"aabb"], "euclidean"), log_days=1
    )
    server.predict({"id": alias.name}, [[1, 1], [8, 8]], ids=[7, 8])
    server.http.post(f"{alias.path}/examples?wait=60", content="id,label\n7,a\n8,a\n")
    report = alias.get("/performance?by=x0")
    assert [(each["value"], each["error"]) for each in report["segments"]] == [(1, 0), (8, 1)]


def test_a_logged_row_keeps_a_category_that_its_model_had_not_seen(server, alias):
    new = sales(2, 1000).assign(town="west")
    ask(alias, new)
    tell(alias, new)
    assert server.get(alias.name, "/rows", fields="town")["rows"][-1]["fields"] == {"town": "west"}


@pytest.mark.parametrize("log_days", [0, 30])
def test_a_candidate_is_tried_on_the_rows_that_it_has_not_learned(server, prices, log_days):
    alias, new = Live(server, prices, log_days=log_days), sales(100, 1000, shift=40)
    candidate = train(server, pd.concat([sales(120, shift=40), new[:30]]))
    said = ask(alias, new)
    alias.learn(records=new.to_dict("records"))
    theirs = ask(Live(server, candidate), new[30:])
    trial = alias.get(f"/performance?against={candidate['id']}")["against"]
    assert (trial["rows"], trial["learned_rows"], trial["better"]) == (70, 30, "against")
    assert (trial["rmse"], trial["served"]) == (rmse(theirs, new[30:]), rmse(said[30:], new[30:]))
    assert trial["interval"][0] < trial["difference"] < trial["interval"][1] < 0
    same = alias.get(f"/performance?against={prices['id']}")["against"]
    assert (same["difference"], same["p_value"], same["better"]) == (0, 1, None)
    assert alias.get(f"/performance?against={alias.name}")["against"]["rows"] == 0


def test_a_candidate_of_another_task_is_refused(alias, model):
    refused = alias.server.http.get(f"{alias.path}/performance?against={model['id']}")
    assert_problem(refused, 422, "invalid_option", "predicts a class")


def test_segments_may_be_of_a_column_that_the_model_does_not_read(alias):
    new = sales(30, 1000).assign(agent=["ann"] * 20 + ["bo"] * 10)
    said = ask(alias, new)
    tell(alias, new)
    found = [
        (s["value"], s["rows"], s["rmse"]) for s in alias.get("/performance?by=agent")["segments"]
    ]
    assert found == [("ann", 20, rmse(said[:20], new[:20])), ("bo", 10, rmse(said[20:], new[20:]))]
    refused = alias.server.http.get(f"{alias.path}/performance?by=agnt")
    assert_problem(refused, 422, "invalid_option", "Did you mean 'agent'")


def test_questions_and_drift_read_the_log(server, alias, prices):
    new = sales(150, 1000).assign(area=lambda table: table.area + 60)
    ask(alias, new)
    tell(alias, new[:100])
    asked = server.http.post(f"/models/{alias.name}/questions?limit=99").json()["questions"]
    assert sorted(each["id"] for each in asked) == sorted(new.sale[100:])
    assert asked[0]["fields"]["area"] == new.set_index("sale").area[asked[0]["id"]]
    drift = server.http.post(f"/models/{alias.name}/drift").json()
    assert (drift["rows"], drift["drifted"], drift["columns"][0]["name"]) == (150, True, "area")
    for name in (prices["id"], Live(server, prices).name):
        assert_problem(server.http.post(f"/models/{name}/drift"), 422, "invalid_data", "log")


def test_nothing_is_kept_unless_asked_or_for_longer_than_asked(server, backend, prices):
    alias, new = Live(server, prices), sales(300, 1000).assign(sale=lambda t: "lapsed-" + t.sale)
    ask(alias, new[:1])
    alias.put(alias.name, log_days=1)
    ask(alias, new[1:])
    until(lambda: logged(alias) == 299)
    assert holds_bytes(server, backend, b"lapsed-")
    alias.put(alias.name, log_days=1e-5)
    until(lambda: not logged(alias) and not holds_bytes(server, backend, b"lapsed-"))
    assert alias.send(ids=[new.sale[5]], y=[1]).status_code == 422


def test_erasure_covers_the_log_whether_or_not_the_model_holds_the_row(server, backend):
    def owned(table, owners):
        return table.rename(columns={"area": "plot"}).assign(owner=owners)

    first = train(server, owned(sales(60, 5000), np.arange(60) // 2), group_column="owner")
    alias = Live(server, first, log_days=1)
    new = owned(sales(4, 1000), ["a", "b", "private-c", "d"])
    new["sale"] = ["private-learned", "private-logged", "by-its-owner", "stays"]
    ask(alias, new)
    tell(alias, new[:1])
    alias.send(errors="skip", ids=["private-unknown"], y=[1])
    alias.learn(remove_ids=new.sale[:2].tolist(), remove_groups=["private-c"], erase=True)
    assert not any(holds_bytes(server, backend, mark) for mark in (b"private-", b"by-its-owner"))
    assert (logged(alias), alias.get("/performance")["rows"]) == (1, 1)


@pytest.mark.slow
def test_a_locked_database_delays_no_answer_and_the_log_stays_within_its_size(tmp_path):
    with Server(tmp_path, variables={}, max_log_bytes=200_000) as server:
        alias = Live(server, train(server, sales(120)), log_days=1)
        ask(alias, sales(1, 999))
        until(lambda: logged(alias))
        with closing(sqlite3.connect(server.data_dir / "nearmargin.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            for start in range(1000, 1020):  # each of which would wait for this very thread
                ask(alias, sales(1, start))
                time.sleep(0.02)
            assert logged(alias) == 1
        until(lambda: logged(alias) == 21)
        for start in range(2000, 7000, 100):
            ask(alias, sales(100, start))
        tell(alias, sales(100, 6900))
        until(lambda: 500 < logged(alias) < 1100)
