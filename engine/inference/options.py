"""What a caller may ask of predicting."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from engine.inference.evidence import EVIDENCE
from engine.inference.fields import FieldOptions
from engine.inference.overrides import Overrides
from engine.tables import FileOptions

if TYPE_CHECKING:
    EvidenceName = str
else:
    EvidenceName = Literal[*EVIDENCE]


class PredictOptions(FieldOptions, Overrides, FileOptions):
    include: list[EvidenceName] = Field(default_factory=list)
    """Evidence to return beside the predictions."""
    alpha: float = Field(0.1, gt=0, lt=1)
    """The chance that one of `sets` or `intervals` misses the true label."""
    per_class: bool = False
    """Whether `sets` keep that promise within each class, and not only over all rows."""
    max_neighbors: Annotated[int, Field(ge=1)] | None = None
    """List only this many `neighbors`, those of the largest weights, and sum the others."""
    max_reasons: Annotated[int, Field(ge=1)] | None = None
    """List only this many effects in `reasons`, the largest, and sum the others in one more."""
    max_novelty: Annotated[float, Field(ge=0, le=1)] | None = None
    """Predict null for a row more novel than this."""
    errors: Literal["refuse", "skip"] = "refuse"
    """With `skip`, a row that cannot be read gets null, and an entry in `row_errors`."""
