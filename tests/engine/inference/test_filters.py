"""What a value in `where` stands for."""

import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter

import engine
from engine import tables
from engine.api import train_on
from engine.inference.filters import Where, passing
from engine.model.options import TrainingOptions
from engine.options import Limits

BIG = 2**53
TIMES = [
    "2024-04-30T23:59:59-05:00",
    "2024-05-01T00:00:00+09:00",
    "2024-05-01T23:30:00-05:00",
    "2024-05-02T00:00:00+09:00",
    "2024-06-01T00:00:00+00:00",
    None,
]
COLUMNS = {
    "at": TIMES,
    "plain": [each and each[:19] for each in TIMES],
    "date": [20240430, 20240501, 20240501, 20240502, 20240601, 0],
    "big": [BIG + step for step in range(6)],
    "wait": [f"{minutes} min" for minutes in range(146, 152)],
    "rate": [f"{percent}%" for percent in range(3, 9)],
}
TABLE = pd.DataFrame(COLUMNS | {f"kept {name}": cells for name, cells in COLUMNS.items()})
TABLE = TABLE.assign(key=COLUMNS["big"], y=list("ababab"))
OPTIONS = TrainingOptions(
    algorithm="euclidean", holdout=0, id_column="key", carry=[f"kept {name}" for name in COLUMNS]
)


@pytest.fixture(scope="module", params=["parquet", "json", "csv"])
def model(request):
    content = {
        "parquet": TABLE.to_parquet(),
        "json": TABLE.to_json(orient="records").encode(),
        "csv": TABLE.to_csv(index=False).encode(),
    }[request.param]
    return train_on(tables.read(content, OPTIONS, Limits())[0], OPTIONS)


def rows(model, **where):
    passes = passing(model.predictor, TypeAdapter(Where).validate_python(where))
    return np.flatnonzero(passes).tolist()


@pytest.mark.parametrize(
    ("names", "wanted", "passes"),
    [
        ("at plain date", "2024-05-01", [1, 2]),
        ("at plain date", {"in": ["2024-04-30", "2 May 2024", None]}, [0, 3, 5]),
        ("at plain date", {"not_in": ["2024-05-01"]}, [0, 3, 4, 5]),
        ("at plain date", {"lte": "2024-05-01"}, [0, 1, 2]),
        ("at plain date", {"gt": "2024-05-01"}, [3, 4]),
        ("at plain date", {"gte": "2024-05-01", "lt": "2024-05-02"}, [1, 2]),
        ("at plain date", "2024-05", [1, 2, 3]),
        ("at plain date", {"gt": "May 2024"}, [4]),
        ("at plain date big wait", {"in": []}, []),
        ("at plain", "2024-05-01T00:00:00", [1]),
        ("at", {"lte": "2024-05-01T15:00:00Z"}, [0, 1, 3]),
        ("date", {"lte": 20240501}, [0, 1, 2]),
        ("big key", BIG + 1, [1]),
        ("big key", {"in": [BIG, str(BIG + 5)]}, [0, 5]),
        ("big key", {"gt": BIG, "lte": BIG + 3}, [1, 2, 3]),
        ("big key", {"not_in": [BIG + 4]}, [0, 1, 2, 3, 5]),
        ("wait", 148, [2]),
        ("wait", {"gte": "150"}, [4, 5]),
        ("rate", {"lte": 5}, [0, 1, 2]),
    ],
)
def test_a_value_means_what_its_writer_sees(model, names, wanted, passes):
    for name in names.split():
        for column in {name, f"kept {name}"} & {*TABLE}:
            assert rows(model, **{column: wanted}) == passes


@pytest.mark.parametrize(
    ("where", "message"), [({"rate": 0.05}, "'0.05%' or '5%'"), ({"at": "03/04/2024"}, "Write it")]
)
def test_an_ambiguous_value_is_refused_with_a_way_out(model, where, message):
    with pytest.raises(engine.InvalidOption, match=message):
        rows(model, **where)
