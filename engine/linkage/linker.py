"""A judge and the records that it was learned on: all that it takes to answer about records."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from engine._compute.arrays import Bools, Floats, Ints, Singles
from engine.linkage.cells import Cells
from engine.linkage.clustering import Clustering, Links, agglomerate, confidence
from engine.linkage.effects import shapley, steps_for
from engine.linkage.index import RecordIndex
from engine.linkage.judge import Judge, similarity
from engine.linkage.marks import UNKNOWN, Marks
from engine.linkage.pairs import may_match
from engine.linkage.questions import Doubts, varied
from engine.linkage.records import Records
from engine.linkage.rivals import CLAIM, Rivals, bounded, seats

_TWIN, _COPY = 0.9, 1 - 1e-6  # similarities, at which a record is taken for a row of the table
_WIDENINGS, _BEYOND = 4, 6  # searches from a large entity, and the rows that each raises


class Candidates(NamedTuple):
    """Each is (records, k), the likeliest first. A row of -1 pads them."""

    rows: Ints
    distances: Floats  # one less the cosine of the two records' letter n-grams
    probabilities: Floats


class Identified(NamedTuple):
    clusters: Ints  # -1 for a stranger
    probabilities: Floats  # of that answer
    candidates: Candidates
    best: Ints  # the likeliest row, even for a stranger; -1 where none was raised


class Compared(NamedTuple):
    """`base` and a pair's `effects`, one for each column, sum to its probability."""

    distances: Floats
    probabilities: Floats
    base: Floats | None = None
    effects: Floats | None = None


class _Hearing(NamedTuple):
    """Some records, each with its (records, count) candidates."""

    similarities: Singles
    log_odds: Floats
    rivals: Rivals  # for the records' own seats


@dataclass(frozen=True, eq=False)
class Linker:
    """Callers number the rows that are left. Inside, a row has its number in the index."""

    judge: Judge
    index: RecordIndex
    rivals: Rivals
    doubts: Doubts

    @property
    def nbytes(self) -> int:
        parts = self.index.cells, self.index.frequencies, *self.index.blocks, self.rivals
        return sum(getattr(each, "nbytes", 0) for part in parts for each in vars(part).values())

    def edited(self, kept: Ints, added: Records) -> Self:
        """With the rows `kept`, and then those `added`. No row is indexed or judged again."""
        return replace(self, index=self.index.edited(self._rows[kept], self._cells(added)))

    def identify(self, records: Records, clusters: Ints, k: int) -> Identified:
        """The entity of each new record."""
        cells, count = self._cells(records), max(k, self.index.candidates)
        batches = [*self.index.batches(len(cells), count)] or [slice(0)]
        parts = [self._candidates(cells.take(at), count) for at in batches]
        rows, similarities, log_odds = map(np.concatenate, zip(*parts, strict=True))
        places = self._places[rows]
        entities = np.where(places >= 0, clusters[places], -1)
        best = log_odds[:, 0]
        other = np.where(entities != entities[:, :1], log_odds, -np.inf).max(axis=1)
        sure = expit(np.where(best > 0, best - np.logaddexp(0, other), -best))
        distances = 1 - similarities[:, :k].astype(float)
        candidates = Candidates(places[:, :k], distances, expit(log_odds[:, :k]))
        return Identified(np.where(best > 0, entities[:, 0], -1), sure, candidates, places[:, 0])

    def compare(
        self, a: Records, b: Records, *, effects: bool, marks: Marks | None = None
    ) -> Compared:
        """A record that the table holds is known by its cells, and is no rival to itself."""
        left, right = self._cells(a), self._cells(b)
        each = 2 * self.index.candidates + effects * steps_for(left.width)
        batches = [*self.index.batches(len(left), each)] or [slice(0)]
        parts = [self._compare(left.take(at), right.take(at), effects, marks) for at in batches]
        joined = map(np.concatenate, zip(*parts, strict=True))
        if not effects:
            return Compared(*joined)
        distances, probabilities, base, by_field = joined
        by_column = np.zeros((len(left), len(a.columns)))
        for field, own in zip(self.judge.fields, by_field.T, strict=True):
            by_column[np.arange(len(left)), field.filled(a)] = own
        return Compared(distances, probabilities, base, by_column)

    def resolve(self, clustering: Clustering, changed: Ints, marks: Marks) -> Clustering:
        """The entities of the `changed` rows are formed again. Others may only grow."""
        before, known = clustering.clusters, marks.entities
        is_open = (before < 0) | np.isin(known, known[changed][known[changed] >= 0])
        is_open[changed] = True
        is_open |= np.isin(before, before[is_open])
        start = marks.start
        start = np.where(is_open, start, start.max() + 1 + before)
        links = self._links(np.flatnonzero(is_open), self.index.groups, self.index.candidates)
        clusters, probabilities = self.clustered(links, start, marks, is_open)
        was_alone = np.bincount(start)[start] == 1
        has_changed = is_open | (was_alone & (np.bincount(clusters)[clusters] > 1))
        return Clustering(clusters, np.where(has_changed, probabilities, clustering.probabilities))

    def clustered(
        self, links: Links, start: Ints, marks: Marks, is_open: Bools | bool = True
    ) -> Clustering:
        """A large entity fills its rows' searches, so these search again beyond it."""
        links, sources = marks.links.joined(links), self._sources
        clusters = agglomerate(links, start, marks.entities, sources)
        searched = np.zeros_like(clusters)  # the size of each row's entity when it last did
        for _ in range(_WIDENINGS):
            sizes = np.bincount(clusters)[clusters]
            is_crowded = (sizes > self.index.candidates) & (sizes > 1.25 * searched)
            if not len(crowded := np.flatnonzero(is_crowded & is_open)):
                break
            groups = np.full(len(self.index.cells), -1)
            groups[self._rows] = clusters
            links = links.joined(self._links(crowded, groups, _BEYOND))
            clusters, searched = agglomerate(links, clusters, marks.entities, sources), sizes
        is_parted = marks.implied(sources, links.a, links.b) == 0
        links = links._replace(log_odds=np.where(is_parted, -np.inf, links.log_odds))
        return Clustering(clusters, np.where(marks.entities < 0, confidence(links, clusters), 1))

    def questions(self, clusters: Ints, marks: Marks, limit: int) -> tuple[Ints, Floats]:
        """(limit, 2) rows, and the probability that each two are the same."""
        ends, log_odds = self.open_doubts.ends, self.open_doubts.log_odds
        unknown = np.flatnonzero(marks.implied(self._sources, *ends.T) == UNKNOWN)
        asked = unknown[varied(clusters[ends[unknown]], limit)]
        return ends[asked], expit(log_odds[asked])

    @cached_property
    def open_doubts(self) -> Doubts:
        """Among the rows that are left, as callers number them."""
        return self.doubts.renumbered(self._places)

    @cached_property
    def _rows(self) -> Ints:
        return np.flatnonzero(~self.index.is_gone)

    @cached_property
    def _places(self) -> Ints:
        """By row, and then -1 for the row -1."""
        places = np.full(len(self.index.cells) + 1, -1)
        places[self._rows] = np.arange(len(self._rows))
        return places

    @cached_property
    def _sources(self) -> Ints:
        return self.index.cells.sources[self._rows]

    def _cells(self, records: Records) -> Cells:
        return Cells.of(records, self.judge.fields)

    def _twins(self, cells: Cells) -> tuple[Ints, Singles]:
        """The row that each record is a version of, or -1, and its similarity."""
        table, nobody = self.index.cells, np.full(len(cells), -1)
        rows = self.index.search(cells, nobody, self.index.groups, 4)
        is_own = (cells.sources[:, None] < 0) | (table.sources[rows] == cells.sources[:, None])
        asked, found = np.nonzero((rows >= 0) & is_own)
        alike = np.zeros(rows.shape, np.float32)
        alike[asked, found] = similarity(
            self.index.compare(cells, asked, table, rows[asked, found])
        )
        best = np.arange(len(cells)), alike.argmax(axis=1)
        return np.where(alike[best] >= _TWIN, rows[best], -1), alike[best]

    def _hear(self, cells: Cells, own: Ints, rows: Ints) -> _Hearing:
        """Judge records against their candidates. `own` is the row that each stands for, or -1."""
        table, is_gone = self.index.cells, self.index.is_gone
        at = asked, _ = np.nonzero(rows >= 0)
        measures = self.index.compare(cells, asked, table, rows[at])
        alike, alone = similarity(measures), self.judge.alone(measures)
        theirs = self.rivals.best(seats(rows[at], cells.sources[asked]), own[asked], is_gone)
        claims = bounded(alone) - np.logaddexp(0, theirs[:, CLAIM])
        rivals = Rivals.of(asked, rows[at], table.sources, np.c_[alike, alone, claims])
        ours = rivals.best(seats(asked, table.sources[rows[at]]), rows[at], is_gone)
        similarities, log_odds = np.zeros(rows.shape, np.float32), np.full(rows.shape, -np.inf)
        similarities[at] = alike
        log_odds[at] = self.judge.among_rivals(measures, alone, np.array([ours, theirs]))
        return _Hearing(similarities, log_odds, rivals)

    def _candidates(self, cells: Cells, count: int) -> tuple[Ints, Singles, Floats]:
        """The likeliest first. Across sources, a record's own version is one of them too."""
        rows = self.index.search(cells, cells.sources, self.index.groups, count)
        own = self._twins(cells)[0] if np.any(cells.sources >= 0) else np.full(len(cells), -1)
        own = np.where(cells.sources >= 0, own, -1)
        rows = np.c_[rows, own]
        similarities, log_odds, _ = self._hear(cells, own, rows)
        order = np.arange(len(cells))[:, None], np.argsort(-log_odds, axis=1, kind="stable")
        return rows[order], similarities[order], log_odds[order]

    def _links(self, places: Ints, groups: Ints, count: int) -> Links:
        """From some rows of the table to their candidates in other groups."""
        links = [Links(places[:0], places[:0], np.empty(0))]
        for at in self.index.batches(len(places), count):
            own = self._rows[places[at]]
            cells = self.index.cells.take(own)
            rows = self.index.search(cells, groups[own], groups, count)
            rows[~may_match(self.index.cells.sources, own[:, None], rows)] = -1
            log_odds = self._hear(cells, own, rows).log_odds
            found = np.nonzero(rows >= 0)
            links.append(Links(places[at][found[0]], self._places[rows[found]], log_odds[found]))
        return Links(*map(np.concatenate, zip(*links, strict=True)))

    def _rivals(self, cells: Cells, own: Ints, other: Ints, other_sources: Ints) -> Singles:
        """The best that each record could be matched with, but for itself and the `other` row."""
        groups = self.index.groups
        query_groups = np.where(own >= 0, groups[own], cells.sources)
        rows = self.index.search(cells, query_groups, groups, self.index.candidates)
        wanted = seats(np.arange(len(cells)), other_sources)
        return self._hear(cells, own, rows).rivals.best(wanted, other, self.index.is_gone)

    def _compare(
        self, left: Cells, right: Cells, effects: bool, marks: Marks | None
    ) -> tuple[Floats, ...]:
        (a, a_likeness), (b, b_likeness) = self._twins(left), self._twins(right)
        sources = self.index.cells.sources
        left = replace(left, sources=np.where(a >= 0, sources[a], left.sources))
        right = replace(right, sources=np.where(b >= 0, sources[b], right.sources))
        sides = self._rivals(left, a, b, right.sources), self._rivals(right, b, a, left.sources)
        rivals, pairs = np.array(sides), np.arange(len(left))
        measures = self.index.compare(left, pairs, right, pairs)
        probabilities = self._probabilities(measures, rivals)

        is_one_row = (a >= 0) & (a == b)
        probabilities[(left.sources >= 0) & (left.sources == right.sources) & ~is_one_row] = 0
        held = np.flatnonzero((np.minimum(a_likeness, b_likeness) >= _COPY) & ~is_one_row)
        if marks is not None and len(held):
            said = marks.implied(self._sources, self._places[a[held]], self._places[b[held]])
            probabilities[held] = np.where(said == UNKNOWN, probabilities[held], said)
        answer = 1 - similarity(measures).astype(float), probabilities
        if not effects:
            return answer
        by_field = shapley(left.width, partial(self._with_blanks, left, right, rivals))
        # The base is that of two blank records, but for what a mark or a source overrules.
        return *answer, probabilities - by_field.sum(axis=1), by_field

    def _with_blanks(self, left: Cells, right: Cells, rivals: Singles, is_blank: Bools) -> Floats:
        pairs = np.arange(len(left)).repeat(len(is_blank))
        is_blank, steps = np.tile(is_blank, (len(left), 1)), np.arange(len(pairs))
        left, right = (side.take(pairs).blanked(is_blank) for side in (left, right))
        return self._probabilities(self.index.compare(left, steps, right, steps), rivals[:, pairs])

    def _probabilities(self, measures: Singles, rivals: Singles) -> Floats:
        return expit(self.judge.among_rivals(measures, self.judge.alone(measures), rivals))
