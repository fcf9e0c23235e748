"""From bytes or records to typed rows and a target. Other packages import from here alone.

readers/           bytes or Python objects → a `Table` of cells
cells/             that table, and what one cell says: a number, a date, a quantity or an id
columns/           each column's role and type, kept as the `Schema` that reads later rows
values.py          the typed rows that a schema gives, with times in their own zones (zoned.py)
labels/            the label's column → a target
structure/         which columns are the time and the subject
interpretation.py  takes a table through those three, to a `Dataset` (dataset.py)
options.py         the caller's override for each guess on the way
"""

from engine.notices import Notice
from engine.tables.cells.conventions import Conventions
from engine.tables.cells.dates import ORDERS as DATE_ORDERS
from engine.tables.cells.dates import parse as parse_date
from engine.tables.cells.forms import as_strings, as_text, spell
from engine.tables.cells.ids import Ids, spelling
from engine.tables.cells.lines import Lines
from engine.tables.cells.scalars import Label
from engine.tables.cells.table import Format, Refusals, RowError, Table, as_list, fold, listed
from engine.tables.columns.feature import (
    MAX_CATEGORIES,
    TEXT_WIDTH,
    UNSEEN,
    Feature,
    encoded_width,
)
from engine.tables.columns.fields import cell_of
from engine.tables.columns.gaps import filled_missing
from engine.tables.columns.records import Record, plain_cells, records_of
from engine.tables.columns.roles import (
    LABEL_NAMES,
    REASONS,
    feature_of,
    has_id_name,
    kind_of,
    numbers_rows,
)
from engine.tables.columns.schema import Ignored, Rows, Schema
from engine.tables.columns.types import COLUMN_TYPES
from engine.tables.columns.types.date import period_end
from engine.tables.dataset import Dataset
from engine.tables.interpretation import (
    dataset_of,
    group_position,
    interpret,
    interpret_as,
    labelled,
    later_groups,
    later_target,
    named_by_caller,
    position_of,
    read_features,
)
from engine.tables.labels.classes import (
    find_labels,
    loose_spelling,
    merge_labels,
    recoding,
    respelled,
    sort_order,
    to_labels,
)
from engine.tables.labels.column import LabelColumn
from engine.tables.labels.target import Labels, Target
from engine.tables.options import (
    NO_COLUMN,
    ColumnName,
    FileOptions,
    KeptOptions,
    LabelOptions,
    MarkedPair,
    TableOptions,
)
from engine.tables.readers.arrow import runs_of
from engine.tables.readers.json_rows import is_one_document, parse_json
from engine.tables.readers.pieces import read_in_pieces, renumbered, typed_pieces
from engine.tables.readers.python import from_python, from_records, from_rows
from engine.tables.readers.request import Request
from engine.tables.readers.whole import may_expand, read
from engine.tables.values import Values
from engine.tables.zoned import ZonedTimes

__all__ = [
    "COLUMN_TYPES",
    "DATE_ORDERS",
    "LABEL_NAMES",
    "MAX_CATEGORIES",
    "NO_COLUMN",
    "REASONS",
    "TEXT_WIDTH",
    "UNSEEN",
    "ColumnName",
    "Conventions",
    "Dataset",
    "Feature",
    "FileOptions",
    "Format",
    "Ids",
    "Ignored",
    "KeptOptions",
    "Label",
    "LabelColumn",
    "LabelOptions",
    "Labels",
    "Lines",
    "MarkedPair",
    "Notice",
    "Record",
    "Refusals",
    "Request",
    "RowError",
    "Rows",
    "Schema",
    "Table",
    "TableOptions",
    "Target",
    "Values",
    "ZonedTimes",
    "as_list",
    "as_strings",
    "as_text",
    "cell_of",
    "dataset_of",
    "encoded_width",
    "feature_of",
    "filled_missing",
    "find_labels",
    "fold",
    "from_python",
    "from_records",
    "from_rows",
    "group_position",
    "has_id_name",
    "interpret",
    "interpret_as",
    "is_one_document",
    "kind_of",
    "labelled",
    "later_groups",
    "later_target",
    "listed",
    "loose_spelling",
    "may_expand",
    "merge_labels",
    "named_by_caller",
    "numbers_rows",
    "parse_date",
    "parse_json",
    "period_end",
    "plain_cells",
    "position_of",
    "read",
    "read_features",
    "read_in_pieces",
    "recoding",
    "records_of",
    "renumbered",
    "respelled",
    "runs_of",
    "sort_order",
    "spell",
    "spelling",
    "to_labels",
    "typed_pieces",
]
