"""Splink on DuckDB, with the settings that its documentation gives for the table `historical`.

The example is "Linking a dataset of real historical persons". Its charts are left out, as are
the intermediate columns that only they need.
"""

import io
import logging
from typing import Any, NamedTuple

import pandas as pd
from splink import DuckDBAPI, Linker, SettingsCreator, block_on
from splink import comparison_library as compare

from benchmarks.matching.bench import read_text

THRESHOLD = 0.95  # the example's


def _start(column: str, length: int) -> str:
    return f"substr({column}, 1, {length})"


_CANDIDATE_KEYS = [
    (_start("first_name", 3), _start("surname", 4)),
    (_start("first_name", 2), _start("surname", 2), _start("dob", 4)),
    *(("dob", other) for other in ("first_name", "surname", "birth_place")),
    *(("postcode_fake", other) for other in ("first_name", "surname")),
    *((_start("postcode_fake", 3), other) for other in ("first_name", "surname", "dob")),
]
_CERTAIN_KEYS = [
    ("first_name", "surname", "dob"),
    (_start("first_name", 2), "surname", _start("postcode_fake", 2)),
    ("dob", "postcode_fake"),
]
_EM_KEYS = [("first_name", "surname"), ("dob",)]


class Scored(NamedTuple):
    linker: Linker
    pairs: Any

    def entities(self, threshold: float) -> pd.Series:
        cluster = self.linker.clustering.cluster_pairwise_predictions_at_threshold
        return cluster(self.pairs, threshold).as_pandas_dataframe().set_index("id")["cluster_id"]


def resolve(csv: bytes) -> tuple[Scored, pd.Series]:
    """From the CSV to the entities."""
    table = read_text(io.BytesIO(csv))
    table["full_name"] = table["first_name"] + " " + table["surname"]
    linker = Linker(DuckDBAPI().register(table), _settings(), log_level=logging.ERROR)

    training, certain = linker.training, [block_on(*key) for key in _CERTAIN_KEYS]
    training.estimate_probability_two_random_records_match([*certain], recall=0.6)
    training.estimate_u_using_random_sampling(max_pairs=5e6)
    for key in _EM_KEYS:
        training.estimate_parameters_using_expectation_maximisation(
            block_on(*key), estimate_without_term_frequencies=True
        )
    scored = Scored(linker, linker.inference.predict())
    return scored, scored.entities(THRESHOLD)


def _settings() -> SettingsCreator:
    names = compare.ForenameSurnameComparison(
        "first_name", "surname", forename_surname_concat_col_name="full_name"
    )
    born = compare.DateOfBirthComparison("dob", input_is_string=True)
    categories = [
        compare.ExactMatch(column).configure(term_frequency_adjustments=True)
        for column in ("birth_place", "occupation")
    ]
    return SettingsCreator(
        "dedupe_only",
        comparisons=[names, born, compare.PostcodeComparison("postcode_fake"), *categories],
        blocking_rules_to_generate_predictions=[block_on(*key) for key in _CANDIDATE_KEYS],
        unique_id_column_name="id",
    )
