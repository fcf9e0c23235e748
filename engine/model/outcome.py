"""What training found and chose, in the form in which the service reports it."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from engine.tables import Dataset, Format, Ignored, Label, Notice, Schema
from engine.task import Evaluation
from engine.text.text_model import TextModel

Source = Literal["found", "given"]


@dataclass(frozen=True)
class FeatureSummary:
    name: str
    type: str
    missing: int


@dataclass(frozen=True)
class ClassSummary:
    label: Label
    rows: int


@dataclass(frozen=True)
class DataSummary:
    """How the training table was read. Rows from `first_added_row` on came later, as examples or
    feedback, and the `line` of such a row is in the file that brought it."""

    rows: int
    label: str
    id_column: str | None
    format: Format
    features: list[FeatureSummary]
    classes: list[ClassSummary]
    ignored: list[Ignored]
    task: str = "classification"
    time_column: str | None = None
    time_column_source: Source | None = None
    group_column: str | None = None
    group_column_source: Source | None = None
    source_column: str | None = None
    source_column_source: Source | None = None
    entity_column: str | None = None
    first_added_row: int | None = None

    @classmethod
    def of(cls, data: Dataset) -> Self:
        missing = np.isnan(data.values.dense).sum(axis=0).tolist()
        features = zip(data.schema.features, missing, strict=True)
        return cls(
            rows=len(data),
            label=data.schema.label,
            id_column=data.schema.id_column,
            format=data.schema.format,
            features=[FeatureSummary(feature.name, feature.type, n) for feature, n in features],
            classes=list(map(ClassSummary, data.target.labels, data.target.sizes.tolist())),
            ignored=data.schema.ignored,
            task=data.task.name,
            time_column=data.schema.time_column,
            time_column_source=_source(data.schema, "time_column"),
            group_column=data.schema.group_column,
            group_column_source=_source(data.schema, "group_column"),
            source_column=data.schema.source_column,
            source_column_source=_source(data.schema, "source_column"),
            entity_column=data.schema.entity_column,
            first_added_row=data.first_added,
        )


def _source(schema: Schema, column: str) -> Source | None:
    if getattr(schema, column) is None:
        return None
    return "found" if column in schema.found else "given"


@dataclass(frozen=True)
class Candidate:
    """One that `auto` tried. `score` is its Brier score on the inner folds, or on a mixed table
    its log-loss. Of numbers, `score` is the mean squared error, and `error` its root."""

    algorithm: str
    params: dict[str, Any]
    scaling: str
    classifier: str
    classifier_params: dict[str, Any]
    score: float
    error: float
    chosen: bool = False
    trend_share: float = 0.0


@dataclass(frozen=True)
class Leak:
    """Columns that each give the label away. `loss_without` is the error, or the RMSE, on the same
    held-out rows of a model that lacks them, and that learned from `rows_learned` rows."""

    columns: list[str]
    loss_without: float
    rows_learned: int


@dataclass(frozen=True)
class ColumnComparison:
    """Columns whose cells are compared together, and the kind of value that they were taken for."""

    columns: list[str]
    kind: str


@dataclass(frozen=True)
class Outcome:
    algorithm: str
    params: dict[str, Any]
    scaling: str
    classifier: str
    classifier_params: dict[str, Any]
    selection: list[Candidate]
    data: DataSummary
    evaluation: Evaluation | None
    warnings: list[Notice]
    fit_seconds: float
    trend: str = "none"
    text_model: TextModel | None = None
    leak: Leak | None = None
    entities: int | None = None
    comparisons: list[ColumnComparison] | None = None
    original_evaluation: Evaluation | None = None  # in a revision: from before its rows changed
