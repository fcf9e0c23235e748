"""What a model would learn most from being told."""

from typing import NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from engine.inference.fields import Fields
from engine.options import Options
from engine.tables import Label


class QuestionOptions(Options):
    limit: int = Field(10, ge=1, le=10_000)
    """The most questions to ask."""
    fields: list[str] | None = None
    """Columns whose values come back with each record. By default all that were read."""


class PairFields(TypedDict):
    a: Fields
    b: Fields


class Question(TypedDict):
    """Whether two records are the same. `a` and `b` name them as `pairs` does."""

    a: Label
    b: Label
    probability: float
    fields: NotRequired[PairFields]
