"""From bytes or records, through a table of cells, to typed rows and a matrix of numbers."""

from engine.tables.dataset import Dataset, Notice, TableOptions, interpret, interpret_as
from engine.tables.encoder import Encoder
from engine.tables.labels import Label
from engine.tables.reading import Upload, read
from engine.tables.schema import Schema
from engine.tables.table import Table

__all__ = [
    "Dataset",
    "Encoder",
    "Label",
    "Notice",
    "Schema",
    "Table",
    "TableOptions",
    "Upload",
    "interpret",
    "interpret_as",
    "read",
]
