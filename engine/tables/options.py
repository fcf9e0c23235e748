"""An override for each guess that reading a table makes."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, StrictInt, field_validator

from engine.options import Options

ColumnName = str | StrictInt
NO_COLUMN = "none"
_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class FileOptions(Options):
    rows_optional: ClassVar[bool] = False  # whether a request may bring none

    header: bool | None = None
    """Whether the file has a row of column names."""
    skip_rows: Annotated[int, Field(ge=0, le=10_000)] | None = None
    """How many rows that are not empty come before the table, such as a title."""
    delimiter: Annotated[str, Field(pattern=r"^[\t\x1f !#-~]$")] | None = None
    """One character, or `tab`. A space stands for any run of spaces."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. The other one separates thousands."""
    date_format: Annotated[str, Field(pattern=r"%|^(?i:d+\W?m+\W?y+|m+\W?d+\W?y+)$")] | None = None
    """`dmy`, `mdy`, or a strptime pattern such as `%d/%m/%Y`."""
    missing_values: list[str] | None = None
    """The words that mean a missing value, in place of NA, None, null, ? and the like."""
    encoding: str | None = None
    """The file's text encoding, as Python names it."""
    sheet: ColumnName | None = None
    """A workbook's sheet, by name or by position from 0."""

    @field_validator("delimiter", mode="before")
    @classmethod
    def _by_name(cls, delimiter: Any) -> Any:
        return _DELIMITERS.get(delimiter, delimiter) if isinstance(delimiter, str) else delimiter

    @field_validator("missing_values", mode="before")
    @classmethod
    def _as_text(cls, values: Any) -> Any:
        return list(map(str, values)) if isinstance(values, list) else values

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str | None) -> str | None:
        try:
            b"\xff-\xff".decode(encoding or "utf-8", "ignore")
        except (LookupError, ValueError):
            raise ValueError("There is no such text encoding") from None
        return encoding


class LabelOptions(FileOptions):
    label: ColumnName | None = None
    """The label column's name, or its position from 0. By default a column named label, class,
    target or y; else the last."""
    group_column: ColumnName | None = None
    """The column that names each row's patient, speaker or batch. No split parts a group. In
    training it is found by default, unless this is `none`."""


class KeptOptions(LabelOptions):
    """For rows that a model will hold."""

    id_column: ColumnName | None = None
    """The column whose values name the rows, in answers and in later changes."""


class MarkedPair(Options):
    """Two rows, by their ids or else by their numbers."""

    a: bool | int | float | str
    b: bool | int | float | str
    same: bool


class TableOptions(KeptOptions):
    task: Literal["auto", "classification", "regression", "matching", "pairs"] = "auto"
    """Whether the label is a class or a number. Under `auto` a quantity is a number, while a few
    levels or codes are classes. `matching` needs no label, and finds the records that are the same
    thing. `pairs` learns a metric from marked pairs."""
    entity_column: ColumnName | None = None
    """For matching: the column that names each record's entity, or is blank where it is unknown."""
    source_column: ColumnName | None = None
    """For matching: the column that names each record's source. An entity has at most one record of
    each. It is found by default, unless this is `none`."""
    time_column: ColumnName | None = None
    """The date, or the number, that says when each row happened. The model is then chosen and
    scored on later rows. It is found by default, unless this is `none`."""
    ignore: list[ColumnName] = Field(default_factory=list)
    """Columns to leave out."""
    carry: list[ColumnName] = Field(default_factory=list)
    """Columns that are stored, to filter by and to return, but are no features."""
    pairs: list[MarkedPair] | None = Field(None, exclude=True)  # they are kept with the rows
    """Pairs of rows that are the same or different, to learn from in place of a label."""
    categorical: list[ColumnName] = Field(default_factory=list)
    """Columns to read as categories, whatever they look like."""
    numeric: list[ColumnName] = Field(default_factory=list)
    """Columns to read as numbers, even if they look like ids or codes."""
    text: list[ColumnName] = Field(default_factory=list)
    """Columns to read as free text, even if they look like names or codes."""
    text_model: Annotated[str, Field(min_length=1, max_length=1000)] | None = None
    """The sentence encoder: one that the operator allows, or `none` for words and characters alone.
    By default the operator's first."""
