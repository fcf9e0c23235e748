"""A model of which records are the same, and the ways in which one is made."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from engine import linkage
from engine._compute.arrays import Floats, Ints
from engine.linkage import Clustering, Identified, Linker, Marks
from engine.model import Trained, TrainingOptions
from engine.model.outcome import ColumnComparison, DataSummary, Outcome
from engine.tables import Dataset, Values, from_python
from engine.tasks.matching.evaluation import MatchingEvaluation
from engine.tasks.matching.marks import marks_of
from engine.tasks.matching.records import compared, records_of
from engine.tasks.matching.target import Entities, entities_of
from engine.training import Progress
from engine.updates.revision import new_places


@dataclass(frozen=True, eq=False)
class MatchingModel(Trained):
    """Its public parts are `entities`, `probabilities`, `predict`, `outcome` and `options`."""

    data: Dataset
    linker: Linker
    outcome: Outcome
    options: TrainingOptions
    rows_learned: int  # rows with this number or a higher one came later
    rows_removed: int = 0  # since then
    base: "MatchingModel | None" = None  # of a version, which shares its index

    @classmethod
    def train(cls, data: Dataset, options: TrainingOptions, progress: Progress) -> Self:
        def advance(done: float, stage: str) -> None:
            replace(progress, stage=stage).advance(done)

        started, marks = time.monotonic(), marks_of(data)
        records = records_of(data.schema, data.values)
        names = [data.schema.names[at] for at in compared(data.schema)]
        fitted = linkage.fit(records, marks, headings=names, seed=options.seed, advance=advance)
        data = replace(data, target=entities_of(data).clustered(*fitted.clustering))
        outcome = Outcome(
            algorithm="linkage",
            params={},
            scaling="none",
            classifier="none",
            classifier_params={},
            selection=[],
            data=DataSummary.of(data),
            evaluation=MatchingEvaluation.of(fitted.held_out, marks),
            warnings=list(data.warnings),
            fit_seconds=time.monotonic() - started,
            entities=_count_entities(data),
            comparisons=[
                ColumnComparison([names[at] for at in columns], kind)
                for columns, kind in fitted.comparisons
            ],
        )
        return cls(data, fitted.linker, outcome, options, rows_learned=data.rows_sent)

    @property
    def entities(self) -> Ints:
        """The entity of each of its rows, in their order."""
        return entities_of(self.data).ids

    @property
    def probabilities(self) -> Floats:
        """For each of its rows, that it is in the right entity."""
        return entities_of(self.data).probabilities

    def predict(self, X: Any) -> NDArray[Any]:
        """The entity of each new record, or None for a stranger."""
        clusters = self.identify(self.schema.read(from_python(X)).values, 1).clusters
        return np.array([None if entity < 0 else entity for entity in clusters.tolist()], object)

    def identify(self, values: Values, k: int) -> Identified:
        return self.linker.identify(records_of(self.schema, values), self.entities, k)

    @cached_property
    def marks(self) -> Marks:
        return marks_of(self.data)

    @property
    def served(self) -> Dataset:
        return self.data

    @property
    def changed(self) -> int:
        return max(int(np.sum(self.data.numbers >= self.rows_learned)), self.removed)

    @property
    def removed(self) -> int:
        return self.rows_removed

    @property
    def nbytes(self) -> int:
        return self.data.values.nbytes + self.linker.nbytes

    def revised(self, rows: Dataset, options: TrainingOptions) -> Self:
        base = self.base or self
        kept = np.flatnonzero(new_places(base.data, rows)[0] >= 0)
        linker = base.linker.edited(kept, records_of(rows.schema, rows.values[len(kept) :]))
        gone = len(base.data) - int(np.searchsorted(rows.numbers, base.data.rows_sent))
        outcome = replace(
            base.outcome,
            data=DataSummary.of(rows),
            warnings=list(rows.warnings),
            entities=_count_entities(rows),
        )
        removed = base.removed + gone
        return type(self)(rows, linker, outcome, options, base.rows_learned, removed, base)

    def rebuilt(self) -> Self:
        linker = linkage.rebuilt(self.linker, records_of(self.schema, self.data.values))
        return replace(self, linker=linker, base=None)

    def settled(self, parent: Self) -> Self:
        """In the parent's clusters, but for those round any row or mark that has come or gone.
        The entities take their ids from the rows, which have those that were last served."""
        rows = self.data
        own, target = entities_of(parent.data), entities_of(rows)
        places = new_places(parent.data, rows)[0]
        stays = places >= 0
        clusters, probabilities = np.full(len(rows), -1), np.zeros(len(rows))
        clusters[places[stays]] = own.ids[stays]
        probabilities[places[stays]] = own.probabilities[stays]

        is_changed = (clusters < 0) | np.isin(clusters, own.ids[~stays])
        is_changed[_ends_of_other_marks(target, target.with_marks(*own.marks_at(places)))] = True
        clustering = Clustering(clusters, probabilities)
        if is_changed.any():
            clustering = self.linker.resolve(clustering, np.flatnonzero(is_changed), self.marks)
        rows = replace(rows, target=target.clustered(*clustering))
        outcome = replace(self.outcome, data=DataSummary.of(rows), entities=_count_entities(rows))
        return replace(self, data=rows, outcome=outcome)


def _count_entities(data: Dataset) -> int:
    """A row that is not yet settled has none."""
    ids = entities_of(data).ids
    return int(np.count_nonzero(np.bincount(ids[ids >= 0])))


def _ends_of_other_marks(target: Entities, known: Entities) -> Ints:
    now, before = (each.ends @ [2 * len(each), 2] + each.same for each in (target, known))
    return target.ends[~np.isin(now, before)].ravel()
