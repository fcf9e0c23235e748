"""What a model would learn most from being told."""

from typing import NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from engine.inference.fields import Fields
from engine.tables import FileOptions, Label


class QuestionOptions(FileOptions):
    rows_optional = True

    limit: int = Field(10, ge=1, le=10_000)
    """The most questions to ask."""
    fields: list[str] | None = None
    """Columns whose values come back with each record. By default all that were read."""


class PairFields(TypedDict):
    a: Fields
    b: Fields


class PairQuestion(TypedDict):
    """Whether two records are the same. `a` and `b` name them as `pairs` does."""

    a: Label
    b: Label
    probability: float
    fields: NotRequired[PairFields]


class RowQuestion(TypedDict):
    """What a row's label is. `row` is its place among those that were sent, or null for one from
    the log. A number has no `probability`."""

    row: int | None
    line: NotRequired[int]
    id: Label | None
    prediction: Label
    probability: float | None
    fields: NotRequired[Fields]


Question = PairQuestion | RowQuestion
