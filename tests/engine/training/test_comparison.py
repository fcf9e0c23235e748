import numpy as np
import pytest
from scipy import stats

from engine.learners import RCA
from engine.learners.base import Step
from engine.options import Limits
from engine.tables.readers.python import from_python
from engine.tasks.classification.loss import ZeroOneLoss
from engine.training import Progress
from engine.training.comparison import ComparisonOptions, ComparisonRows, compare
from engine.training.metric_learning import Recorder
from engine.training.significance import corrected_t_test, holm
from tests.samples import blobs


def test_the_corrected_test_is_the_paired_one_with_a_wider_variance():
    differences = np.array([0.02, 0.01, 0.03, -0.01, 0.04])
    assert corrected_t_test(differences, 10**12, 300) == pytest.approx(
        stats.ttest_1samp(differences, 0).pvalue
    )
    t = 0.018 / np.sqrt(0.00037 * (1 / 5 + 3 / 7))
    assert corrected_t_test(differences, 700, 300) == pytest.approx(2 * stats.t.sf(t, 4))
    assert corrected_t_test(np.zeros(5), 700, 300) == 1
    assert corrected_t_test(np.full(2, 1 / 300), 700, 300) > 0.1


def test_mcnemars_test_is_exact():
    assert ZeroOneLoss().p_value(np.array([1, 0, *[-1] * 5])) == pytest.approx(2 * (1 + 6) / 2**6)
    assert ZeroOneLoss().p_value(np.zeros(3)) == 1


def test_holms_adjustment():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([]) == []


@pytest.mark.parametrize("repeats", [1, 4])
def test_groups_of_unequal_size_are_compared(repeats):
    options = ComparisonOptions(methods=["euclidean", "rca"], repeats=repeats)
    table = from_python(*blobs(), np.sqrt(np.arange(90)).astype(int))
    (pair,) = compare(ComparisonRows.of(table, options, Limits()), options, Progress()).pairs
    assert 0.05 < pair.p_value <= 1


def test_a_method_that_fails_is_reported_and_the_others_finish(monkeypatch):
    monkeypatch.setattr(RCA, "_learn", lambda *_: bytearray(2**62))
    options = ComparisonOptions(methods=["euclidean", "rca", "simba"], repeats=2)
    seen = []
    rows = ComparisonRows.of(from_python(*blobs()), options, Limits())
    outcome = compare(rows, options, Progress(lambda fraction, _: seen.append(fraction)))
    assert [result.failure for result in outcome.results] == [None, "MemoryError", None]
    assert [(pair.a, pair.b) for pair in outcome.pairs] == [("euclidean", "simba")]
    assert np.all(np.diff(seen) > -1e-12)
    assert seen[-1] == pytest.approx(1)


@pytest.mark.parametrize("width", [2, 1500])
def test_a_long_fit_keeps_few_evenly_spaced_steps_with_the_first_and_last(width):
    recorder = Recorder(rows=10, width=width)
    for step in range(1000):
        recorder.record(Step(np.ones(2), step, 0))
    steps = [snapshot.step for snapshot in recorder.snapshots]
    assert steps == [*range(0, 999, 32 if width == 2 else 1024), 999]
