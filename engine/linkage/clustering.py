"""From judged pairs to entities.

Links are taken likeliest first. Two entities merge only if at least half the rows of the smaller
are linked to the other, and as many of the larger. So neither one bad link, nor one record that
resembles both, can chain two large entities together.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from engine._compute.arrays import Bools, Floats, Ints, frozen
from engine._compute.kernels import inner, kernel

_PASSES = 3  # a merge that was refused may be right once both entities have grown
_FAINT = -3.0  # a log-odds below which a link lends no support
_VETO = -1.0  # in place of a link's probability


class Clustering(NamedTuple):
    clusters: Ints  # for each row, a code that it shares with the rest of its entity
    probabilities: Floats  # that the row is where it belongs


class Links(NamedTuple):
    """A mark's log-odds are infinite."""

    a: Ints
    b: Ints
    log_odds: Floats

    def joined(self, more: "Links") -> "Links":
        a, b = np.append(self.a, more.a), np.append(self.b, more.b)
        return Links(a, b, np.append(self.log_odds, more.log_odds))


class _Graph(NamedTuple):
    starts: Ints
    others: Ints
    probabilities: Floats


class _Forest(NamedTuple):
    """Each entity is a ring of its rows, and is named by one of them."""

    roots: Ints
    following: Ints
    sizes: Ints  # by root
    known: Ints  # likewise: the code of its known entity, or -1


def agglomerate(links: Links, start: Ints, known: Ints, sources: Ints) -> Ints:
    """Rows with the same code in `start` begin as one entity. No entity gets two `known` codes,
    two rows of one source or a link of -inf. Each is named by one of its rows."""
    is_open = start[links.a] != start[links.b]
    a, b, log_odds = (each[is_open] for each in links)
    order = np.flatnonzero(log_odds > 0)
    order = order[np.argsort(-log_odds[order], kind="stable")]
    is_vetoed = np.isneginf(log_odds)
    counted = np.flatnonzero(is_vetoed | (log_odds > _FAINT))
    ends, others = np.append(a[counted], b[counted]), np.append(b[counted], a[counted])
    probabilities = np.tile(np.where(is_vetoed, _VETO, expit(log_odds))[counted], 2)
    by_row = np.argsort(ends)
    starts = np.append(0, np.cumsum(np.bincount(ends, minlength=len(start))))
    graph = _Graph(starts, others[by_row], probabilities[by_row])
    forest = _forest(start, known)
    _merge(forest, graph, frozen(sources, np.int64), a[order], b[order], np.isinf(log_odds[order]))
    return forest.roots


def confidence(links: Links, clusters: Ints) -> Floats:
    """For each row, its best link within its entity, against its best one outside and against
    being alone."""
    best = np.full((2, len(clusters)), -np.inf)
    is_outside = (clusters[links.a] != clusters[links.b]).astype(np.int64)
    for rows in (links.a, links.b):
        np.maximum.at(best, (is_outside, rows), links.log_odds)
    inside, outside = best
    is_alone = np.bincount(clusters)[clusters] == 1
    outside = outside.clip(max=100)  # a mark that could not be kept
    return expit(np.where(is_alone, -outside, inside - np.logaddexp(0, outside)))


def _forest(start: Ints, known: Ints) -> _Forest:
    order = np.sort(start * len(start) + np.arange(len(start))) % len(start)  # a quick stable sort
    is_first = np.diff(start[order], prepend=start.min(initial=0) - 1) > 0
    roots, following = np.empty_like(order), np.empty_like(order)
    roots[order] = order[is_first][np.cumsum(is_first) - 1]
    following[order] = np.where(np.roll(is_first, -1), roots[order], np.roll(order, -1))
    by_root = np.full(len(start), -1)
    by_root[roots[known >= 0]] = known[known >= 0]
    return _Forest(roots, following, np.bincount(roots, minlength=len(start)), by_root)


@inner
def _share_a_source(forest: _Forest, sources: Ints, small: int, large: int) -> bool:
    one = small
    for _ in range(forest.sizes[small]):
        other = large
        for _ in range(forest.sizes[large] if sources[one] >= 0 else 0):
            if sources[one] == sources[other]:
                return True
            other = forest.following[other]
        one = forest.following[one]
    return False


@inner
def _support(forest: _Forest, graph: _Graph, small: int, large: int, best: Floats) -> float:
    """The expected number of rows that have a link to the other entity, on the side where they
    are fewer. Negative if a mark parts the two. `best` is zeros, and is left so."""
    of_small, of_large, row, is_vetoed = 0.0, 0.0, small, False
    for _ in range(forest.sizes[small]):
        own = 0.0
        for at in range(graph.starts[row], graph.starts[row + 1]):
            other, probability = graph.others[at], graph.probabilities[at]
            if forest.roots[other] == large:
                is_vetoed |= probability == _VETO
                of_large += max(probability - best[other], 0)
                own, best[other] = max(own, probability), max(best[other], probability)
        of_small, row = of_small + own, forest.following[row]
    for _ in range(forest.sizes[small]):
        for other in graph.others[graph.starts[row] : graph.starts[row + 1]]:
            best[other] = 0
        row = forest.following[row]
    return _VETO if is_vetoed else min(of_small, of_large)


@kernel
def _merge(forest: _Forest, graph: _Graph, sources: Ints, a: Ints, b: Ints, is_mark: Bools) -> None:
    roots, following, sizes, known = forest
    best = np.zeros(len(roots))
    refused = np.full((len(roots), 2), -1)  # by root: the last other one, and their joint size
    for _ in range(_PASSES):
        for link in range(len(a)):
            small, large = roots[a[link]], roots[b[link]]
            if sizes[small] > sizes[large]:
                small, large = large, small
            size = sizes[small] + sizes[large]
            if small == large or (refused[small, 0] == large and refused[small, 1] == size):
                continue
            refused[small, 0], refused[small, 1] = large, size
            if 0 <= known[small] != known[large] >= 0:
                continue
            if _share_a_source(forest, sources, small, large):
                continue
            needed = 0.0 if is_mark[link] else sizes[small] / 2
            if _support(forest, graph, small, large, best) < needed:
                continue
            row = small
            for _ in range(sizes[small]):
                roots[row], row = large, following[row]
            following[small], following[large] = following[large], following[small]
            sizes[large], known[large] = size, max(known[small], known[large])
