"""The options that the service adds to the engine's."""

from typing import Annotated, Any, Literal

import orjson
from pydantic import Field, field_validator

from engine.inference import PredictOptions
from engine.inference.fields import FieldOptions
from engine.model import TrainingOptions
from engine.options import Options
from engine.training.comparison import ComparisonOptions
from engine.updates import RevisionOptions
from service.live.options import FeedbackOptions
from service.registry import Status
from service.registry.records import ID

Name = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]
_METADATA_BYTES = 16 * 1024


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

    def record_columns(self) -> dict[str, Any]:
        """The name and the metadata, where they were given, as a record names them."""
        columns = {"name": "name", "metadata": "caller_metadata"}
        given = self.model_fields_set & columns.keys()
        return {columns[option]: getattr(self, option) for option in given}


class NewModel(TrainingOptions, NewJob):
    pass


class NewComparison(ComparisonOptions, NewJob):
    pass


class NewBatch(PredictOptions, NewJob):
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
    log_days: float = Field(0, ge=0, le=3660)
    """For how long each row that is predicted with an id is kept, with its answer, so that its
    outcome can follow. 0 keeps nothing. Left out, it stays as it is."""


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


class EntityQuery(Options):
    min_size: int = Field(1, ge=1, le=2**31)
    """Only the rows of entities that have at least this many. 2 lists the duplicates."""
    distinct: bool = False
    """Only one row of each entity: the one with the fewest blanks."""
    fields: list[str] = Field(default_factory=list)
    """Columns whose values come back with each row."""
    limit: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """The most rows to give. By default 1,000 in a page of JSON, and all of them in a file."""
    cursor: Annotated[str, Field(pattern=r"^[0-9]{1,18}$")] = "0"
    """The `next` of the page before."""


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
