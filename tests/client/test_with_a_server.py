"""The client and the command line against a real server. One file, so that they share it."""

import asyncio
import io
import json
import sys

import numpy as np
import pandas as pd
import pytest
from nearmargin_client import (
    AsyncClient,
    AsyncModel,
    Client,
    Conflict,
    InvalidRequest,
    JobFailed,
    NotFound,
)
from nearmargin_client._cli import main

import engine
from tests.samples import ROOT, blobs, csv_of
from tests.server import ENDLESS

X, y = blobs()
LABELS = ["xyz"[label] for label in y]
WINE, NEW_WINES = ROOT / "examples/wine.csv", ROOT / "examples/new-wines.csv"
ESCAPES = "\x1b]0;owned\x07\x9b2J"


@pytest.fixture
def cli(server, capsys, monkeypatch):
    monkeypatch.setenv("NEARMARGIN_URL", server.url)

    def run(*arguments, exits=0):
        try:
            code = main(list(map(str, arguments)))
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        assert code == exits, err
        assert not (exits and out)
        return out, err

    return run


def test_rows_get_the_same_labels_however_they_are_held(model, tmp_path):
    frame = pd.DataFrame(X, columns=list("abcd"))[list("dcba")]
    (path := tmp_path / "rows.csv").write_bytes(csv_of(X, names=list("abcd")))
    for rows in (
        X,
        X.tolist(),
        frame,
        frame.to_dict("records"),
        path,
        str(path),
        path.read_bytes(),
    ):
        assert model.predict(rows) == LABELS
    assert model.predict([]) == []


def test_a_frame_keeps_its_names_types_gaps_and_labels(client):
    frame = pd.DataFrame(
        {
            "order_id": np.arange(90) * 7,
            "size": np.where(np.arange(90) == 5, np.nan, X[:, 0]),
            "count": pd.array([None, *y[1:]], "Int64"),
            "zone": pd.Categorical(y * 10),
            "paid": y == 1,
            "day": pd.to_datetime([None, *range(89)], unit="D", utc=True),
        }
    )
    labels = pd.Series(y, name="kind").astype(str)
    model = client.train(frame, labels, algorithm="euclidean")
    data = model.info()["data"]
    assert [(each["name"], each["type"], each["missing"]) for each in data["features"]] == [
        ("size", "number", 1),
        ("count", "number", 1),
        ("zone", "category", 0),
        ("paid", "boolean", 0),
        ("day", "date", 1),
    ]
    assert (data["label"], data["id_column"]) == ("kind", "order_id")
    assert model.predict(frame[:3]) == ["0", "1", "2"]


def test_a_model_reports_on_itself(model):
    assert len(model.margins(include=["values"])["values"]) == 90
    assert model.bound(delta=0.1)["delta"] == 0.1
    assert model.evaluate(X + 0.001, LABELS)["error"] == 0
    assert model.explain(X[:1])["neighbors"][0][0]["row"] == 0
    assert [row["row"] for row in model.rows(label="y", limit=2)] == [1, 4]
    metric = model.metric()
    expected = (X - metric["offset"]) / metric["scale"] @ np.transpose(metric["L"])
    np.testing.assert_allclose(model.transform(X), expected, atol=1e-5)


def test_a_job_whose_answer_is_lost_is_made_once(gateway):
    gateway.faults += ["lose"]
    with Client(gateway.url, progress=False) as client:
        model = client.train(WINE, name="once", algorithm="euclidean", wait=False)
        assert [record["id"] for record in client.models(name="once")] == [model.id]
        gateway.faults += ["lose"]
        model.delete()
        with pytest.raises(NotFound):
            model.delete()


def test_an_alias_moves_only_as_asked_even_if_an_answer_is_lost(gateway, model):
    gateway.faults += ["lose"]
    with Client(gateway.url) as client:
        alias = client.set_alias("guarded", model.id, if_absent=True)
        assert client.model("guarded").predict(X[:3]) == LABELS[:3]
        with pytest.raises(Conflict, match="precondition_failed"):
            client.set_alias("guarded", model.id, if_match='"stale"')
        client.delete_alias("guarded", if_match=alias["etag"])


def test_a_download_that_is_cut_starts_again_and_leaves_no_part(gateway, model, tmp_path):
    gateway.faults += ["cut"]
    with Client(gateway.url) as client:
        path = client.model(model.id).download(tmp_path / "model.joblib")
        with pytest.raises(NotFound):
            client.model("absent").download(path)
    assert list(engine.load(path).predict(X)) == LABELS
    assert list(tmp_path.iterdir()) == [path]


def test_the_async_client_does_the_same(server, model, tmp_path):
    async def journey():
        async with AsyncClient(server.url, progress=False) as client:
            revised = await client.model(model.id).revise(remove_rows=np.arange(3))
            assert isinstance(revised, AsyncModel)
            assert len(await revised.rows()) == 87
            (path := tmp_path / "rows.csv").write_bytes(csv_of(X[3:6], names=list("abcd")))
            assert await revised.predict(path) == LABELS[3:6]
            return await revised.download(tmp_path / "model.joblib")

    assert list(engine.load(asyncio.run(journey())).predict(X[3:6])) == LABELS[3:6]


def test_the_command_line_trains_and_predicts(cli):
    out, err = cli("train", WINE, "--label", "cultivar", "--algorithm", "euclidean")
    (model_id,) = out.splitlines()
    assert "100% done" in err
    assert cli("predict", model_id, NEW_WINES)[0] == "prediction,line\nA,2\nB,3\nC,4\n"
    answer = json.loads(cli("predict", model_id, NEW_WINES, "--json", "--include", "margins")[0])
    assert (answer["predictions"], len(answer["margins"])) == (["A", "B", "C"], 3)
    assert cli("alias", "wine", model_id)[0] == cli("alias", "wine")[0] == out
    assert model_id in cli("alias")[0] and model_id in cli("list")[0]
    assert "175 rows, 13 features, 3 classes" in cli("show", "wine")[0]
    assert "euclidean" in cli("margins", "wine")[0] and "holdout" in cli("bound", "wine")[0]
    assert json.loads(cli("--json", "bound", "wine", "--delta", "0.2")[0])["delta"] == 0.2
    assert "in_use" in cli("delete", model_id, exits=6)[1]
    assert cli("alias", "wine", "--delete") == cli("delete", model_id) == ("", "")


def test_the_command_line_words_remedies_as_its_flags(cli, tmp_path):
    rows = [f"0{1 + row % 9}/0{1 + row % 7}/2024,{row % 2},{'ab'[row % 2]}" for row in range(200)]
    (path := tmp_path / "rows.csv").write_text("\n".join(["day,paid back,label", *rows]))
    refusal = cli("train", path, exits=3)[1]
    assert "Row 7, column 'day'" in refusal and "pass `-o date_format=dmy`" in refusal
    warned = cli("preview", path, "-o", "date_format=dmy")[1]
    assert """pass `-o ignore='["paid back"]'`""" in warned
    assert (
        "leak" not in cli("preview", path, "-o", "date_format=dmy", "-o", 'ignore=["paid back"]')[1]
    )
    assert "run `nearmargin-cli list`" in cli("show", "absent", exits=4)[1]


def test_users_text_cannot_command_a_terminal(cli, monkeypatch):
    def piped(*arguments, **options):
        rows = csv_of(X, [label + ESCAPES for label in LABELS], [*"abcd", f"kind{ESCAPES}"])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(rows)))
        return "".join(cli(*arguments, **options))

    model_id = piped("train", "-", "-q", "--name", ESCAPES, "-o", "algorithm=euclidean").strip()
    for printed in (
        piped("list"),
        piped("show", model_id),
        piped("margins", model_id),
        piped("predict", model_id, "-"),
        piped("predict", model_id, "-", "--json"),
        piped("train", "-", "-o", f"{ESCAPES}=1", exits=3),
        piped("train", ESCAPES, exits=2),
        piped("list", ESCAPES, exits=2),
    ):
        assert "owned" in printed and printed.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("arguments", "exits", "words"),
    [
        ([], 2, "required"),
        (["train", ROOT / "absent.csv"], 2, "No such file"),
        (["train", WINE, "-o", "wait=1"], 2, "cannot be set"),
        (["train", WINE, "--name", "\udcff"], 2, "cannot be sent"),
        (["alias", "--delete"], 2, "NAME alone"),
        (["train", WINE, "--label", "cultivr"], 3, "Did you mean 'cultivar'"),
        (["show", "absent", "--json"], 4, '"code": "not_found"'),
    ],
)
def test_a_mistake_has_its_own_exit_code_and_a_message(cli, arguments, exits, words):
    assert words in cli(*arguments, exits=exits)[1]


def test_a_server_that_is_down_is_one_line(cli, gateway):
    gateway.faults += ["lose"]
    _, err = cli("list", "--url", gateway.url, "--retries", 0, exits=8)
    assert err.count("\n") == 1 and gateway.url in err


@pytest.mark.slow
def test_a_job_outlives_a_timeout_and_can_be_cancelled(cli, client):
    model = client.train(X, y, wait=False, **ENDLESS)
    try:
        assert model.id in cli("show", model.id, "--wait", "--timeout", 0.2, exits=9)[1]
    finally:
        assert model.cancel()["status"] == "cancelled"
    with pytest.raises(JobFailed, match="cancelled"):
        model.wait()
    cli("show", model.id, "--wait", exits=7)


@pytest.mark.slow
def test_methods_are_compared(cli, client):
    out, _ = cli("compare", WINE, "--methods", "euclidean,simba", "--repeats", 2)
    assert "p_value" in out
    comparison = client.comparison(client.comparisons(limit=1)[0]["id"])
    assert [result["name"] for result in comparison.info()["results"]] == ["euclidean", "simba"]
    assert "<svg" in comparison.plot()
    assert cli("show", comparison.id)[0] == out
    assert comparison.id in cli("list", "--comparisons")[0]
    cli("delete", comparison.id)
    cli("show", comparison.id, exits=4)


@pytest.mark.slow
def test_the_remaining_routes_answer(client, model):
    assert client.is_live() and client.is_ready()
    assert "nearmargin_jobs" in client.metrics()
    assert model.history()["steps"] and model.projection()
    assert "<svg" in model.plot() and "<svg" in model.plot("history")
    assert "cultivar" in json.dumps(client.preview(pd.read_csv(WINE)))


@pytest.mark.slow
@pytest.mark.parametrize("repeats", [10_000, 200_000])  # too long for a URL; and for a form
def test_a_long_option_arrives(model, repeats):
    revised = model.revise(X[:1] + 1, ["new"], remove_rows=[10, 20, 30] * repeats)
    assert revised.info()["data"]["rows"] == 88


def test_review_adds_a_class_only_when_that_is_confirmed(cli, client, model, tmp_path, monkeypatch):
    (path := tmp_path / "rows.csv").write_bytes(csv_of(X[:2] + 1, names=[*"abcd"]))
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"slip\nn\n{LABELS[0]}\nmeant\ny\n"))
    data = client.model(cli("review", model.id, path)[0].strip()).info()["data"]
    assert {each["label"] for each in data["classes"]} == {*LABELS, "meant"}
    assert data["rows"] == len(X) + 2


def test_the_command_line_runs_a_live_alias(cli, client, tmp_path):
    frame = pd.DataFrame(X, columns=[*"abcd"]).assign(id=range(len(X)), y=LABELS)
    first = client.train(frame, id_column="id", algorithm="rca").id
    cli("alias", "tended", first, "--keep", 2, "--relearn-after", 0.9)
    cli("alias", "tended", "--relearn-after", "never")
    assert client.alias("tended").items() >= {"keep": 2, "relearn_after": None}.items()
    (path := tmp_path / "rows.csv").write_text("id,a,b,c,d,y\nnew,30,30,0,0,far\n")
    version, _ = cli("feedback", "tended", path)
    assert client.model(version.strip()).predict(path) == ["far"]
    assert cli("performance", "tended")[0].split()[-2:] == ["1", "1.0"]
    assert "<svg" in cli("performance", "tended", "--plot")[0]
    path.write_bytes(csv_of(X + np.array([0, 0, 5, 0]), names=[*"abcd"]))
    assert "have drifted" in cli("drift", "tended", path)[0]
    cli(
        "feedback",
        "tended",
        "--relabel",
        '[{"id": "new", "label": "near"}]',
        "--remove-rows",
        "0,1",
    )
    assert [row["label"] for row in client.model("tended").rows(id="new")] == ["near"]
    cli("feedback", "tended", "--remove-ids", "new", "--erase")
    assert "No model holds the rows any longer." in cli("history", "tended", "--limit", 1)[0]
    cli("alias", "tended", "--delete")


def test_the_command_line_reaches_the_reports_and_revises(cli, client, model, tmp_path):
    assert "The label is 'cultivar'" in cli("preview", WINE)[0]
    assert cli("health")[0] == "ready\n" and "nearmargin_jobs" in cli("health", "--metrics")[0]
    lines = {
        ("rows", "--limit", 4): 4,
        ("holdout",): 18,
        ("projection", "--limit", 5): 5,
        ("metric",): 4,
    }
    for (command, *flags), count in lines.items():
        assert len(cli(command, model.id, *flags)[0].splitlines()) == 1 + count
    assert cli("steps", model.id)[0].split()[:2] == ["step", "objective"]
    (path := tmp_path / "rows.csv").write_bytes(csv_of(X[:2], names=[*"abcd"]))
    points = np.loadtxt(io.StringIO(cli("transform", model.id, path)[0]), delimiter=",")
    cli("download", model.id, tmp_path / "model")
    np.testing.assert_allclose(points, engine.load(tmp_path / "model").transform(X[:2]))
    revised = cli("revise", model.id, "--remove-rows", "0,1")[0].strip()
    assert client.model(revised).info()["data"]["rows"] == 88
    assert cli("cancel", revised)[0] == "ready\n"
    client.set_alias("numbered", revised)
    assert (
        cli("change", "numbered", client.feedback("numbered", remove_rows=[5])["change"])[0]
        == "applied\n"
    )


def test_the_command_line_speaks_the_inference_protocol(cli, model):
    assert cli("about")[0].startswith("nearmargin ")
    assert cli("health", model.id)[0] == "ready\n"
    assert "no ready model 'absent'" in cli("health", "absent", exits=8)[1]
    assert cli("signature", model.id)[0].splitlines()[1].split()[:2] == ["X", "FP64"]
    rows = {"name": "X", "shape": [3, 4], "datatype": "FP64", "data": X[:3].tolist()}
    said = json.loads(cli("infer", model.id, json.dumps({"inputs": [rows]}))[0])
    assert said["outputs"][0]["data"] == model.predict(X[:3])
    ragged = json.dumps({"inputs": [rows | {"shape": [2, 4]}]})
    assert "shape" in cli("infer", model.id, ragged, exits=3)[1]


def test_a_long_upload_reports_its_progress_and_a_refusal_its_place(server, model):
    seen, rows = [], np.zeros((600_000, 4))
    rows[7, 2] = np.inf
    with (
        Client(server.url, progress=lambda *state: seen.append(state)) as client,
        pytest.raises(InvalidRequest) as raised,
    ):
        client.model(model.id).predict(rows)
    assert (raised.value.row, raised.value.column) == (7, "c")
    assert len(seen) > 10 and seen == sorted(seen) and seen[-1] == (1, "sending")


def test_a_url_that_ends_in_v2_by_mistake_is_told_to_be_wrong(server):
    with (
        Client(f"{server.url}/v2", api_key="") as client,
        pytest.raises(NotFound, match="the URL"),
    ):
        client.aliases()


def test_predict_says_why_a_row_was_skipped(model, caplog):
    assert model.predict([[3, 0, 0, 0], [3, 0, "big", 0]], errors="skip") == ["x", None]
    assert "skipped: 1. The first: Row 1, column 'c'" in caplog.text


@pytest.mark.slow
def test_the_command_line_finds_entities_asks_questions_and_learns(cli, tmp_path, monkeypatch):
    table = ROOT / "examples/customers.csv"
    out, err = cli("train", table, "--task", "matching", "-o", "ignore=customer")
    assert "entities" in err
    model = out.strip()
    printed = pd.read_csv(io.StringIO(cli("entities", model, "--fields", "surname")[0]))
    cli("entities", model, tmp_path / "entities.parquet")
    assert pd.read_parquet(tmp_path / "entities.parquet").entity.tolist() == [*printed.entity]
    assert printed.id.tolist() == pd.read_csv(table).id.tolist()

    first, _, third = json.loads(cli("questions", model, "--limit", 3, "--json")[0])
    cli("alias", "reviewed", model)
    monkeypatch.setattr(sys, "stdin", io.StringIO("what?\ny\nskip\nn\n"))
    assert "surname" in cli("review", "reviewed", "--limit", 3)[1]
    entity = {
        row["id"]: row["entity"] for row in json.loads(cli("entities", "reviewed", "--json")[0])
    }
    assert entity[first["a"]] == entity[first["b"]]
    assert entity[third["a"]] != entity[third["b"]]
    cli("alias", "reviewed", "--delete")

    (tmp_path / "marks.csv").write_text(f"a,b,same\n{first['a']},{first['b']},false\n")
    revised = cli("revise", model, "--pairs", tmp_path / "marks.csv")[0].strip()
    assert "1 pair" in cli("show", revised)[0]
    records = map(json.dumps, first["fields"].values())
    assert "effect" in cli("match", revised, *records, "--reasons")[0]


def test_a_batch_takes_and_gives_frames_and_files(cli, client, model, tmp_path):
    frame = pd.DataFrame(X, columns=[*"abcd"]).assign(id=range(100, 190))
    batch, expected = model.batch(frame, include=["probabilities"]), model.explain(frame)
    scored = batch.frame()
    assert (scored.id.tolist(), scored.prediction.tolist()) == (
        frame.id.tolist(),
        expected["predictions"],
    )
    np.testing.assert_array_equal(scored.filter(like="probability"), expected["probabilities"])

    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    assert cli("batch", model.id, path)[0] == cli("predict", model.id, path)[0]
    queued = cli("batch", model.id, path, "--no-wait")[0].strip()
    cli("result", queued, tmp_path / "scores.parquet")
    assert (
        pd.read_parquet(tmp_path / "scores.parquet").prediction.tolist() == expected["predictions"]
    )
    assert queued in cli("list", "--batches")[0] and "100%" in cli("show", queued)[0]
    cli("delete", queued)
    assert [each["id"] for each in client.batches()][-1:] == [batch.id]


def test_the_command_line_prints_a_card(cli, model):
    assert model.card()["data"]["sha256"] in cli("card", model.id, "--by", "a")[0]
