"""Where the table is among the rows of a CSV or a worksheet.

A rule for what may come above the data belongs in `heading`, and one for what may come among or
below it in `body`.
"""

from engine.tables.readers.sheet.body import Body, is_note, ragged_error, to_table
from engine.tables.readers.sheet.heading import Heading, find_heading
from engine.tables.readers.sheet.rows import HEAD_ROWS

__all__ = ["HEAD_ROWS", "Body", "Heading", "find_heading", "is_note", "ragged_error", "to_table"]
