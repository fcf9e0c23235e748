"""What a caller may ask of an alias."""

from typing import Literal, Self

from pydantic import model_validator

from engine.updates import RevisionOptions


class FeedbackOptions(RevisionOptions):
    erase: bool = False
    """Learn again without the removed rows, and delete the alias's versions that hold them."""
    errors: Literal["refuse", "skip"] = "refuse"
    """With `skip`, ids that neither the model nor the log holds are listed in `unknown_ids`."""

    @property
    def skips_unknown_ids(self) -> bool:
        return self.errors == "skip"

    @model_validator(mode="after")
    def _erasing_relearns(self) -> Self:
        self.relearn |= self.erase
        return self
