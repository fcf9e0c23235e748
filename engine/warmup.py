"""Compile every kernel, or load it from numba's cache, before anyone is waiting for it."""

import numpy as np
import pyarrow as pa

from engine import linkage
from engine._compute.arrays import Floats, frozen
from engine.inference.evidence.smoother import Smoother
from engine.learners import LEARNERS
from engine.neighbors import Index
from engine.neighbors.tree import BRANCH
from engine.rules import CLASSIFIERS, Reference
from engine.spaces import Metric, Scaling
from engine.task import all_tasks
from engine.text.grams import GramWeights, Vocabulary
from engine.trends.additive import Additive
from engine.trends.bins import Bins
from engine.trends.boosting import Booster
from engine.trends.component import Attribution, Inputs
from engine.trends.forest import Forest
from engine.trends.links import Identity
from engine.trends.trees import KINDS, Trees


def warm_up(*, learners: bool = True) -> None:
    all_tasks()  # which imports them
    rows = np.arange(8.0).reshape(4, 2)
    points = Metric(np.eye(2)).embed(Scaling.fit("rank", rows).apply(rows))
    reference = Reference(points, np.array([0, 0, 1, 1]), 2)
    Index(points.repeat(BRANCH, axis=0)).nearest(points)
    for kind in CLASSIFIERS.values():
        kind().classify(reference, points)
    positions, scores = frozen(np.zeros((1, 1))), np.zeros((1, 1))
    inputs = Inputs(positions, frozen([0, 1], np.int64), bags=[])
    for component in (Additive(scores), Trees(Forest.join([], scores[:0]))):
        component.add_to(scores, inputs)
        component.attribute(scores[None], inputs, Attribution(positions, inputs.starts[:1], []))
    smoother = Smoother.around(points, points, np.arange(2), Metric.euclidean(2))
    parts, (weights, *_) = smoother.parts(points[:1], 2), smoother.fit(points, points)
    smoother.along(parts, parts, np.array([[[0, 1]]]), weights)
    vocabulary = Vocabulary.fit(["a", "a"])
    GramWeights.of(np.ones((len(vocabulary.hashes), 1))).add_to(scores, vocabulary.bag(["a"]))
    _link_records()
    if learners:
        _grow_trees(rows)
        for learner in LEARNERS.values():
            learner().fit(points, reference.labels)


def _grow_trees(rows: Floats) -> None:
    scores = np.zeros((len(rows), 1))
    booster = Booster(
        bins=Bins.of(rows, quantities=rows.shape[1]),
        link=Identity(),
        outputs=rows[:, :1],
        scores=scores,
        weights=None,
        grown=[0],
        growth=KINDS[0],
        max_rounds=1,
        seed=0,
    )
    for _ in booster:
        booster.add_latest_to(scores, rows)


def _link_records() -> None:
    names = pa.array(["ann lee", "anne lee", "bo park", "bob park"], pa.large_string())
    records, marks = linkage.Records([names], np.full(4, -1)), linkage.Marks.none(4)
    linker, clustering, *_ = linkage.fit(
        records, marks, headings=["name"], seed=0, advance=lambda *_: None
    )
    linker.identify(records, clustering.clusters, 1)
