"""From bytes or records, through a table of cells, to typed rows and a matrix of numbers."""

from engine.tables.dataset import Dataset
from engine.tables.encoder import Encoder
from engine.tables.interpretation import interpret, interpret_as
from engine.tables.labels import Label
from engine.tables.options import FileOptions, LabelOptions, TableOptions
from engine.tables.readers import read
from engine.tables.schema import Rows, Schema
from engine.tables.table import Notice, Table

__all__ = [
    "Dataset",
    "Encoder",
    "FileOptions",
    "Label",
    "LabelOptions",
    "Notice",
    "Rows",
    "Schema",
    "Table",
    "TableOptions",
    "interpret",
    "interpret_as",
    "read",
]
