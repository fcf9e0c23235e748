"""Short ways to write a table and read it back."""

import csv
import io
import json

import openpyxl

from engine import tables
from engine.options import Limits


def read(content, limits=None, **options):
    options, limits = tables.TableOptions(**options), limits or Limits()
    content = content.encode() if isinstance(content, str) else content
    return tables.interpret(tables.read(content, options, limits)[0], options, limits)


def reread(data, content, skip_errors=False):
    """`content` is a file's text, or a document to send as JSON."""
    body = (content if isinstance(content, str) else json.dumps(content)).encode()
    table, _ = tables.read(
        body, tables.FileOptions(), Limits(), data.schema, skip_errors=skip_errors
    )
    return data.schema.read(table, skip_errors=skip_errors)


def warned(rows):
    return [(warning.code, warning.columns) for warning in rows.warnings]


def labels(data):
    return [data.target.labels[code] for code in data.target.codes]


def column(cells, delimiter=",", **options):
    text = io.StringIO()
    rows = [["c", "y"], *([cell, "ab"[row % 2]] for row, cell in enumerate(cells))]
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return read(text.getvalue(), **options)


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return written(book.save)
