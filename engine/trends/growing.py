"""Growing one tree from histograms of the gradient.

A greedy tree splits whichever leaf gains most (Ke et al., 2017, "LightGBM"). A symmetric one asks
all the leaves of a level the same question, and adds noise to the questions' scores (Prokhorenkova
et al., 2018, "CatBoost"). Both take a Newton step in each leaf.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Bools, Floats, Ints, Singles
from engine._compute.kernels import inner, kernel, view
from engine.trends import cuts
from engine.trends.bins import BINS, Bins
from engine.trends.forest import BLANK, LEFT, MASK, RIGHT, TERM, Small

_MAX_STEP = 3.0  # of a leaf. Where a class is rare, a bare Newton step is far too long

Rows = NDArray[np.uint32]


class Growth(NamedTuple):
    symmetric: bool
    rate: float  # by which each leaf's step is shrunk
    max_leaves: int
    max_depth: int
    leaf_penalty: float  # L2, when a leaf's value is set
    min_rows: float = 0.0  # in a greedy tree's leaf
    noise: float = 0.0  # on a symmetric split's score, in units of the gradient's root mean square
    tree_share: float = 1.0  # of the terms, that a tree may use
    split_share: float = 1.0  # of those, that are tried for a split


class Nodes(NamedTuple):
    """A `Forest`'s arrays, with room for more. Each split has a mask and a gain."""

    splits: Small
    thresholds: Floats
    masks: NDArray[np.uint8]
    leaves: Floats
    gains: Floats
    used: Ints  # how many splits, and how many leaves


class _Tree(NamedTuple):
    """While it grows. Its leaves are numbered from 0."""

    terms: Ints  # that it may use
    rows: Rows  # leaf by leaf
    spare: Rows
    spans: Ints  # (leaves, 2): where each one's rows are
    depths: Ints
    parents: Ints  # each leaf's split, or -1
    pairs: Singles  # (rows, 2): the gradient, and the weight with which splits are scored
    histograms: Singles  # (leaves, bins, 2): the sums of those


@kernel
def grow(
    bins: Bins,
    gradient: Floats,
    hessian: Floats,
    growth: Growth,
    rng: np.random.Generator,
    histograms: Singles,
    nodes: Nodes,
    scores: Floats,
) -> int:
    """Adds a tree to `nodes`, and its values to these rows' `scores`. Gives its root."""
    count, pairs = len(gradient), np.empty((len(gradient), 2), np.float32)
    for row in range(count):
        pairs[row, 0], pairs[row, 1] = gradient[row], 1.0 if growth.symmetric else hessian[row]
    tree = _Tree(
        terms=_sample(np.arange(bins.codes.shape[1]), growth.tree_share, rng),
        rows=np.arange(count).astype(np.uint32),
        spare=np.empty(count, np.uint32),
        spans=np.zeros((growth.max_leaves, 2), np.int64),
        depths=np.zeros(growth.max_leaves, np.int64),
        parents=np.full(growth.max_leaves, -1),
        pairs=pairs,
        histograms=histograms,
    )
    tree.spans[0, 1] = count
    _fill_histogram(bins, tree, 0)
    first_split, first_leaf = nodes.used
    if growth.symmetric:
        leaves = _grow_symmetric(bins, tree, growth, rng, nodes)
    else:
        leaves = _grow_greedy(bins, tree, growth, rng, nodes)

    for leaf in range(leaves):
        rows, slope, curvature = _rows_of(tree, leaf), 0.0, growth.leaf_penalty
        for row in rows:
            slope, curvature = slope + gradient[row], curvature + hessian[row]
        value = growth.rate * min(max(-slope / curvature, -_MAX_STEP), _MAX_STEP)
        nodes.leaves[first_leaf + leaf] = value
        for row in rows:
            scores[row] += value
    nodes.used[1] += leaves
    return int(first_split if leaves > 1 else ~first_leaf)


@kernel
def _grow_greedy(
    bins: Bins, tree: _Tree, growth: Growth, rng: np.random.Generator, nodes: Nodes
) -> int:
    gains, terms = np.zeros(growth.max_leaves), np.zeros(growth.max_leaves, np.int64)
    goes_left = np.empty((growth.max_leaves, BINS), np.bool_)
    order, by_cut = np.empty(BINS, np.uint8), np.empty(BINS, np.float32)
    leaves = 1
    unsearched = np.zeros(growth.max_leaves, np.bool_)
    unsearched[0] = True
    while leaves < growth.max_leaves:
        for leaf in range(leaves):
            if not unsearched[leaf]:
                continue
            gains[leaf], unsearched[leaf], count = 0, False, len(_rows_of(tree, leaf))
            if tree.depths[leaf] == growth.max_depth or count < 2 * growth.min_rows:
                continue
            slope, weight = _totals(bins, tree, leaf)
            least = (growth.min_rows - 0.5) * weight / count  # a histogram has no counts
            for term in _sample(tree.terms, growth.split_share, rng):
                sums = _sums_of(bins, tree, leaf, term)
                has_blanks = term < bins.quantities and sums[0, 1] > weight / count / 1000
                for blanks_last in range(1 + has_blanks):
                    if term < bins.quantities:
                        cuts.order_in_turn(order, len(sums), blanks_last)
                    else:
                        cuts.order_by_mean(order, sums, slope / weight, weight / count)
                    by_cut[: len(sums)] = 0
                    cuts.add_gains(by_cut, sums, order, slope, weight, least)
                    cut = cuts.best_cut(by_cut[: len(sums) - 1])
                    if by_cut[cut] > gains[leaf]:
                        gains[leaf], terms[leaf] = by_cut[cut], term
                        cuts.mark(goes_left[leaf], order[: len(sums)], cut)
        leaf = int(np.argmax(gains))
        if gains[leaf] <= 0:
            break
        if _split(bins, tree, leaf, leaves, terms[leaf], goes_left[leaf], growth, nodes):
            nodes.gains[nodes.used[0] - 1] = gains[leaf]
            unsearched[leaf] = unsearched[leaves] = True
            leaves += 1
        gains[leaf] = 0
    return leaves


@kernel
def _grow_symmetric(
    bins: Bins, tree: _Tree, growth: Growth, rng: np.random.Generator, nodes: Nodes
) -> int:
    """A leaf whose rows all give one answer is left whole, so no leaf is empty."""
    count = len(tree.rows)
    orders = np.empty((bins.codes.shape[1], BINS), np.uint8)
    for term in tree.terms:
        sums = _sums_of(bins, tree, 0, term)
        if term < bins.quantities:
            cuts.order_in_turn(orders[term], len(sums), 0)
        else:
            cuts.order_by_mean(orders[term], sums, _totals(bins, tree, 0)[0] / count, 1.0)
    squares = 0.0
    for row in range(count):
        squares += tree.pairs[row, 0] ** 2
    noise = growth.noise * np.sqrt(squares / count)

    goes_left, by_cut = np.empty(BINS, np.bool_), np.empty(BINS, np.float32)
    leaves, totals = 1, np.empty((growth.max_leaves, 2))
    for depth in range(growth.max_depth):
        unsplit, best, best_term = 0.0, -np.inf, 0
        for leaf in range(leaves):
            slope, weight = totals[leaf] = _totals(bins, tree, leaf)
            unsplit += cuts.merit(slope, weight)
        for term in _sample(tree.terms, growth.split_share, rng):
            size = bins.starts[term + 1] - bins.starts[term]
            by_cut[:size] = 0
            for leaf in range(leaves):
                sums, (slope, weight) = _sums_of(bins, tree, leaf, term), totals[leaf]
                if weight > 1:
                    cuts.add_gains(by_cut, sums, orders[term], slope, weight, 0.0)
            for cut in range(size - 1):
                score = np.sqrt(max(unsplit + by_cut[cut], 0))
                if by_cut[cut] != 0 and score + 4 * noise > best:  # else no draw could save it
                    score += noise * rng.standard_normal()
                    if score > best:
                        best, best_term = score, term
                        cuts.mark(goes_left, orders[term, :size], cut)
        for leaf in range(leaves if best > -np.inf else 0):
            tree.depths[leaf] = depth
            leaves += _split(bins, tree, leaf, leaves, best_term, goes_left, growth, nodes)
    return leaves


@kernel
def _split(
    bins: Bins,
    tree: _Tree,
    leaf: int,
    new: int,
    term: int,
    goes_left: Bools,
    growth: Growth,
    nodes: Nodes,
) -> bool:
    """The smaller side becomes the `new` leaf, and the other's histogram is then a difference.
    False if a side would be empty."""
    rows, lefts, rights = _rows_of(tree, leaf), np.uint64(0), np.uint64(0)
    for row in rows:  # with no branch to mispredict
        rows[lefts] = tree.spare[rights] = row
        is_left = np.uint64(goes_left[bins.codes[row, np.uint64(term)]])
        lefts, rights = lefts + is_left, rights + np.uint64(1) - is_left
    for place in range(rights):
        rows[lefts + place] = tree.spare[place]
    if not lefts or not rights:
        return False
    (start, stop), left, right = tree.spans[leaf], leaf, new
    if lefts < rights:
        left, right = new, leaf
    middle = start + np.int64(lefts)
    tree.spans[left], tree.spans[right] = (start, middle), (middle, stop)
    tree.depths[leaf] = tree.depths[new] = tree.depths[leaf] + 1
    if tree.depths[new] < growth.max_depth:
        _fill_histogram(bins, tree, new)
        whole, part = tree.histograms[leaf].ravel(), tree.histograms[new].ravel()
        for at in range(len(whole)):
            whole[at] -= part[at]

    split, first_leaf = nodes.used
    _write_split(bins, term, goes_left, ~(first_leaf + left), ~(first_leaf + right), nodes)
    parent = tree.parents[leaf]
    for side in (LEFT, RIGHT, BLANK):
        if parent >= 0 and nodes.splits[parent, side] == ~(first_leaf + leaf):
            nodes.splits[parent, side] = split
    tree.parents[leaf] = tree.parents[new] = split
    return True


@inner
def _write_split(
    bins: Bins, term: int, goes_left: Bools, left: int, right: int, nodes: Nodes
) -> None:
    at, start = nodes.used[0], bins.starts[term]
    size, split = bins.starts[term + 1] - start, nodes.splits[at]
    split[TERM], split[LEFT], split[RIGHT] = term, left, right
    split[BLANK], split[MASK] = left if goes_left[0] else right, -1
    nodes.thresholds[at], nodes.gains[at] = -np.inf, 0
    if term < bins.quantities:
        for code in range(1, size):
            if goes_left[code]:
                nodes.thresholds[at] = bins.edges[start + code]
    else:
        split[MASK] = at
        for level in range(8 * nodes.masks.shape[1]):
            if goes_left[min(1 + level, size - 1)]:
                nodes.masks[at, level >> 3] |= 1 << (level & 7)
    nodes.used[0] += 1


@inner
def _fill_histogram(bins: Bins, tree: _Tree, leaf: int) -> None:
    sums, codes, starts = tree.histograms[leaf], bins.codes, bins.starts
    for at in range(len(sums)):
        sums[at, 0] = sums[at, 1] = 0
    for row in _rows_of(tree, leaf):
        slope, weight = tree.pairs[row, 0], tree.pairs[row, 1]
        for place in range(len(tree.terms)):
            term = np.uint64(tree.terms[place])
            own = np.uint64(starts[term]) + np.uint64(codes[row, term])
            sums[own, 0] += slope
            sums[own, 1] += weight


@view
def _rows_of(tree: _Tree, leaf: int) -> Rows:
    return tree.rows[tree.spans[leaf, 0] : tree.spans[leaf, 1]]


@view
def _sums_of(bins: Bins, tree: _Tree, leaf: int, term: int) -> Singles:
    return tree.histograms[leaf, bins.starts[term] : bins.starts[term + 1]]


@inner
def _totals(bins: Bins, tree: _Tree, leaf: int) -> tuple[float, float]:
    sums, slope, weight = _sums_of(bins, tree, leaf, tree.terms[0]), 0.0, 1e-30
    for at in range(len(sums)):
        slope, weight = slope + sums[at, 0], weight + sums[at, 1]
    return slope, weight


@kernel
def _sample(terms: Ints, share: float, rng: np.random.Generator) -> Ints:
    """In their order, and at least one."""
    chosen, taken = np.empty(max(1, round(share * len(terms))), np.int64), 0
    for place, term in enumerate(terms):
        if rng.random() * (len(terms) - place) < len(chosen) - taken:
            chosen[taken], taken = term, taken + 1
    return chosen
