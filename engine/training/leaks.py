"""What a model would score without the columns that seem to give its label away."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from engine._compute.arrays import Floats, sample
from engine.model import Predictor, TrainingOptions
from engine.model.holdout import MOST_SCORED
from engine.model.outcome import Leak
from engine.splits import Split
from engine.tables import Dataset, listed
from engine.task import Suspect
from engine.training.progress import Progress

MAX_ROWS = 5000  # that each second fit learns from
_EASY = 0.03  # of guessing's loss. Where the other columns leave less, the table is simply easy
_UNLUCKY = 2  # held-out rows, whose errors do not count against that

Train = Callable[[Dataset, TrainingOptions, Progress], Predictor]


def measure_leak(
    suspects: list[Suspect],
    data: Dataset,
    splits: list[Split],
    options: TrainingOptions,
    train: Train,
    progress: Progress,
) -> Leak | None:
    """On the same held-out rows. None if the suspects are only strong columns among others."""
    names, loss = [each.name for each in suspects], data.task.loss
    is_copy, is_alone = any(each.is_copy for each in suspects), len(names) == data.values.width
    options = options.model_copy(update={"pca": None, "params": {}})  # which may count on columns
    errors, guessing_errors = list[Floats](), list[Floats]()
    for split, part in zip(splits, progress.parts(len(splits)), strict=True):
        kept = data.take(split.kept[sample(len(split.kept), MAX_ROWS)]).without(names)
        held = data.take(split.held[sample(len(split.held), MOST_SCORED)]).without(names)
        guessed = np.full(len(held), loss.best_constant(kept.y))
        can_learn = kept.target.varies and not is_alone
        predicted = train(kept, options, part).predict(held.values) if can_learn else guessed
        errors.append(loss.errors(predicted, held.y.truth))
        guessing_errors.append(loss.errors(guessed, held.y.truth))
    left, by_guessing = np.concatenate(errors), np.concatenate(guessing_errors)
    is_easy = np.sort(left)[:-_UNLUCKY].sum() <= _EASY * by_guessing.sum()
    if not is_copy and (is_alone or is_easy):
        return None
    learned = min(MAX_ROWS, max(len(split.kept) for split in splits))
    return Leak(columns=names, loss_without=loss.figure(left), rows_learned=learned)


def with_leak(scores: Any, leak: Leak, data: Dataset) -> Any:
    """The same scores, with a verdict that opens with the leak."""
    loss, is_one = data.task.loss, len(leak.columns) == 1
    subject = "Column {} gives" if is_one else "Columns {} each give"
    sampled = f", learned from {MAX_ROWS:,} rows," if leak.rows_learned == MAX_ROWS else ""
    verdict = (
        f"{subject.format(listed([*map(repr, leak.columns)]))} the label away, or nearly. A model "
        f"without {'it' if is_one else 'them'}{sampled} has an {loss.title} of "
        f"{loss.worded(leak.loss_without)} on the held-out rows. What follows holds only if "
        f"{'it is' if is_one else 'they are'} known before the label is. {scores.verdict}"
    )
    return replace(scores, verdict=verdict)
