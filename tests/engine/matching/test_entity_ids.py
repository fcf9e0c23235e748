"""An entity keeps its id, whatever happens to the clusters."""

from collections import Counter

import numpy as np
import pytest

from engine.tasks.matching.target import inherited_ids


def slowly(old, clusters, next_id):
    offers = {}
    for entity in sorted({*old} - {-1}):
        sizes = Counter(c for own, c in zip(old, clusters, strict=True) if own == entity)
        offers.setdefault(sizes.most_common(1)[0][0], entity)  # on a tie, the first that was met
    for cluster in clusters:
        if cluster not in offers:
            offers[cluster], next_id = next_id, next_id + 1
    return [offers[cluster] for cluster in clusters], next_id


def test_ids_are_inherited_as_a_slow_reference_has_it():
    rng = np.random.default_rng(0)
    for _ in range(300):
        rows, entities = rng.integers(1, 30), rng.integers(1, 12)
        old, clusters = rng.integers(-1, entities, rows), rng.integers(0, 10, rows) * 3
        ids, next_id = inherited_ids(old, clusters, entities + 2)
        assert (ids.tolist(), next_id) == slowly(old.tolist(), clusters.tolist(), entities + 2)


@pytest.mark.parametrize(
    ("old", "clusters", "expected"),
    [
        ([7, 3, 7, 7], [0, 0, 0, 0], [3, 3, 3, 3]),  # a merge keeps the older id
        ([4, 4, 4], [0, 1, 1], [9, 4, 4]),  # a split leaves it with the larger part
        ([4, 5, -1], [2, 1, 0], [4, 5, 9]),  # an id that has gone is not used again
    ],
)
def test_merges_splits_and_new_rows(old, clusters, expected):
    assert inherited_ids(np.array(old), np.array(clusters), 9)[0].tolist() == expected
