import pickle

import pytest

from engine.errors import InvalidData, InvalidOption
from engine.model.options import TrainingOptions
from engine.notices import Notice, Remedy
from engine.options import parse


def test_a_detail_is_the_finding_its_first_row_and_its_remedies():
    remedies = [
        Remedy("If it is", "id_column", "key"),
        Remedy("If it is", "ignore", ["key"]),
        Remedy("To vote", "refit", value=True),
        Remedy("To wait", "time_budget"),
        Remedy("To see them", step="list", value="models"),
    ]
    notice = Notice.of("odd", "It may be an id.", ["key"], remedies=remedies, first_row=3)
    assert notice.detail == (
        "It may be an id. The first is row 3. If it is, set `id_column` to 'key', or add 'key' to "
        "`ignore`. To vote, set `refit` to true. To wait, set `time_budget`. To see them, send "
        "`GET /models`."
    )


def test_an_error_keeps_its_data_from_one_process_to_another():
    remedies = [Remedy("If it is NA", "missing_values")]
    error = InvalidData("'x' is not a number.", remedies=remedies, row=0, column="size")
    assert pickle.loads(pickle.dumps(error)).document == {
        "code": "invalid_data",
        "detail": "Row 0, column 'size': 'x' is not a number. If it is NA, set `missing_values`.",
        "row": 0,
        "column": "size",
        "finding": "'x' is not a number.",
        "values": {},
        "remedies": [
            {"when": "If it is NA", "option": "missing_values", "value": None, "step": None}
        ],
    }


@pytest.mark.parametrize(
    ("given", "option"),
    [
        ({"holdout": 2}, "holdout"),
        ({"holdot": 0.1}, "holdot"),
        ({"algorithm": "lmnn", "params": {"odd": 1}}, "params"),
        ({"classifier": "1nn", "k": 3}, "k"),
    ],
)
def test_a_refusal_names_the_option_at_fault(given, option):
    with pytest.raises(InvalidOption) as refusal:
        parse(TrainingOptions, given)
    assert refusal.value.place == {"option": option}
