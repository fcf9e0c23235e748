"""What an auditor asks about a model. Nothing in it quotes a training row."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np
import orjson
from pydantic import Field

from engine._compute.arrays import chunks, slices
from engine._compute.memo import remembered
from engine.errors import InvalidOption
from engine.inference.overrides import held_out, named_positive
from engine.model import Model, Trained
from engine.model.outcome import ClassSummary, FeatureSummary
from engine.options import Options
from engine.reports.importance import Importance
from engine.reports.segments import Segment, Segmentation
from engine.tables import Dataset, Notice, listed

# Any other warning may quote a cell, so a card gives only its code and its columns.
_QUOTING_NOTHING = {
    *("leak", "duplicate_rows", "likely_id", "missing_label", "long_text", "wild_labels"),
    *("no_skill", "never_predicted", "small_class", "unseen_class", "worse_than_parent"),
    *("no_holdout", "no_text_model", "stopped_early", "time_budget"),
    *("sampled_learning", "sampled_evaluation", "sampled_margins"),
}


class CardOptions(Options):
    by: str | None = Field(None, max_length=1000)
    """A feature, a carried column or the label, by which to score the held-out rows."""


@dataclass(frozen=True)
class CardRows:
    """`sha256` is of the rows as they were read: their features and labels, in order.
    `changed` of them have been added, relabelled or removed since the model was learned."""

    rows: int
    sha256: str
    changed: int
    features: list[FeatureSummary]
    classes: list[ClassSummary]
    left_out: list[str]
    time_column: str | None
    group_column: str | None


@dataclass(frozen=True)
class CardMethod:
    algorithm: str
    classifier: str
    trend: str
    text_model: str | None


@dataclass(frozen=True)
class Card:
    """`evaluation` is from when the model was learned, before any of its rows changed."""

    task: str
    label: str | None
    data: CardRows
    method: CardMethod
    evaluation: Any
    by: str | None
    segments: list[Segment] | None
    importance: Importance | None
    warnings: list[Notice]

    @classmethod
    def of(cls, model: Trained, by: str | None) -> Self:
        outcome, data, importance = model.outcome, model.outcome.data, None
        with suppress(InvalidOption):  # its task has none, or its rows are too few
            importance = Importance.of(model.with_space("Importance"))
        return cls(
            task=model.task.name,
            label=data.label if "predictions" in model.task.offers else None,
            data=CardRows(
                rows=data.rows,
                sha256=_digest(model),
                changed=model.changed,
                features=data.features,
                classes=data.classes,
                left_out=[column.name for column in data.ignored],
                time_column=data.time_column,
                group_column=data.group_column,
            ),
            method=CardMethod(
                algorithm=outcome.algorithm,
                classifier=outcome.classifier,
                trend=outcome.trend,
                text_model=outcome.text_model.name if outcome.text_model else None,
            ),
            evaluation=outcome.evaluation or outcome.original_evaluation,
            by=by,
            segments=None if by is None else _segments(model.with_space("`by`"), by),
            importance=importance,
            warnings=[*map(_unquoted, outcome.warnings)],
        )


def _segments(model: Model, by: str) -> list[Segment]:
    model.task.require("predictions", "`by`")
    predicted = held_out(model, model.predictor.fit.rule).predicted
    scored = [trial.scored for trial in model.holdout.trials]
    order = np.argsort(np.concatenate([rows.numbers for rows in scored]), kind="stable")
    rows, positive = reduce(Dataset.merged, scored), named_positive(model, model.options)
    segmentation = Segmentation.discreet(rows, by)
    return segmentation.scores(model.task, np.arange(len(rows)), rows.y, predicted[order], positive)


@remembered
def _digest(model: Trained) -> str:
    rows = model.rows()
    columns = [(feature.name, feature.categories) for feature in rows.schema.features]
    digest, dense = hashlib.sha256(orjson.dumps(columns)), rows.values.dense
    for at in chunks(dense):  # NaN has many spellings, and so has zero
        digest.update(
            np.where(np.isnan(dense[at]), np.nan, dense[at] + 0.0).astype("<f8").tobytes()
        )
    for at in slices(len(rows), 10_000):
        places = np.arange(at.start, at.stop)
        blocks = ([*map(block.cell, places)] for _, block in sorted(rows.values.blocks.items()))
        digest.update(orjson.dumps([*blocks, rows.target.labels_at(places)]))
    return digest.hexdigest()


def _unquoted(warning: Notice) -> Notice:
    text = warning.finding or warning.detail
    if warning.code not in _QUOTING_NOTHING:
        about = f" about {listed([*map(repr, warning.columns)])}" if warning.columns else ""
        text = (
            f"The model's record has a warning{about}. It is left out here, as it may quote a row."
        )
    return Notice(warning.code, text, warning.columns)
