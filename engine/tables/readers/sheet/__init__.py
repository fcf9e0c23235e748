"""Where the table is among the rows of a CSV or a worksheet.

A rule for what may come above the data belongs in `heading`, one for what may come among it in
`body`, and one for what may come below it in `footer`. Each judges a row by the table's `shape`.
"""

from engine.tables.readers.sheet.body import Body, ragged_error, to_table
from engine.tables.readers.sheet.footer import FOOT_ROWS, count_notes
from engine.tables.readers.sheet.heading import Heading, find_heading, known_header
from engine.tables.readers.sheet.rows import HEAD_ROWS, is_rule
from engine.tables.readers.sheet.shape import Shape, table_places

__all__ = [
    "FOOT_ROWS",
    "HEAD_ROWS",
    "Body",
    "Heading",
    "Shape",
    "count_notes",
    "find_heading",
    "is_rule",
    "known_header",
    "ragged_error",
    "table_places",
    "to_table",
]
