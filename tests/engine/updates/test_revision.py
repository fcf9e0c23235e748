"""Adding, removing and relabelling a model's rows."""

import numpy as np
import pytest

import engine
from engine import inference
from engine.errors import InvalidData, InvalidOption
from engine.inference import PredictOptions
from engine.options import Limits
from engine.reports.margins import MarginReport, margin_values
from engine.reports.rows import RowPage
from engine.stored import artifact
from engine.tables.readers.python import from_python
from engine.tasks.classification.bounds import BoundReport
from engine.tasks.classification.history import HistoryReport
from tests.samples import blobs, distances, revise

SCORINGS = {
    "refitted": {},
    "not refitted": {"refit": False},
    "cv": {"cv": 3},
    "unscored": {"holdout": 0},
}


def records(count, seed, start=0, labels="abc", colours=("red", "blue"), groups=False):
    """Rows whose ids end in the numbers that they will get."""
    (X, y), rng = blobs(count, 3, len(labels), spread=2, seed=seed), np.random.default_rng(seed)
    return [
        dict(zip("uvw", X[at].tolist(), strict=True))
        | {"colour": str(rng.choice(colours)), "key": f"key-{start + at:04}"}
        | ({"site": f"site-{rng.integers(20):02}"} if groups else {})
        | {"label": labels[y[at]]}
        for at in range(count)
    ]


def train(rows, **options):
    options = {"algorithm": "rca", "id_column": "key"} | options
    options |= {"group_column": "site"} if "site" in rows[0] else {}
    return engine.train(rows, **options)


def listed(model):
    return RowPage.of(model, 0, 1000, None, None).rows


def held_out(model, trial=0):
    return model.holdout.trials[trial].held.numbers.tolist()


def predict(model, rows, **options):
    rows = model.schema.read(from_python(rows))
    return inference.predict(model, rows, PredictOptions(**options), Limits()).as_dict()


def brute_margins(points, rows):
    labels = np.array([row["label"] for row in rows])
    groups = np.array([row.get("site", row["key"]) for row in rows])
    apart = np.where(groups[:, None] == groups, np.inf, distances(points, points))
    same = labels[:, None] == labels
    hits, misses = np.where(same, apart, np.inf).min(1), np.where(same, np.inf, apart).min(1)
    with np.errstate(invalid="ignore"):
        return np.where(np.isfinite(hits + misses), (misses - hits) / 2, np.nan)


@pytest.mark.parametrize("groups", [False, True])
@pytest.mark.parametrize("scoring", SCORINGS)
def test_margins_equal_a_brute_force_after_each_of_a_chain_of_random_edits(
    scoring, groups, tmp_path
):
    rng, table = np.random.default_rng(1), dict(enumerate(records(80, 0, groups=groups)))
    first = train([*table.values()], **SCORINGS[scoring])
    model, sent, aside = first, 80, held_out(first) if scoring == "not refitted" else []
    for step in range(8):
        labels, colours = ("ab", "bcd", "0a")[step % 3], ("red", f"shade {step}")
        added = records(
            [1, 9, 0][step % 3] + 6 * (step == 5), step + 1, sent, labels, colours, groups
        )
        relabel = {int(row): "abe"[row % 3] for row in rng.choice([*table], step % 4)}
        removed = set(rng.choice([*table], 4 * (step > 0)).tolist())
        removed |= {row for row in table if table[row]["label"] == "b" and step == 3}
        model = revise(
            model,
            added,
            remove_rows=[row for row in removed if row % 2],
            remove_ids=[table[row]["key"] for row in removed if not row % 2],
            relabel=[{"row": row, "label": label} for row, label in relabel.items()],
        )
        artifact.save(model, tmp_path / "model")
        model = artifact.load(tmp_path / "model")

        table |= {row: table[row] | {"label": label} for row, label in relabel.items()}
        table = {row: table[row] for row in table if row not in removed}
        table, sent = table | dict(enumerate(added, sent)), sent + len(added)
        assert [(each.row, each.id, each.label, each.group) for each in listed(model)] == [
            (number, row["key"], row["label"], row.get("site")) for number, row in table.items()
        ]
        assert model.classes == sorted({row["label"] for row in table.values()})
        voters = {number: row for number, row in table.items() if number not in aside}
        rows, expected = [*voters.values()], np.full(sent, np.nan)
        expected[[*voters]] = brute_margins(first.transform(rows), rows)
        np.testing.assert_allclose(np.array(margin_values(model), float), expected, atol=1e-12)
        space, baseline = first.space, model.measurements.baseline
        plain = space.embed(first.schema.read(from_python(rows)).values, space.baseline)
        np.testing.assert_allclose(baseline.values, brute_margins(plain, rows)[baseline.rows])
        assert sorted(baseline.rows) == list(range(len(rows)))


@pytest.mark.parametrize("relearn", [False, True])
def test_the_number_of_a_removed_last_row_is_not_used_again(relearn):
    model = train(records(30, 0))
    model = revise(model, remove_rows=[0, 29], relearn=relearn)
    model = revise(model, records(2, 1, 30), relearn=relearn)
    assert [row.row for row in listed(model)] == [*range(1, 29), 30, 31]
    with pytest.raises(InvalidOption, match="row 29"):
        revise(model, remove_rows=[29])
    with pytest.raises(InvalidOption, match="key-0029"):
        revise(model, relabel=[{"id": "key-0029", "label": "a"}])


def traces(model, row):
    """The bytes of a row's id and of its vector, in each form in which a model holds rows."""
    space, values = model.space, model.schema.read(from_python([row])).values
    vectors = {"raw": values.dense, "scaled": space.scaled(values), "embedded": space.embed(values)}
    return {"id": row["key"].encode()} | {
        f"{name} {kind}": vector[0, :3].astype(kind).tobytes()
        for name, vector in vectors.items()
        for kind in ("float64", "float32")
    }


@pytest.mark.parametrize("relearn", [False, True])
@pytest.mark.parametrize("scoring", SCORINGS)
def test_a_removed_row_is_in_no_byte_of_the_new_artifact(scoring, relearn, tmp_path):
    def stored(model):
        """Each array is also laid out row by row, since some are stored column by column."""
        artifact.save(model, tmp_path / "model")
        arrays = [
            model.predictor.data.values.dense,
            *(trial.held.values.dense for trial in model.holdout.trials),
        ]
        return b"".join([(tmp_path / "model").read_bytes(), *(each.tobytes() for each in arrays)])

    rows = records(60, 0, groups=True)
    rows[7] |= {"site": "a site of its own", "label": "a class of its own"}
    parent = train(rows, **SCORINGS[scoring])
    gone = sorted({7, 8, *(held_out(parent)[:1] if parent.holdout.trials else [])})
    before, after = (
        stored(parent),
        stored(revise(parent, remove_rows=gone, relearn=relearn)),
    )
    for number in gone:
        marks = traces(parent, rows[number])
        voted = {"embedded float64"} if number in parent.predictor.data.numbers else set()
        assert {name for name in marks if marks[name] in before} >= {"id", "raw float64", *voted}
        assert [name for name in marks if marks[name] in after] == []
    assert b"of its own" in before
    assert b"of its own" not in after


def assert_reports_work(model, rows):
    answer = predict(model, rows, include=["probabilities", "margins", "neighbors"])
    np.testing.assert_allclose(np.sum(answer["probabilities"], axis=1), 1)
    assert np.isfinite(answer["margins"]).all()
    for classifier in ("knn", "rbwnn", "local_ridge"):
        include = ["probabilities", *["sets", "novelty"] * bool(model.holdout.trials)]
        answer = predict(model, rows, classifier=classifier, include=include)
        assert not answer.get("guaranteed")
    assert model.outcome.evaluation is None
    assert BoundReport.of(model).holdout is None
    assert HistoryReport.of(model).stopped
    assert MarginReport.of(model).rows <= len(model.predictor.data)


@pytest.mark.parametrize("scoring", SCORINGS)
def test_a_revised_model_reports_all_that_its_parent_did_and_guarantees_nothing(scoring):
    rows, added = records(90, 0), [row | {"u": row["u"] + 40} for row in records(9, 1, 90, "n")]
    parent = train(rows, algorithm="simba", **SCORINGS[scoring])
    model = revise(parent, added, remove_rows=[1, 2])
    assert_reports_work(model, rows[:5])
    assert len(HistoryReport.of(model).steps) == len(HistoryReport.of(parent).steps)
    np.testing.assert_array_equal(model.transform(rows), parent.transform(rows))
    assert model.predict(added).tolist() == ["n"] * 9
    if scoring != "unscored":
        far = added[0] | {"v": 1000}
        answer = predict(model, [added[0], far], include=["sets", "novelty"], alpha=0.2)
        assert "n" in answer["sets"][0]
        assert answer["novelty"][0] == 0
        assert answer["novelty"][1] > 0.9


@pytest.mark.parametrize("scoring", ["refitted", "not refitted", "cv"])
def test_a_model_survives_the_loss_of_every_held_out_row(scoring):
    parent = train(rows := records(60, 0), **SCORINGS[scoring])
    assert_reports_work(revise(parent, remove_rows=held_out(parent)), rows[:5])


@pytest.mark.parametrize("scoring", ["refitted", "cv"])
def test_a_model_survives_the_loss_of_all_but_its_held_out_rows(scoring):
    parent = train(rows := records(60, 0), **SCORINGS[scoring])
    others = sorted({*range(60)} - {*held_out(parent)})
    assert_reports_work(revise(parent, remove_rows=others), rows[:5])


@pytest.mark.parametrize("scoring", SCORINGS)
def test_every_row_can_be_replaced_at_once(scoring):
    parent = train(records(30, 0), **SCORINGS[scoring])
    model = revise(parent, added := records(2, 1, 30, "xy"), remove_rows=[*range(30)])
    assert model.predict(added).tolist() == ["x", "y"]
    assert_reports_work(model, added)


@pytest.mark.parametrize("spared", ["", "a"])
def test_two_classes_must_be_left_among_the_rows_that_vote(spared):
    parent = train(rows := records(60, 0), refit=False)
    voters = [row for row in parent.predictor.data.numbers.tolist() if rows[row]["label"] != spared]
    with pytest.raises(InvalidData, match="fewer than two classes"):
        revise(parent, remove_rows=voters)


def test_two_groups_must_be_left():
    parent = train(rows := records(90, 0, groups=True))
    others = [number for number, row in enumerate(rows) if row["site"] != rows[0]["site"]]
    with pytest.raises(InvalidData, match="one group"):
        revise(parent, [rows[0] | {"label": "n"}], remove_rows=others)


def test_a_new_category_counts_only_once_the_model_learns_again():
    parent = train(records(40, 0))
    added = records(6, 1, 40, colours=["green"])
    kept, relearned = (revise(parent, added, relearn=each) for each in (False, True))
    assert "unseen_category" in [warning.code for warning in kept.outcome.warnings]
    assert "colour=green" not in kept.space.encoder.listed(kept.schema)[0]
    for model in (relearned, revise(kept, relearn=True)):
        assert "colour=green" in model.space.encoder.listed(model.schema)[0]


def test_a_categorical_column_that_was_empty_can_be_revised():
    rows = [row | {"colour": None} for row in records(30, 0)]
    parent = train(rows, categorical=["colour"])
    model = revise(revise(parent, remove_rows=[0]), records(3, 1, 30))
    np.testing.assert_array_equal(model.transform(rows), parent.transform(rows))


def test_sampled_margins_stay_a_sample_and_say_so(monkeypatch):
    monkeypatch.setattr("engine.model.measurements.MOST_MARGINS", 20)
    model = revise(train(records(60, 0)), records(3, 1, 60))
    assert MarginReport.of(model).rows == 23
    assert [warning.code for warning in model.outcome.warnings] == ["sampled_margins"]


def test_equal_numbers_are_one_new_class():
    parent = train(records(30, 0, labels=[0, 1]))
    model = revise(parent, relabel=[{"row": 0, "label": 5}, {"row": 1, "label": 5.0}])
    assert model.classes == [0, 1, 5]


@pytest.mark.parametrize("relearn", [False, True])
def test_a_class_that_has_a_weight_can_be_removed(relearn):
    parent = train(records(60, 0), class_weight={"a": 2, "c": 5})
    model = revise(parent, remove_rows=[*range(0, 60, 3)], relearn=relearn)
    assert model.predictor.fit.class_weights.tolist() == [1, 5]


def test_suspects_near_a_change_are_still_judged_by_a_metric_that_never_saw_them():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(120, 60)), rng.integers(0, 2, 120)  # noise, which a learner memorises
    parent = engine.train(X, y, algorithm="lmnn", holdout=0)
    model = revise(parent, remove_rows=[*range(0, 120, 3)])
    doubts = model.measurements.doubts
    assert np.mean(doubts != np.delete(parent.measurements.doubts, np.s_[::3])) > 0.3
    assert np.mean(doubts) > -0.1  # under the served metric nearly every label looks right


def test_a_relabelled_row_answers_with_its_new_label():
    parent = train(rows := records(60, 0))
    model = revise(parent, relabel=[{"row": 0, "label": "c"}])
    assert (parent.predict(rows[:1])[0], model.predict(rows[:1])[0]) == ("a", "c")
    assert 0 in [suspect.row for suspect in MarginReport.of(model, 5).suspects]
