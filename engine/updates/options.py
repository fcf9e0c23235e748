"""What a caller may ask to change in a model's rows."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from engine.errors import InvalidOption
from engine.options import Options
from engine.tables import ColumnName, KeptOptions, Label, MarkedPair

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
    rows_optional = True

    remove_rows: list[RowNumber] = Field(default_factory=list)
    """The numbers of rows to remove."""
    remove_ids: list[Label] = Field(default_factory=list)
    """The ids of rows to remove."""
    remove_groups: list[Label] = Field(default_factory=list)
    """The groups whose rows to remove."""
    relabel: list[Relabelling] = Field(default_factory=list)
    """New labels for some rows."""
    pairs: list[MarkedPair] = Field(default_factory=list)
    """For a matching model: records that are the same or different. Each holds from now on."""
    entity_column: ColumnName | None = None
    """For a matching model: the column with the added records' known entities. By default the one
    that training had."""
    relearn: bool = False
    """Train again, with the parent's options. With false, what was learned is kept. It is true by
    default where there are `pairs`."""

    @model_validator(mode="after")
    def _answers_relearn(self) -> Self:
        if self.pairs and "relearn" not in self.model_fields_set:
            self.relearn = True
        return self

    @property
    def skips_unknown_ids(self) -> bool:
        return False

    @property
    def removes(self) -> bool:
        return bool(self.remove_rows or self.remove_ids or self.remove_groups)

    @property
    def names_rows(self) -> bool:
        return bool(self.removes or self.relabel or self.pairs)
