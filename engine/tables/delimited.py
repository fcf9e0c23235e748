"""CSV with a header row."""

import csv
import io

import pyarrow as pa
import pyarrow.csv

from engine.errors import InvalidData, Unreadable
from engine.tables.table import Table


def read_delimited(text: str) -> Table:
    try:
        names = [name.strip() for name in next(csv.reader(io.StringIO(text[: 2**22].lstrip())))]
    except (csv.Error, StopIteration):
        raise Unreadable("The body is neither JSON nor a CSV file with a header row.") from None
    ragged: list[pyarrow.csv.InvalidRow] = []

    def refuse(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row)
        return "error"

    keys = [str(position) for position in range(len(names))]
    try:
        cells = pyarrow.csv.read_csv(
            pa.py_buffer(f"{text}\n".encode()),
            pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=2**22),
            pyarrow.csv.ParseOptions(newlines_in_values=True, invalid_row_handler=refuse),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        ).slice(1)
    except pa.ArrowInvalid as error:
        if not ragged:
            raise Unreadable(f"The CSV file cannot be read: {error}") from None
        raise InvalidData(
            f"The rows are ragged: row {ragged[0].number - 2} has {ragged[0].actual_columns} "
            f"values, but the header has {len(names)}."
        ) from None
    return Table(cells.columns, cells.num_rows, names)
