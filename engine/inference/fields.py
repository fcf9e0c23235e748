"""The stored columns of a model's own rows, to return and to filter by."""

import difflib
from collections.abc import Callable
from typing import Any

from pydantic import Field

from engine.errors import InvalidOption
from engine.options import Options
from engine.tables import Dataset, Label, Schema, cell_of

Fields = dict[str, Label | None]


class FieldOptions(Options):
    fields: list[str] = Field(default_factory=list)
    """Columns whose values come back with each training row: features, the label or `carry`. By
    default the columns of text."""

    def fields_of(self, schema: Schema) -> list[str]:
        named = "fields" in self.model_fields_set
        return self.fields if named else [schema.names[at] for at in schema.texts]


def field_reader(data: Dataset, names: list[str]) -> Callable[[int], Fields | None]:
    """From a row's place in `data` to its cells, or to None if no column is named."""
    schema = data.schema
    for name in names:
        check_stored(data, name, "fields")
    places = {name: at for at, name in enumerate(schema.names)}

    def cell(name: str, row: int) -> Any:
        if name in data.cells and (sent := data.cells[name][data.numbers[row]]) is not None:
            return sent
        if name in places:
            return cell_of(schema.features[places[name]], data.values.cell(row, places[name]))
        if name in (schema.id_column, schema.group_column):
            names = data.ids if name == schema.id_column else data.group_names
            return names and names[data.numbers[row]]
        return data.label_of(row) if name == schema.label and name not in schema.carried else None

    return lambda row: {name: cell(name, row) for name in names} or None


def check_stored(data: Dataset, name: str, option: str) -> None:
    schema = data.schema
    own = filter(None, [schema.label, schema.id_column, schema.group_column])
    if name not in (known := [*schema.names, *schema.carried, *own]):
        close = difflib.get_close_matches(name[:100], known, n=1)
        hint = (
            f"Did you mean {close[0]!r}?"
            if close
            else "If the table has that column, train again with it in `carry`."
        )
        raise InvalidOption(
            f"`{option}` names {name[:100]!r}, which the model does not store. {hint}",
            option=option,
        )


def entry_size(schema: Schema, fields: list[str]) -> int:
    """How many numbers take as much memory as one row does in an answer."""
    texts = {schema.names[at] for at in schema.texts}
    return 25 + sum(50 if name in texts else 5 for name in fields)
