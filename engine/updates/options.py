"""What a caller may ask to change in a model's rows."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from engine.errors import InvalidOption
from engine.options import Options
from engine.tables import KeptOptions, Label

RowNumber = Annotated[int, Field(ge=0, lt=2**62)]


class Relabelling(Options):
    """A new label for the row with this number, or for each row with this id."""

    row: RowNumber | None = None
    id: Label | None = None
    label: Label

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if (self.row is None) == (self.id is None) or self.label == "":
            raise InvalidOption(
                "Each of `relabel` needs a `label`, and either `row` or `id`.", option="relabel"
            )
        return self


class RevisionOptions(KeptOptions):
    remove_rows: list[RowNumber] = Field(default_factory=list)
    """The numbers of rows to remove."""
    remove_ids: list[Label] = Field(default_factory=list)
    """The ids of rows to remove."""
    remove_groups: list[Label] = Field(default_factory=list)
    """The groups whose rows to remove."""
    relabel: list[Relabelling] = Field(default_factory=list)
    """New labels for some rows."""
    relearn: bool = False
    """Train again, with the parent's options. With false, the metric and the rule are kept."""

    @property
    def removes(self) -> bool:
        return bool(self.remove_rows or self.remove_ids or self.remove_groups)
