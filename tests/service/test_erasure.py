import secrets
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from benchmarks.inspection import query, s3_client
from tests.live import Live
from tests.samples import blobs
from tests.server import Server, assert_problem

FAR = [30.0, 30.0, 0.0, 0.0]


def customers(seed):
    """Every seed gives the same ids and columns, and other values."""
    X, y = blobs(60, seed=seed)
    table = pd.DataFrame(X.round(6), columns=[f"{name}{seed // 10}" for name in "abcd"])
    return table.assign(id=range(1000, 1060), plan=np.array([*"pq"])[y % 2], label=y)


def train(server, table, **options):
    options = {"wait": 60, "algorithm": "euclidean"} | options
    answer = server.http.post("/models", params=options, content=table.to_csv(index=False))
    assert answer.status_code == 201, answer.text
    return answer.json()


def erase(alias, **rows):
    answer = alias.send(erase=True, **rows)
    assert answer.status_code == 200, answer.text
    return answer.json()["held_by"]


def exist(server, *ids):
    return [server.http.get(f"/models/{each}").is_success for each in ids]


def test_erasure_leaves_no_byte_and_waits_for_other_aliases(server, backend):
    (X, y), secret = blobs(60), np.random.default_rng(4711).normal(size=(2, 4))
    ids = [f"row-{number}" for number in range(60)]
    rows = {"ids": [*ids, "secret-id"], "groups": [*range(60), "secret-group"]}
    labels = [*map(str, y), "secret-label"]
    first = server.train(np.vstack([X, secret[:1]]), labels, "rca", feature_names=[*"pqrs"], **rows)
    alias = Live(server, first)
    alias.learn(X=secret[1:].tolist(), y=labels[-1:], ids=["secret-2"], groups=["secret-group"])
    alias.send(remove_ids=[*ids, "secret-id"])  # which fails
    other = Live(server, first)
    erasure = {"remove_groups": ["secret-group"], "erase": True}
    assert_problem(alias.send(**erasure), 409, "in_use", other.name)
    server.http.delete(other.path)

    accepted = alias.send(wait=0, **erasure)
    alias.learn(X=[FAR], y=["far"])
    done = server.http.get(accepted.headers["location"], params={"wait": 60}).json()
    assert (done["status"], done["held_by"]) == ("applied", [])
    assert (alias.says(FAR), len(alias.rows())) == ("far", 61)
    assert exist(server, first["id"]) == [False]
    marks = b"secret-", *(form for v in secret.flat for form in (v.tobytes(), str(v).encode()))
    for path in (*server.stored(), *server.data_dir.glob("*.db*"), server.folder / "log"):
        with suppress(FileNotFoundError):
            content = path.read_bytes()
            assert [mark for mark in marks if mark in content] == [], path
    for table in ("changes", "moves", "records") if backend == "postgresql" else ():
        pages = f"SELECT pg_read_binary_file(pg_relation_filepath('{table}'))"
        assert b"secret-" not in query(server.environment, pages)[0][0]


def test_only_the_versions_that_hold_the_rows_are_deleted(server):
    other_columns, same_ids = train(server, customers(10)), train(server, customers(21))
    last_month = customers(20).assign(a2=lambda table: table.a2 + 1)
    earlier, first = train(server, last_month), train(server, customers(20))
    alias = Live(server, other_columns)
    for model in (same_ids, earlier, first):
        alias.put(model["id"])
    newcomer = customers(22).head(1).assign(id=7).to_dict("records")
    before = alias.learn(relabel=[{"id": 1001, "label": 2}])
    added = alias.learn(records=newcomer)
    edited = alias.learn(records=[{"id": 7, "a2": 0, "b2": 0, "c2": 0, "d2": 0}])

    assert erase(alias, remove_ids=[7]) == []
    assert exist(server, first["id"], before, added, edited) == [True, True, False, False]
    assert erase(alias, remove_ids=[1000]) == [same_ids["id"]]
    models = [each["id"] for each in (other_columns, same_ids, earlier, first)]
    assert exist(server, *models) == [True, True, False, False]


def test_every_other_model_that_holds_the_row_is_named(server):
    table = customers(30)
    first = train(server, table)
    holders = [
        train(server, table),
        train(server, table.drop(columns="id").sample(frac=1, random_state=0)),
        train(server, table, label="a3", ignore="b3"),
        server.post_rows(f"/models/{first['id']}/examples", [], wait=60, remove_ids=[1005]).json(),
    ]
    train(server, table[table.id != 1005])
    train(server, customers(31).drop(columns="id"))
    alias = Live(server, first)
    assert erase(alias, remove_ids=[1005]) == sorted(model["id"] for model in holders)
    assert all(model["id"] in alias.get("/history")["moves"][0]["detail"] for model in holders)
    assert all(exist(server, *(model["id"] for model in holders)))


def test_rows_that_were_removed_earlier_are_erased_when_none_is_named(server):
    table = customers(40).drop(columns="id")
    first, apart = train(server, table), train(server, table)
    alias = Live(server, first, keep=1)
    for row in range(3):
        latest = alias.learn(remove_rows=[row])
    assert erase(alias) == [apart["id"]]
    assert exist(server, first["id"], latest) == [False, False]


@pytest.mark.slow
def test_a_versioned_bucket_keeps_no_copy_or_the_erasure_says_why(production, tmp_path):
    bucket = f"versioned-{secrets.token_hex(4)}"
    variables = production.new_deployment() | {"NEARMARGIN_ARTIFACT_URL": f"s3://{bucket}/models"}
    s3 = s3_client(variables)
    s3.create_bucket(Bucket=bucket, ObjectLockEnabledForBucket=True)

    def copies(mark):
        versions = s3.list_object_versions(Bucket=bucket)["Versions"]
        named = [{"Bucket": bucket, "Key": v["Key"], "VersionId": v["VersionId"]} for v in versions]
        return [each for each in named if mark in s3.get_object(**each)["Body"].read()]

    with Server(tmp_path, variables=variables) as server:
        table = customers(50).assign(id=[f"customer-{number:02}" for number in range(60)])
        alias = Live(server, train(server, table), keep=1)
        for label in (0, 1):
            alias.learn(records=[{"id": "customer-07", "label": label}])
        held = copies(b"customer-07")
        assert len(held) == 4  # the upload, the model, and two versions of which one is pruned
        s3.put_object_legal_hold(**held[0], LegalHold={"Status": "ON"})
        refused = alias.send(remove_ids=["customer-07"], erase=True)
        assert_problem(refused, 409, "in_use", "noncurrent versions", "DeleteObject")

        s3.put_object_legal_hold(**held[0], LegalHold={"Status": "OFF"})
        erase(alias)
        assert (copies(b"customer-07"), len(copies(b"customer-08"))) == ([], 1)
