"""What comes in beside the rows, and what goes out."""

from dataclasses import dataclass, field
from datetime import datetime
from types import GenericAlias
from typing import Annotated, Any, Literal

import orjson
from pydantic import BaseModel, Field, RootModel, WithJsonSchema, create_model, field_validator

from engine.inference import EVIDENCE
from engine.inference.fields import FieldOptions
from engine.model import TrainingOptions
from engine.model.evaluation import Evaluation
from engine.model.outcome import Candidate, DataSummary
from engine.model.pair_evaluation import PairEvaluation
from engine.model.regression_evaluation import RegressionEvaluation
from engine.notices import Remedy
from engine.options import Options
from engine.reports.margins import MarginReport
from engine.reports.scores import RegressionScores, Scores
from engine.tables import Label, Notice, RowError
from engine.text.text_model import TextModel
from engine.training.comparison import ComparisonOptions, Pair, Result
from engine.updates import RevisionOptions
from service.api.openapi.operations import inlined_schema
from service.api.responses.problems import STATUSES
from service.live.options import FeedbackOptions
from service.registry import Status
from service.registry.records import ID

Name = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]
_METADATA_BYTES = 16 * 1024


def _as_asked(options: type[Options]) -> WithJsonSchema:
    """A job's options as its record has them. Another release may have written others."""
    return WithJsonSchema(inlined_schema(options) | {"additionalProperties": True})


class Waiting(Options):
    wait: float = Field(0, ge=0, le=600)
    """Hold the answer for up to this many seconds, until the job ends."""


class NewJob(Waiting):
    name: Name | None = None
    """Free text."""
    metadata: dict[str, Any] = Field(default_factory=dict)
    """A JSON object of your own, up to 16 KiB, returned as sent."""

    @field_validator("metadata")
    @classmethod
    def _small(cls, metadata: dict[str, Any]) -> dict[str, Any]:
        if len(orjson.dumps(metadata)) > _METADATA_BYTES:
            raise ValueError("It must be at most 16 KiB")
        return metadata


class NewModel(TrainingOptions, NewJob):
    pass


class NewComparison(ComparisonOptions, NewJob):
    pass


class NewExamples(RevisionOptions, NewJob):
    """`name` and `metadata` are the parent's unless given."""


class NewAlias(Options):
    model_id: str
    """A ready model. To change only the settings, give the alias's own name."""
    keep: int = Field(5, ge=1, le=10_000)
    """How many of the versions that the alias itself made are kept. Left out, it stays as it is."""
    relearn_after: Annotated[float, Field(gt=0, le=1)] | None = None
    """The share of changed rows at which it learns again, or null for never. Left out, it stays."""


class NewFeedback(FeedbackOptions, NewJob):
    """`name` and `metadata` are those of the next version, and the last one's unless given."""


class RowListing(FieldOptions):
    limit: int = Field(1000, ge=1, le=100_000)
    """The most rows in a page."""
    cursor: Annotated[str, Field(pattern=r"^[0-9]{1,18}$")] = "0"
    """The `next` of the page before."""
    label: str | None = None
    """Only the rows with this label."""
    id: str | None = None
    """Only the rows with this id."""


class Listing(Options):
    limit: int = Field(50, ge=1, le=1000)
    """The most jobs in a page."""
    cursor: Annotated[str, Field(pattern=f"^{ID.pattern}$")] | None = None
    """The `next` of the page before."""
    status: Status | None = None
    """Only the jobs with this status."""
    name: Name | None = None
    """Only the jobs with this name."""


class Viewing(Options):
    view: Literal["full", "summary"] = "full"
    """`summary` leaves out each field that grows with the classes or the features."""


class ModelQuery(Viewing, Waiting):
    pass


class ModelListing(Viewing, Listing):
    pass


class MarginOptions(FieldOptions):
    include: list[Literal["values"]] = Field(default_factory=list)
    """`values` adds each row's margin."""
    limit: int = Field(20, ge=0, le=5_000_000)
    """How many suspects to list."""
    cursor: Annotated[str, Field(pattern=r"^[0-9]{1,18}$")] = "0"
    """The `next` of the page before."""


class BoundOptions(Options):
    delta: float = Field(0.05, gt=0, lt=1)
    """The chance that a bound is wrong."""
    gamma: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Theorem 1's margin. By default, the one that gives the lowest bound."""


class Problem(BaseModel):
    """RFC 9457. `code` is stable, and `detail` names the cause and says what to do. Where
    the fault has a place, it is the `option`, the `row` from 0, or the `column`.
    `detail` words any `finding`, with its `values` and its `remedies`, for the API."""

    title: str
    status: int
    code: str = Field(json_schema_extra={"enum": list(STATUSES)})
    detail: str
    option: str | None = None
    row: int | None = None
    column: str | None = None
    finding: str | None = None
    values: dict[str, Any] = {}
    remedies: list[Remedy] = []
    model_id: str | None = None
    comparison_id: str | None = None


class JobProgress(BaseModel):
    fraction: float
    stage: str


class Job(BaseModel):
    id: str
    name: str | None
    status: Status
    progress: JobProgress
    options: dict[str, Any]
    error: Problem | None
    metadata: dict[str, Any]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class ModelView(Job):
    """`algorithm`, `scaling`, `trend`, `classifier` and their parameters say what was used."""

    options: Annotated[dict[str, Any], _as_asked(TrainingOptions)]
    algorithm: str | None
    params: dict[str, Any] | None
    scaling: str | None
    trend: str | None
    task: str
    text_model: TextModel | None
    classifier: str | None
    classifier_params: dict[str, Any] | None
    selection: list[Candidate] | None
    data: DataSummary
    evaluation: Evaluation | RegressionEvaluation | PairEvaluation | None
    warnings: list[Notice]
    parent: str | None
    train_seconds: float | None
    fit_seconds: float | None


class ModelPage(BaseModel):
    models: list[ModelView]
    next: str | None


class ComparisonView(Job):
    """`test` is `corrected_t` over repeated splits, and on a single one `mcnemar`, or `paired_t`
    for numbers, whose errors are RMSEs."""

    options: Annotated[dict[str, Any], _as_asked(ComparisonOptions)]
    data: DataSummary
    results: list[Result]
    pairs: list[Pair]
    test: str | None


class ComparisonPage(BaseModel):
    comparisons: list[ComparisonView]
    next: str | None


class AliasView(BaseModel):
    """`previous` is the model that it pointed at before, which may have been deleted since.
    `etag` is for `If-Match`."""

    alias: str
    model_id: str
    previous: str | None
    updated_at: datetime
    keep: int
    relearn_after: float | None
    etag: str


class AliasList(BaseModel):
    aliases: list[AliasView]


_EVIDENCE: dict[str, Any] = {
    field: (GenericAlias(list, entry), [])
    for name, kind in EVIDENCE.items()
    for field, entry in ({name: kind.entry} | kind.companions).items()
}
Predictions = create_model(
    "Predictions",
    __doc__="One entry per row sent. The optional keys come with `include`. Under `errors=skip`, "
    "each of `row_errors` has null in every list.",
    model_id=str,
    predictions=list[Label | None],
    ids=(list[Label | None], []),
    classes=(list[Label], []),
    **_EVIDENCE,
    guaranteed=(bool, False),
    warnings=(list[Notice], []),
    row_errors=(list[RowError], []),
)


class AnyScores(RootModel[Scores | RegressionScores]):
    """Of classes, or of numbers."""


class Points(BaseModel):
    Z: list[list[float]]
    ids: list[Label | None] = []
    warnings: list[Notice] = []


@dataclass(frozen=True)
class Margins(MarginReport):
    """Leave-one-out margins. `baseline` is the Euclidean metric's, on the same rows."""

    values: list[float | None] = field(default_factory=list)


class Health(BaseModel):
    status: str
