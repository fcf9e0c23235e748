"""A CSV answer runs no formula, whichever separator a spreadsheet assumes."""

import csv
import io

import pytest

from engine.inference import Answer
from service.api.spreadsheets import csv_answer


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_starts_a_formula(separator):
    labels = ["a;=1+1", "b\t=2"]
    evidence = {"probabilities": [[1, 0], [0, 1]]}
    answer = Answer(labels, evidence, classes=labels, ids=[1, 2])
    rows = list(csv.reader(io.StringIO(csv_answer(answer).body.decode()), delimiter=separator))
    assert len(rows) == 3
    assert not [cell for row in rows for cell in row if cell.startswith("=")]
