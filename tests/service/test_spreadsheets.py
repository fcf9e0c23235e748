"""A CSV answer runs no formula, whichever separator a spreadsheet assumes."""

import csv
import io
import json

import pytest

from engine.inference import Answer
from engine.tables import Notice
from service.api.responses.predictions import CsvWriter


def csv_answer(answer):
    writer = CsvWriter(scratch=None)  # a short answer stays in memory
    writer.take(answer)
    return writer.respond(answer)


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_starts_a_formula(separator):
    labels = ["a;=1+1", "b\t=2"]
    evidence = {"probabilities": [[1, 0], [0, 1]]}
    answer = Answer(labels, evidence, classes=labels, ids=[1, 2])
    rows = list(csv.reader(io.StringIO(csv_answer(answer).body.decode()), delimiter=separator))
    assert len(rows) == 3
    assert not [cell for row in rows for cell in row if cell.startswith("=")]


def test_an_interval_is_two_columns_of_numbers():
    answer = Answer([2.5, None], {"intervals": [[-1.0, 4.0], None]})
    assert csv_answer(answer).body.decode().split() == ["prediction,low,high", "2.5,-1.0,4.0", ",,"]


def test_warnings_travel_in_headers_that_no_name_can_break_or_swell():
    details = ["Column 'größe\r\nSet-Cookie: a' is blank.", "x" * 3000]
    headers = csv_answer(Answer([1], warnings=[Notice("odd", each) for each in details])).headers
    sent = headers["nearmargin-warning-details"]
    assert sent.isascii() and sent.isprintable()
    assert (headers["nearmargin-warnings"], json.loads(sent)) == ("odd", details[:1])
    assert json.loads(headers["nearmargin-warning-data"]) == [{"code": "odd", "detail": details[0]}]
