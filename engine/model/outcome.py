"""What training found and chose, in the form in which the service reports it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from engine.model.evaluation import Evaluation
from engine.tables import Dataset, Label, Notice
from engine.tables.schema import Ignored
from engine.tables.table import Format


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
    """How the training table was read."""

    rows: int
    label: str
    id_column: str | None
    format: Format
    features: list[FeatureSummary]
    classes: list[ClassSummary]
    ignored: list[Ignored]

    @classmethod
    def of(cls, data: Dataset) -> Self:
        missing = np.isnan(data.values).sum(axis=0).tolist()
        features = zip(data.schema.features, missing, strict=True)
        return cls(
            rows=len(data),
            label=data.schema.label,
            id_column=data.schema.id_column,
            format=data.schema.format,
            features=[FeatureSummary(feature.name, feature.type, n) for feature, n in features],
            classes=list(map(ClassSummary, data.target.labels, data.target.sizes.tolist())),
            ignored=data.schema.ignored,
        )


@dataclass(frozen=True)
class Candidate:
    """One that `auto` tried. `score` is its Brier score on the inner folds: lower is better."""

    algorithm: str
    params: dict[str, Any]
    scaling: str
    classifier: str
    classifier_params: dict[str, Any]
    score: float
    error: float
    chosen: bool = False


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
