"""What a caller may ask of predicting."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from engine.inference.evidence import EVIDENCE
from engine.model.options import RuleOptions
from engine.tables import FileOptions

if TYPE_CHECKING:
    EvidenceName = str
else:
    EvidenceName = Literal[*EVIDENCE]


class PredictOptions(RuleOptions, FileOptions):
    include: list[EvidenceName] = Field(default_factory=list)
    """Evidence to return beside the predictions."""
    alpha: float = Field(0.1, gt=0, lt=1)
    """The chance that one of `sets` misses the true label."""
    min_probability: Annotated[float, Field(ge=0, le=1)] | None = None
    """Predict null for a row whose predicted class is less probable than this."""
    max_novelty: Annotated[float, Field(ge=0, le=1)] | None = None
    """Predict null for a row more novel than this."""
