import hashlib
import inspect
import os

import joblib
import numpy as np
import pandas as pd
import pytest

import engine
from engine.rules.policy import Policy
from engine.stored import schema
from tests.released import DATA
from tests.samples import blobs


@pytest.fixture(scope="module")
def model():
    X, y = blobs()
    frame = pd.DataFrame(X, columns=list("abcd"))
    return engine.train(frame, np.array([True, 1, "1"], object)[y], algorithm="simba")


def sealed(content, path):
    joblib.dump(content, path)
    path.write_bytes(path.read_bytes() + hashlib.sha256(path.read_bytes()).hexdigest().encode())
    return path


def test_a_saved_model_gives_the_same_answers_and_saves_again(model, tmp_path):
    engine.save(model, tmp_path / "first")
    engine.save(engine.load(tmp_path / "first"), tmp_path / "second")
    loaded, X = engine.load(tmp_path / "second"), blobs(seed=1)[0]
    np.testing.assert_array_equal(loaded.transform(X), model.transform(X))
    shuffled = pd.DataFrame(X, columns=list("abcd"))[list("dcba")]
    assert repr(loaded.predict(shuffled).tolist()) == repr(model.predict(X).tolist())
    assert loaded.outcome == model.outcome


def test_plain_joblib_reads_the_file_as_a_dict(model, tmp_path):
    engine.save(model, tmp_path / "model")
    assert joblib.load(tmp_path / "model")["format"] == schema.FORMAT


@pytest.mark.parametrize(
    "damage", [lambda b: b[:500] + bytes([b[500] ^ 1]) + b[501:], lambda b: b[:-1], lambda b: b""]
)
def test_a_damaged_file_is_refused(model, tmp_path, damage):
    engine.save(model, path := tmp_path / "model")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(engine.ArtifactDamaged, match="checksum"):
        engine.load(path)


@pytest.mark.parametrize("wrap", [lambda call: call, lambda call: np.array([call], object)])
def test_loading_runs_no_code_from_the_file(tmp_path, wrap):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(engine.ArtifactDamaged, match="no model does"):
        engine.load(sealed({"format": 1, "content": wrap(Call())}, tmp_path / "model"))
    assert not (tmp_path / "ran").exists()


def test_a_later_format_is_named(tmp_path):
    with pytest.raises(engine.ArtifactDamaged, match=r"newer release.*format 99"):
        engine.load(sealed({"format": 99}, tmp_path / "model"))


def test_a_failed_write_leaves_the_old_file_and_nothing_else(model, tmp_path, monkeypatch):
    (path := tmp_path / "model").write_bytes(b"old")

    def full_disk(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        engine.save(model, path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("name", schema.RECORDS)
def test_the_stored_schema_lists_every_field(name):
    kind = schema.RECORDS[name][0]
    assert {*schema.ATTRIBUTES[name].values()} == {*inspect.signature(kind).parameters}


@pytest.mark.parametrize("path", sorted(DATA.rglob("*.joblib")), ids=lambda path: path.name[:14])
def test_a_released_file_opens_unchanged_saves_in_the_present_format_and_relearns(path, tmp_path):
    before, model = path.read_bytes(), engine.load(path)
    engine.save(model, tmp_path / "model")
    values = model.predictor.data.values
    again = engine.load(tmp_path / "model").predictor.predict(values)
    np.testing.assert_array_equal(again, model.predictor.predict(values))
    relearned = engine.relearn(model)
    # By their votes, since a large class weight magnifies any change in a few rows' calibration.
    old, new = (
        next(m.predictor.decide(values, None, Policy())).winners for m in (model, relearned)
    )
    assert np.mean(old == new) > 0.8
    assert (relearned.classes, path.read_bytes()) == (model.classes, before)
