"""What a caller may ask of an alias."""

from typing import Self

from pydantic import model_validator

from engine.updates import RevisionOptions


class FeedbackOptions(RevisionOptions):
    erase: bool = False
    """Learn again without the removed rows, and delete the alias's versions that hold them."""

    @model_validator(mode="after")
    def _erasing_relearns(self) -> Self:
        self.relearn |= self.erase
        return self
