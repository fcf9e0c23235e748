"""The schemas of the answers, for the OpenAPI file."""

from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from datetime import datetime
from functools import reduce
from operator import or_
from types import GenericAlias
from typing import TYPE_CHECKING, Annotated, Any, cast, get_args, get_type_hints

from pydantic import BaseModel, Field, RootModel, WithJsonSchema, create_model

from engine.inference import EVIDENCE
from engine.model import TrainingOptions
from engine.model.outcome import Candidate, ColumnComparison, DataSummary, Leak
from engine.notices import Remedy
from engine.options import Options
from engine.reports.margins import MarginReport
from engine.tables import Label, Notice, RowError
from engine.task import all_tasks
from engine.text.text_model import TextModel
from engine.training.comparison import ComparisonOptions, Pair, Result
from service.api.openapi.operations import inlined_schema
from service.api.responses.problems import STATUSES
from service.registry import Status

if TYPE_CHECKING:
    AnyEvaluation = Any
    AnyTaskScores = Any
else:
    _TASKS = all_tasks()[::-1]  # the commonest first
    AnyEvaluation = reduce(or_, (task.evaluation for task in _TASKS))
    AnyTaskScores = reduce(or_, (task.scores for task in _TASKS if "predictions" in task.offers))
# These grow with the classes or the features, so a summary's `data` and `evaluation` lack them.
LONG_FIELDS = {"features", "classes", "ignored", "confusion_cells", "per_class"}


def _as_asked(options: type[Options]) -> WithJsonSchema:
    """A job's options as its record has them. Another release may have written others."""
    return WithJsonSchema(inlined_schema(options) | {"additionalProperties": True})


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
    batch_id: str | None = None


class JobProgress(BaseModel):
    fraction: float
    stage: str


class Job(BaseModel):
    """`created_by` is a project, and after a colon the fingerprint of any key."""

    id: str
    name: str | None
    status: Status
    progress: JobProgress
    options: dict[str, Any]
    error: Problem | None
    metadata: dict[str, Any]
    created_by: str
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class ModelView(Job):
    """`algorithm`, `scaling`, `trend`, `classifier` and their parameters say what was used. A
    revision has no `evaluation`, but the `original_evaluation` from before its rows changed.
    `made_by` is the alias of which it is a version."""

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
    evaluation: AnyEvaluation | None
    original_evaluation: AnyEvaluation | None = None
    leak: Leak | None = None
    entities: int | None = None
    comparisons: list[ColumnComparison] | None = None
    warnings: list[Notice]
    parent: str | None
    made_by: str | None
    train_seconds: float | None
    fit_seconds: float | None


def _summary_of(part: Any) -> Any:
    """The schema of a dataclass without the fields that a summary leaves out."""
    if not is_dataclass(part) or LONG_FIELDS.isdisjoint(each.name for each in fields(part)):
        return part
    types = get_type_hints(part)
    kept: dict[str, Any] = {
        each.name: (types[each.name], ... if each.default is MISSING else each.default)
        for each in fields(part)
        if each.name not in LONG_FIELDS
    }
    return create_model(f"Brief{cast(type, part).__name__}", **kept)


_EVALUATIONS = get_args(ModelView.model_fields["evaluation"].annotation)
_BRIEF_EVALUATION = reduce(or_, map(_summary_of, _EVALUATIONS))
ModelSummary = create_model(
    "ModelSummary",
    __doc__="A model under `view=summary`.",
    __base__=ModelView,
    data=_summary_of(DataSummary),
    evaluation=_BRIEF_EVALUATION,
    original_evaluation=(_BRIEF_EVALUATION, None),
)


class AnyModelView(RootModel[ModelView | ModelSummary]):
    """As `view` asks."""


class ModelPage(BaseModel):
    models: list[AnyModelView]
    next: str | None


class ComparisonView(Job):
    """`test` is `corrected_t` over repeated splits, and on a single one `mcnemar`, or `paired_t`
    for numbers, whose errors are RMSEs."""

    options: Annotated[dict[str, Any], _as_asked(ComparisonOptions)]
    data: DataSummary
    results: list[Result]
    pairs: list[Pair]
    test: str | None
    warnings: list[Notice]


class ComparisonPage(BaseModel):
    comparisons: list[ComparisonView]
    next: str | None


class AliasView(BaseModel):
    """`previous` is the model that it pointed at before, which may have been deleted since.
    `etag` is for `If-Match`. So is `put_etag`, which outlasts feedback: until it changes, the rows
    keep their numbers."""

    alias: str
    model_id: str
    previous: str | None
    updated_at: datetime
    keep: int
    relearn_after: float | None
    log_days: float
    created_by: str
    etag: str
    put_etag: str


class AliasList(BaseModel):
    aliases: list[AliasView]


_EVIDENCE: dict[str, Any] = {
    key: (GenericAlias(list, entry), [])
    for name, kind in EVIDENCE.items()
    for key, entry in ({name: kind.entry} | kind.companions).items()
}
Predictions = create_model(
    "Predictions",
    __doc__="One entry per row sent. The optional keys come with `include`. Under `errors=skip`, "
    "each of `row_errors` has null in every list but `ids` and `lines`. Rows from a file have "
    "their `lines` in it, from 1.",
    model_id=str,
    predictions=list[Label | None],
    ids=(list[Label | None], []),
    lines=(list[int], []),
    classes=(list[Label], []),
    **_EVIDENCE,
    guaranteed=(bool, False),
    warnings=(list[Notice], []),
    row_errors=(list[RowError], []),
)


class AnyScores(RootModel[AnyTaskScores]):
    """Of classes, or of numbers."""


class Points(BaseModel):
    Z: list[list[float]]
    ids: list[Label | None] = []
    lines: list[int] = []
    warnings: list[Notice] = []


@dataclass(frozen=True)
class Margins(MarginReport):
    """Leave-one-out margins. `baseline` is the Euclidean metric's, on the same rows."""

    values: list[float | None] = field(default_factory=list)


class Health(BaseModel):
    status: str
