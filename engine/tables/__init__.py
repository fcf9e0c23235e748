"""From bytes or records, through a table of cells, to typed rows."""

from engine.tables.dataset import Dataset
from engine.tables.interpretation import interpret, interpret_as
from engine.tables.labels import Label
from engine.tables.options import FileOptions, LabelOptions, TableOptions
from engine.tables.readers import read
from engine.tables.schema import Rows, Schema
from engine.tables.table import Notice, RowError, Table
from engine.tables.targets import Classes, Numbers, Pairs, Target

__all__ = [
    "Classes",
    "Dataset",
    "FileOptions",
    "Label",
    "LabelOptions",
    "Notice",
    "Numbers",
    "Pairs",
    "RowError",
    "Rows",
    "Schema",
    "Table",
    "TableOptions",
    "Target",
    "interpret",
    "interpret_as",
    "read",
]
