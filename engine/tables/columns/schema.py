"""The columns that a model was trained on, and how to find and read them in new rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from engine._compute.arrays import LARGEST_VALUE, Floats, Ints
from engine._compute.threads import in_parallel
from engine.errors import InvalidData
from engine.notices import Notice, Remedy, on_lines
from engine.tables.cells.conventions import Conventions
from engine.tables.cells.forms import holds_strings
from engine.tables.cells.ids import Ids
from engine.tables.cells.scalars import Label
from engine.tables.cells.table import Column, Format, Refusals, RowError, Table, fold, listed
from engine.tables.columns.feature import UNSEEN, Feature
from engine.tables.columns.gaps import filled_missing, unseen_categories
from engine.tables.columns.roles import LABEL_NAMES, default_label
from engine.tables.columns.types import COLUMN_TYPES, OPTIONAL_TYPES
from engine.tables.columns.vectors import lengths_of, with_lengths
from engine.tables.options import FileOptions
from engine.tables.values import BLOCKS, Block, Values
from engine.text import Texts
from engine.text.text_model import TextModel

_FEW_ROWS = 200


@dataclass(frozen=True)
class Ignored:
    """A column that is no feature. `reason` words any `finding` and its `remedies` for the API."""

    name: str
    reason: str
    finding: str | None = None
    remedies: list[Remedy] = field(default_factory=list)


class Rows(NamedTuple):
    values: Values
    ids: Ids | None
    warnings: list[Notice]
    errors: Sequence[RowError] = ()  # the rows that were skipped, whose values are all NaN
    lines: Ints | None = None  # where each starts in its file
    sent: Mapping[str, Column] = {}  # the columns that `values` do not keep, as they came
    readings: Mapping[tuple[str, str], str] = {}  # see `Conventions`

    def part(self, at: slice) -> "Rows":
        """Some consecutive rows, without the warnings."""
        if at.stop - at.start == len(self.values):
            return self._replace(warnings=[])
        errors = (each for each in self.errors if at.start <= each.row < at.stop)
        return Rows(
            values=self.values[at],
            ids=self.ids and self.ids.part(at),
            warnings=[],
            errors=[replace(each, row=each.row - at.start) for each in errors],
            lines=None if self.lines is None else self.lines[at],
            sent={name: column[at] for name, column in self.sent.items()},
        )

    @property
    def listed_ids(self) -> list[Label | None] | None:
        return None if self.ids is None else [self.ids[row] for row in range(len(self.values))]

    @property
    def listed_lines(self) -> list[int] | None:
        return None if self.lines is None else self.lines.tolist()


@dataclass(frozen=True)
class Schema:
    features: list[Feature]
    ignored: list[Ignored]
    named: bool
    width: int  # of the training table
    label: str
    label_position: int | None  # None where the labels came beside the rows
    id_column: str | None
    group_column: str | None
    format: Format
    task: str  # one of `engine.task.TASKS`
    quantity: Feature | None = None  # how the label is read, where it is a number
    carried: list[str] = field(default_factory=list)
    time_column: str | None = None  # a feature
    found: list[str] = field(default_factory=list)  # which of its `…_column`s nobody named
    text_model: TextModel | None = None  # once its texts have been embedded
    source_column: str | None = None  # a feature, which is a category
    entity_column: str | None = None  # one of the `carried`
    ids_by_source: bool = False  # whether each id is put after its source, as in left:17

    def read(
        self, table: Table, options: FileOptions | None = None, *, skip_errors: bool = False
    ) -> Rows:
        """New rows, read as the training rows were. With `skip_errors`, a row that cannot be read
        is listed in `errors` rather than refused."""
        if not table.rows:
            return Rows(self._blank(0), None, [])
        refusals = Refusals(skip=skip_errors)
        for error in table.errors:
            refusals.add([error.row], None, error.detail)
        with table.naming_lines():
            table = with_lengths(table, self._vector_lengths, refusals)
            conventions = Conventions(table, options or FileOptions(), self.format, refusals)
            positions = self._locate(table)
            values = self.convert(conventions, positions)
            ids = self._ids(table)
        if errors := refusals.by_row():
            sources = np.arange(table.rows)
            sources[[error.row for error in errors]] = table.rows
            values = Values.concatenate([values, self._blank(1)])[sources]
        unseen = () if self.all_numbers else unseen_categories(self.features, values.dense)
        warnings = [*table.warnings, *conventions.warnings, *unseen]
        warnings = on_lines(warnings + self._filled(table, values.dense, errors), table.line_of)
        sent = self._not_kept(table, positions, values)
        return Rows(values, ids, warnings, errors, table.lines, sent, conventions.readings)

    def readable(self, table: Table) -> list[int]:
        """The rows that `read` would not refuse."""
        unread = {error.row for error in self.read(table, skip_errors=True).errors}
        return [row for row in range(table.rows) if row not in unread]

    def read_plain(self, rows: list[Any], ids: list[Any] | None = None) -> Rows | None:
        """What `read` would give for some lists, records or texts, of just the features and an id,
        in a tenth of its time. None unless every cell has a `plain_value`."""
        if self.format.missing_values or len({*map(type, rows)}) != 1:
            return None
        width = len(self.features)
        if ids is None and self.named and isinstance(rows[0], dict) and len(rows[0]) == width + 1:
            ids, width = [row.get(self._id_name) for row in rows], width + 1
        names = None if ids is None or len(ids) != len(rows) else Ids.of_plain(ids)
        if ids is not None and names is None:
            return None
        if isinstance(rows[0], str):
            rows = [[text] for text in rows]
        sent, values = [], []
        for row in rows:
            if not isinstance(row, list | dict) or len(row) != width:
                return None
            cells = row if isinstance(row, list) else [row.get(name, ...) for name in self.names]
            sent.append(cells)
            floats = self._unitless_numbers and {*map(type, cells)} == {float}
            if not (floats and sum(map(abs, cells)) <= LARGEST_VALUE):
                cells = list(map(Feature.plain_value, self.features, cells))
                if None in cells:
                    return None
            values.append(cells)
        dense, blocks = np.array(values, float), dict[int, Block]()
        for at in self.texts:
            texts = Texts.of([cells[at] for cells in sent], verbatim=self.features[at].verbatim)
            dense[:, at], blocks[at] = texts.quantity(), texts
        return Rows(Values(dense, blocks), names, [])

    def having_seen(self, values: Values, *, before: bool = False) -> Self:
        """With `complete` set on features that are never blank here, nor in rows seen `before`."""
        blanks = np.isnan(values.dense.min(axis=0)).tolist()
        features = [
            replace(feature, complete=not blank and (feature.complete or not before))
            for feature, blank in zip(self.features, blanks, strict=True)
        ]
        return replace(self, features=features)

    def with_new_categories(self, table: Table, options: FileOptions) -> Self:
        """With the categories of new rows too. The old ones keep their codes."""
        conventions, features = Conventions(table, options, self.format), []
        for feature, position in zip(self.features, self._locate(table), strict=True):
            if feature.type == "category" and position is not None:
                met = sorted(conventions.categories(position).dictionary.to_pylist())
                new = [each for each in met if feature.codes([each]) == [UNSEEN]]
                feature = replace(feature, categories=[*feature.categories, *new])
            features.append(feature)
        return replace(self, features=features)

    def convert(self, conventions: Conventions, positions: Sequence[int | None]) -> Values:
        """A feature with no position is blank."""
        table, plain = conventions.table, self._unitless_numbers and not conventions.codes
        blocks = self._blank_blocks(table.rows)
        if isinstance(table.columns, np.ndarray) and plain and None not in positions:
            dense = table.columns.T.take(np.array(positions), axis=1)
        else:
            dense = np.empty((table.rows, len(positions)), order="F")
            rest = self._fill_together(dense, conventions, positions)

            def fill(columns: slice) -> None:
                for at in rest[columns]:
                    feature, position = self.features[at], positions[at]
                    if position is None:
                        dense[:, at] = np.nan
                        continue
                    cells = COLUMN_TYPES[feature.type].read(conventions, position, feature)
                    if isinstance(cells, np.ndarray):
                        dense[:, at] = cells
                    else:
                        dense[:, at], blocks[at] = cells.quantity(), cells

            in_parallel(fill, len(rest), 100_000 // table.rows + 1)
        if max(np.fmax.reduce(dense, None), -np.fmin.reduce(dense, None)) > LARGEST_VALUE:
            for row, at in np.argwhere(np.abs(dense) > LARGEST_VALUE):
                complaint = (
                    f"{dense[row, at]} is too large for a distance. Values must be finite, and "
                    f"within ±{LARGEST_VALUE}."
                )
                conventions.refusals.add([row], self.features[at].name, complaint)
        return Values(dense, blocks)

    def _fill_together(
        self, dense: Floats, conventions: Conventions, positions: Sequence[int | None]
    ) -> Sequence[int]:
        """A wide table's plain numbers, since each column alone would cost more than its few cells.
        Gives the features that are left."""
        table = conventions.table
        plain = {
            at: position
            for at, position in enumerate(positions if table.rows <= _FEW_ROWS else ())
            if position is not None
            and self.features[at].type == "number"
            and not self.features[at].unit
            and holds_strings(table.columns[position])
        }
        if (
            len(plain) <= table.rows
            or (cells := conventions.cast_together([*plain.values()])) is None
        ):
            return range(len(positions))
        dense[:, [*plain]] = cells.T
        return [at for at in range(len(positions)) if at not in plain]

    def _blank(self, rows: int) -> Values:
        return Values(np.full((rows, len(self.features)), np.nan), self._blank_blocks(rows))

    def _blank_blocks(self, rows: int) -> dict[int, Block]:
        types = enumerate(feature.type for feature in self.features)
        return {at: BLOCKS[kind].blank(rows) for at, kind in types if kind in BLOCKS}

    def find_label(self, table: Table, wanted: str | int | None) -> int:
        """Where the label is, in rows that are laid out as the training rows were."""
        if wanted is not None:
            return table.position(wanted, "label")
        if table.names is not None and (at := table.find([self.label])[0]) is not None:
            return at
        if table.names is not None and self.label_position is None and self.label == "y":
            usual = [at for at in table.find(LABEL_NAMES) if at is not None]
            if usual and table.name(usual[0]) not in self.names:  # training gave it no name
                return usual[0]
        if (
            self.label_position is not None
            and table.width == self.width
            and not (self.named and table.names)
        ):
            return self.label_position
        if not (self.named or table.features_only) and table.width - 1 == len(self.features):
            return default_label(table, list(range(table.width)))
        raise InvalidData(
            f"The rows lack the label {self.label!r}. Send `y`, or name it in `label`."
        )

    def position_in(self, table: Table, name: str) -> int:
        """Of a feature, in rows whose columns have no names."""
        return self._locate(table)[self.names.index(name)] or 0

    def unknown_columns(self, table: Table) -> list[str]:
        """The names of its columns that the training table did not have."""
        own = [*self.names, *self._vector_lengths, self.label, *(e.name for e in self.ignored)]
        known = {*map(fold, own)}
        return [name for name in table.names or () if name and fold(name) not in known]

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def categories_by_code(self) -> dict[str, dict[float, str]]:
        features = (each for each in self.features if each.type == "category")
        return {each.name: dict(enumerate(each.categories)) for each in features}

    @property
    def has_found_groups(self) -> bool:
        """Nobody promised a value in such a column, so a row may have none."""
        return "group_column" in self.found

    @cached_property
    def time_place(self) -> int | None:
        """Of the time column, among the features."""
        return None if self.time_column is None else self.names.index(self.time_column)

    @cached_property
    def texts(self) -> list[int]:
        """The places of the features that are text."""
        return [at for at, feature in enumerate(self.features) if feature.type == "text"]

    @cached_property
    def all_numbers(self) -> bool:
        return all(feature.type in ("number", "boolean") for feature in self.features)

    @cached_property
    def _id_name(self) -> str | None:
        """A model that was trained with no ids takes them from a spare column named `id`."""
        own = map(fold, [*self.names, self.label, *(each.name for each in self.ignored)])
        return self.id_column or ("id" if self.named and "id" not in own else None)

    @cached_property
    def _required(self) -> set[str]:
        """The features that a file must have."""
        names = {each.name for each in self.features if each.type not in OPTIONAL_TYPES}
        return names - {self.source_column}

    @cached_property
    def _unitless_numbers(self) -> bool:
        return self.all_numbers and not any(feature.unit for feature in self.features)

    @cached_property
    def _vector_lengths(self) -> dict[str, int]:
        used = lengths_of(self.names)
        lengths = lengths_of([*self.names, *(each.name for each in self.ignored)])
        return {name: lengths[name] for name in used if name not in self.names}

    def _locate(self, table: Table) -> Sequence[int | None]:
        """Each feature's position in the table, by its name or else by the table's width."""
        if table.names is not None:
            places = table.find(self.names)
            absent = [name for name, at in zip(self.names, places, strict=True) if at is None]
            if table.omitted.keys() >= set(absent):
                return places
            if self.named:
                # A record may leave a column out whether or not the others in its batch have it.
                may_lack = table.of_records or self._required.isdisjoint(absent)
                has_enough = len(absent) < len(places) or not (table.width or self._required)
                if (may_lack and has_enough) or len(table.errors) == table.rows:
                    return places
                raise InvalidData(
                    f"The rows lack a column that the model needs: {listed([*map(repr, absent)])}.",
                    column=absent[0],
                )
        if table.width == len(self.features):
            return list(range(table.width))
        if table.width == self.width:
            return [feature.position for feature in self.features]
        if self.label_position is not None and table.width == self.width - 1:
            return [f.position - (f.position > self.label_position) for f in self.features]
        raise InvalidData(
            f"The rows have {table.width} columns, but the model has {len(self.features)} features."
        )

    def _ids(self, table: Table) -> Ids | None:
        cells = table.beside.get("ids")
        if cells is None and self._id_name and table.names:
            (at,) = table.find([self._id_name])
            cells = None if at is None else table.columns[at]
        return None if cells is None else Ids.of(cells, "id", table.format)

    def _not_kept(
        self, table: Table, positions: Sequence[int | None], values: Values
    ) -> dict[str, Column]:
        """The columns that are no features, and those with a category that has no code."""
        kept: dict[str, Column] = {}
        if table.names is not None and table.width > len(self.features) - positions.count(None):
            own = [self.label, self._id_name or "", *self._vector_lengths]
            spare = sorted({*range(table.width)} - {*positions, *table.find(own)})
            kept = {table.name(at): table.columns[at] for at in spare}
            kept = {name: column for name, column in kept.items() if name not in self.names}
        if self.group_column and "groups" in table.beside:
            kept[self.group_column] = table.beside["groups"]
        for at, feature in enumerate(() if self.all_numbers else self.features):
            if feature.type == "category" and UNSEEN in values.dense[:, at]:
                kept[feature.name] = table.columns[positions[at] or 0]
        return kept

    def _filled(self, table: Table, values: Floats, errors: Sequence[RowError]) -> list[Notice]:
        if not np.isnan(values).any():
            return []
        blank = np.isnan(values)
        blank[[error.row for error in errors]] = False
        # Beside a key that the model does not know, any blank may be a misspelling.
        may_lack = table.of_records or not self._required
        if not (may_lack and self.unknown_columns(table)):
            blank &= [feature.complete for feature in self.features]
        return [*filled_missing(self.features, blank)]
