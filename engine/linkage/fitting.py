"""From a table to its entities: block, compare, estimate, correct, judge and cluster."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from engine._compute.arrays import Bools, Floats, Ints, Singles, sample
from engine._compute.threads import parallel_map
from engine.linkage.cells import Cells
from engine.linkage.clustering import Clustering, Links, agglomerate
from engine.linkage.fellegi_sunter import Sample, scarcity
from engine.linkage.fields import Field, find_fields
from engine.linkage.index import RecordIndex
from engine.linkage.judge import Judge, contested, similarity
from engine.linkage.learning import Lesson, with_marks
from engine.linkage.levels import Agreement
from engine.linkage.linker import Linker
from engine.linkage.marks import Marks
from engine.linkage.pairs import Pairs, background, may_match
from engine.linkage.questions import Doubts
from engine.linkage.records import Records
from engine.linkage.relatives import estimates
from engine.linkage.rivals import Contest, Rivals, bounded

Advance = Callable[[float, str], None]

_SAMPLED_CELLS = 640_000  # pairs × fields, from which the judge is learned
_BENEFIT_OF_THE_DOUBT = 2  # marks that the model which is trusted without any may get wrong
_COPIES = 4  # of one record, past which more add no weight
_MOST_MARKS = 20_000
_MOST_BESIDE_MARKS = 400_000  # pairs that share a row with a marked one
_FOLDS, _FEWEST_SCORED, _FEWEST_OF_EACH = 4, 30, 5
_NEGLIGIBLE = -6.0  # a log-odds below which a link neither joins rows nor casts doubt on them


class HeldOut(NamedTuple):
    """Marked pairs that the search raised, each judged by a judge that did not learn from it."""

    same: Bools
    probabilities: Floats
    missed: int  # the pairs that are the same, and that the search did not raise


class Fitted(NamedTuple):
    linker: Linker
    clustering: Clustering
    held_out: HeldOut | None  # None where the marks are too few

    @property
    def comparisons(self) -> list[tuple[tuple[int, ...], str]]:
        """The columns of each field, and its kind."""
        return [(tuple(field.columns), field.kind) for field in self.linker.judge.fields]


class _Marked(NamedTuple):
    pairs: Pairs
    same: Bools


def fit(
    records: Records, marks: Marks, *, headings: list[str], seed: int, advance: Advance
) -> Fitted:
    advance(0, "blocking")
    fields = find_fields(records, headings)
    index = RecordIndex.of(Cells.of(records, fields))
    raised, sources = _candidates(index), records.sources
    marked = _marked(marks, raised, sources, seed)
    table = _Table(index, raised.union(*marked.pairs), seed)

    advance(0.25, "learning")
    sampled = table.sampled(raised)
    first = table.first_judge(fields, sampled, marked)
    similarities, log_odds = table.scored(first, np.arange(table.pairs.count))
    lesson = table.lesson(first, log_odds, sampled, marked.pairs)
    taught = lesson.pairs.find(*marked.pairs)
    is_taught = taught >= 0
    judge = lesson.learned(taught[is_taught], marked.same[is_taught])

    advance(0.55, "scoring")
    is_raised = raised.find(*marked.pairs) >= 0
    held_out = _held_out(lesson, taught[is_taught], marked.same[is_taught], is_raised[is_taught])

    advance(0.65, "comparing")
    hopeful = np.flatnonzero(log_odds >= _least_hopeful(lesson, judge))
    log_odds[hopeful] = table.scored(judge, hopeful)[1]
    del lesson
    rivals, log_odds = table.judged(judge, similarities, log_odds, marked)

    advance(0.9, "clustering")
    # A small table keeps every link, so that it has questions however sure it is.
    kept = (log_odds > _NEGLIGIBLE) | (table.pairs.count <= _SAMPLED_CELLS // 10)
    links = Links(*table.pairs.take(kept), log_odds[kept])
    linker = Linker(judge, index, rivals, Doubts(np.empty((0, 2), np.int64), np.empty(0)))
    clustering = linker.clustered(links, marks.start, marks)
    linker = replace(linker, doubts=Doubts.of(links, clustering.clusters))
    return Fitted(linker, clustering, held_out)


def rebuilt(linker: Linker, records: Records) -> Linker:
    """With the same judge, and an index of just these rows."""
    judge, index = linker.judge, RecordIndex.of(Cells.of(records, linker.judge.fields))
    table = _Table(index, _candidates(index), seed=0)
    nothing = _Marked(table.pairs.take(slice(0)), np.empty(0, bool))
    scores = table.scored(judge, np.arange(table.pairs.count))
    return Linker(judge, index, table.judged(judge, *scores, nothing)[0], linker.open_doubts)


def _candidates(index: RecordIndex) -> Pairs:
    found = index.search(index.cells, index.groups, index.groups, index.candidates)
    return Pairs.found(np.arange(len(found)), found)


def _marked(marks: Marks, raised: Pairs, sources: Ints, seed: int) -> _Marked:
    """The marks, the candidates whose entities are known, and a chain through each known entity.
    A pair that is marked both ways is left out."""
    known = np.flatnonzero(marks.entities >= 0)
    known = known[np.argsort(marks.entities[known], kind="stable")]
    chain = np.array([known[:-1], known[1:]])[:, np.diff(marks.entities[known]) == 0]
    implied = raised.take((marks.entities[raised.a] >= 0) & (marks.entities[raised.b] >= 0))
    a, b = np.hstack([marks.ends.T, np.array(implied), chain])
    same = marks.entities[a] == marks.entities[b]
    same[: len(marks.same)] = marks.same
    pairs = Pairs.of(a, b)
    places = pairs.find(a, b)
    votes = (
        np.bincount(places[own & (places >= 0)], minlength=pairs.count) for own in (same, ~same)
    )
    is_same, is_different = (count > 0 for count in votes)
    kept = np.flatnonzero((is_same != is_different) & may_match(sources, *pairs))
    kept = kept[sample(len(kept), _MOST_MARKS, seed)]
    return _Marked(pairs.take(kept), is_same[kept])


@dataclass(frozen=True, eq=False)
class _Table:
    index: RecordIndex
    pairs: Pairs
    seed: int

    @property
    def sources(self) -> Ints:
        return self.index.cells.sources

    @property
    def _sample_size(self) -> int:
        return _SAMPLED_CELLS // max(self.index.cells.width, 6)

    @property
    def _sampled_share(self) -> float:
        return min(self._sample_size / max(self.pairs.count, 1), 1)

    def measures(self, pairs: Pairs) -> Singles:
        return self.index.compare(self.index.cells, pairs.a, self.index.cells, pairs.b)

    def sampled(self, raised: Pairs) -> Pairs:
        """All the candidates of some rows, so that those have their rivals. A record with many
        copies weighs no more than one with a few."""
        of_one_row = 1 - np.sqrt(1 - self._sampled_share)  # since either row draws a pair
        chances = of_one_row * np.minimum(_COPIES / self.index.cells.copies[1], 1)
        is_drawn = np.random.default_rng(self.seed).random(len(chances)) < chances
        return raised.take(is_drawn[raised.a] | is_drawn[raised.b])

    def first_judge(self, fields: list[Field], sampled: Pairs, marked: _Marked) -> Judge:
        """Of the models that EM offers, the one that the marks bear out."""
        cells = self.index.cells
        others, weights = background(cells, self.pairs, self._sample_size // 2, self.seed)
        measures = self.measures(Pairs(*map(np.append, sampled, others)))
        whole = Sample(
            candidates=sampled,
            agreement=Agreement.of(measures, fields),
            similarities=similarity(measures),
            weights=np.append(np.full(sampled.count, 1 / self._sampled_share), weights),
            sources=self.sources,
        )
        judges = [Judge(fields, prior) for prior in estimates(whole, fields, cells.variety)]
        measures = self.measures(marked.pairs)
        misses = [np.sum((expit(judge.alone(measures)) - marked.same) ** 2) for judge in judges]
        misses[0] -= _BENEFIT_OF_THE_DOUBT
        return judges[int(np.argmin(misses))]

    def scored(self, judge: Judge, at: Ints) -> tuple[Singles, Floats]:
        """The similarity of some pairs, and their log-odds alone."""
        similarities, log_odds = np.empty(len(at), np.float32), np.empty(len(at))

        def score(batch: slice) -> None:
            measures = self.measures(self.pairs.take(at[batch]))
            similarities[batch], log_odds[batch] = similarity(measures), judge.alone(measures)

        parallel_map(score, list(self.index.batches(len(at))))
        return similarities, log_odds

    def lesson(self, judge: Judge, log_odds: Floats, sampled: Pairs, marked: Pairs) -> Lesson:
        """Its guesses know nothing of the marks, which can therefore be held out from it."""
        settled = Contest(self.pairs, self.sources).settle(log_odds)
        nothing = Marks.none(len(self.sources))
        links = Links(*self.pairs, settled)
        clusters = agglomerate(links, nothing.start, nothing.entities, self.sources)
        is_together = clusters[self.pairs.a] == clusters[self.pairs.b]
        pairs = sampled.union(*self._beside(marked))
        at = self.pairs.find(*pairs)
        guesses = (is_together[at] + expit(settled[at])) / 2
        guesses[sampled.find(*pairs) < 0] = np.nan
        lost = scarcity(is_together.sum(), self.sources)
        return Lesson(judge, pairs, self.measures(pairs), self.sources, guesses, lost, self.seed)

    def _beside(self, marked: Pairs) -> Pairs:
        """The pairs that share a row with a marked one, or with each of as many as will fit."""
        count, most = marked.count, _MOST_BESIDE_MARKS * self._sample_size // 100_000
        while True:
            is_marked = np.zeros(len(self.sources), bool)
            is_marked[np.array(marked)[:, sample(marked.count, count, self.seed)]] = True
            beside = self.pairs.take(is_marked[self.pairs.a] | is_marked[self.pairs.b])
            if beside.count <= most:
                return beside
            count //= 2

    def judged(
        self, judge: Judge, similarities: Singles, alone: Floats, marked: _Marked
    ) -> tuple[Rivals, Floats]:
        if judge.forest is None and self.sources.max() < 0:  # no rival would be heard
            return Rivals.none(), bounded(alone)
        bids = with_marks(alone, self.pairs.find(*marked.pairs), marked.same)
        claims = Contest(self.pairs, self.sources).claims(bids)
        rivals = Rivals.within(self.pairs, self.sources, similarities, alone, claims)
        log_odds = np.empty(self.pairs.count)

        def judge_some(batch: slice) -> None:
            pairs = self.pairs.take(batch)
            heard = rivals.of_both(pairs, self.sources)
            if judge.forest is None:
                log_odds[batch] = contested(alone[batch], heard)
            else:
                log_odds[batch] = judge.among_rivals(self.measures(pairs), alone[batch], heard)

        parallel_map(judge_some, list(self.index.batches(self.pairs.count)))
        return rivals, log_odds


def _least_hopeful(lesson: Lesson, judge: Judge) -> float:
    """The first judge's log-odds below which the corrected one finds next to nothing."""
    first, corrected = (lesson.alone(each) for each in (lesson.judge, judge))
    hopeful = first[corrected > _NEGLIGIBLE]
    is_whole = judge.forest is not None or len(hopeful) < 1000
    return -np.inf if is_whole else min(float(np.quantile(hopeful, 0.01)), _NEGLIGIBLE)


def _held_out(lesson: Lesson, marked: Ints, same: Bools, is_raised: Bools) -> HeldOut | None:
    if is_raised.sum() < _FEWEST_SCORED or min(same.sum(), np.sum(~same)) < _FEWEST_OF_EACH:
        return None
    by_row = np.random.default_rng(lesson.seed).permutation(len(lesson.sources)) % _FOLDS
    folds, log_odds = by_row[lesson.pairs.a[marked]], np.empty(len(marked))
    are_held = [folds == fold for fold in np.unique(folds)]
    scored = parallel_map(partial(lesson.held_out, marked, same), are_held)
    for is_held, own in zip(are_held, scored, strict=True):
        log_odds[is_held] = own
    return HeldOut(same[is_raised], expit(log_odds[is_raised]), int(np.sum(same & ~is_raised)))
