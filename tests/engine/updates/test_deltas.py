import numpy as np
import pytest

import engine
from engine.options import Limits
from engine.reports.rows import RowPage
from engine.stored import artifact
from engine.tables.readers.python import from_python
from engine.training import Progress
from engine.updates import ChangedRows, Edit, Examples, RevisionOptions, rebuilt, revised
from engine.updates.challenge import WORSE, challenger
from engine.updates.deltas import delta_between, rows_after
from tests.engine.updates.test_revision import SCORINGS, records, train
from tests.samples import ask, blobs, distances, revise


@pytest.mark.parametrize("scoring", SCORINGS)
def test_a_stored_delta_answers_as_a_model_laid_out_from_its_rows(scoring, tmp_path):
    base, asked = train(records(2500, 0, groups=True), **SCORINGS[scoring]), records(40, 9)
    rows, rng = ChangedRows(base.rows(), base.options), np.random.default_rng(0)
    for step, labels in enumerate(["ab", "0c", "bd"]):
        numbers = rng.choice(rows.rows.numbers, 90, replace=False).tolist()
        relabel = [{"row": row, "label": labels[0]} for row in numbers[80:]]
        change = RevisionOptions(remove_rows=numbers[:80], relabel=relabel)
        new = from_python(
            records(70, step + 1, 2480 + 30 * step, labels, ["red", f"c{step}"], True)
        )
        known = rows.rows.schema, rows.rows.target.labels
        edit = Edit.of(rows.rows, Examples.read(new, change, Limits(), *known), change)
        rows = rows.after(edit, base.encoders, Limits())
        artifact.write(tmp_path / "delta", delta=delta_between(base, rows))
        with (tmp_path / "delta").open("rb") as file:
            version = revised(base, *rows_after(base, artifact.read(file)["delta"]))
        fresh = rebuilt(revised(base, *rows))
        evidence = "probabilities", "neighbors", "margins"
        np.testing.assert_equal(ask(version, asked, *evidence), ask(fresh, asked, *evidence))
        listed = [RowPage.of(model, 0, 5000, None, None, ["colour"]) for model in (version, fresh)]
        assert listed[0] == listed[1]
        assert len({row.id for row in listed[0].rows}) == len(listed[0].rows)
        apart = distances(points := base.transform(asked), version.predictor.reference.points)
        found = version.predictor.reference.index.nearest(points, 50).rows
        np.testing.assert_array_equal(found, np.argsort(apart, kind="stable")[:, :50])


@pytest.mark.parametrize("misleading", [False, True])
def test_a_challenger_is_judged_on_the_latest_examples_which_neither_has_seen(misleading):
    """The label follows the first column, or for a while the second."""
    X, _ = blobs(900, 8, spread=3)
    X[:, :2] = np.random.default_rng(1).normal(size=(900, 2))
    first, second = X[:, 0] > 0, X[:, 1] > 0
    y = np.r_[first[:100], second[100:500], (first if misleading else second)[500:]]
    champion = engine.train(X[:100], y[:100], algorithm="nca", holdout=0)
    added = [
        dict(zip([f"x{j}" for j in range(8)] + ["y"], [*X[i], bool(y[i])], strict=True))
        for i in range(100, 900)
    ]
    model = challenger(revise(champion, added), Progress())
    assert (WORSE in [warning.code for warning in model.outcome.warnings]) == misleading
    assert (len(model.rows()), model.holdout.changed) == (900, 0)
