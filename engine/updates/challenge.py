"""Judging a model by examples that it has not yet learned."""

from dataclasses import replace

import numpy as np

from engine import training
from engine._compute.arrays import Floats
from engine.model import Model
from engine.splits import splitter_for
from engine.tables import Dataset, Notice
from engine.training import Progress
from engine.updates.revision import rebuilt, revised
from engine.updates.rows import tidied

WORSE = "worse_than_parent"
_MOST_RECENT = 1000


def _losses(model: Model, examples: Dataset) -> Floats:
    """Each one's error, by the task's loss."""
    truth = examples.y.truth_as_in(model.predictor.data.target)
    return model.task.loss.errors(model.predictor.predict(examples.values), truth)


def challenger(champion: Model, progress: Progress) -> Model:
    """A model that is learned again, and warns if it is the worse. Both are judged without the
    newer half of the changed rows, on those. It then takes them in as any revision would."""
    rows, later, options = champion.rows(), champion.holdout.later, champion.options
    places, count = np.searchsorted(rows.numbers, later), min((len(later) + 1) // 2, _MOST_RECENT)
    recent = rows.numbers[splitter_for(rows).latest(rows, places, count)]
    rows = tidied(replace(rows, warnings=[]), [])
    tested, earlier = rows.among(recent), rows.among(recent, invert=True)
    learned = training.train(earlier, options, progress)
    if not len(tested):
        return learned
    loss = champion.task.loss
    without = revised(champion, champion.rows().among(recent, invert=True), options)
    old, new = (loss.figure(_losses(each, tested)) for each in (without, learned))
    model = rebuilt(revised(learned, replace(rows, schema=learned.schema), options))
    warnings = learned.outcome.warnings
    if new > old:
        detail = (
            f"On the {len(tested):,} latest examples, its {loss.title} is {new:.4g}, and that of "
            f"the model that it was to replace {old:.4g}."
        )
        warnings = [*warnings, Notice(WORSE, detail)]
    outcome = replace(model.outcome, evaluation=learned.outcome.evaluation, warnings=warnings)
    return replace(model, outcome=outcome, holdout=replace(model.holdout, later=later[:0]))
