import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics.cluster import pair_confusion_matrix

from benchmarks.people import people
from engine import linkage
from engine.linkage import Marks, Records


def records(rows, sources=None):
    columns = [pa.array(column, pa.large_string()) for column in zip(*rows, strict=True)]
    return Records(columns, np.full(len(rows), -1) if sources is None else sources)


def fit(rows, headings, sources=None):
    marks = Marks.none(len(rows))
    return linkage.fit(
        records(rows, sources), marks, headings=headings, seed=0, advance=lambda *_: None
    )


def f1(truth, clusters):
    (_, false), (missed, found) = pair_confusion_matrix(truth, clusters)
    return 2 * found / (2 * found + false + missed)


@pytest.fixture(scope="module")
def town():
    table = people(1500, seed=1).to_pandas().fillna("")
    cells = table.drop(columns=["id", "entity"])
    return cells.to_numpy().tolist(), [*cells], table["entity"].to_numpy()


def test_people_are_found_with_no_marks_and_a_household_stays_apart(town):
    rows, headings, truth = town  # a tenth are relatives, so merging households scores under 0.9
    assert f1(truth, fit(rows, headings).clustering.clusters) > 0.96


def test_households_with_no_duplicates_have_none_found():
    table = people(3000, seed=2).to_pandas().fillna("").drop_duplicates("entity")
    cells = table.drop(columns=["id", "entity"])
    clusters = fit(cells.to_numpy().tolist(), [*cells]).clustering.clusters
    assert len({*clusters}) > 0.99 * len(cells)  # a tenth are relatives


def test_many_copies_are_one_entity_and_blank_records_match_nothing(town):
    rows, headings, truth = town
    stranger = ["Zed", "Quux", "1961-02-03", "9 Elm Way", "Ely", "5550001111", "zq@example.org"]
    fitted = fit([*rows, *[stranger] * 600, *[[""] * 7] * 50], headings)
    clusters = fitted.clustering.clusters
    assert f1(truth, clusters[:1500]) > 0.96
    assert len({*clusters[1500:2100]}) == 1
    assert len({*clusters[2100:]} - {*clusters[:2100]}) == 50


def test_strangers_who_share_a_city_and_a_birthday_are_no_match(town):
    rows, headings, _ = town
    born, city = rows[0][2] or rows[1][2], max((row[4] for row in rows), key=len)
    a = ["Ida", "Wexford", born, "4 Ash Road", city, "5551230000", "iw@example.com"]
    b = ["Tom", "Okoro", born, "71 Fen Lane", city, "8027779911", "tokoro3@example.net"]
    linker, blank = fit(rows, headings).linker, [""] * 7
    compared = linker.compare(records([a, blank, a]), records([b, blank, a]), effects=True)
    assert compared.probabilities == pytest.approx([0, 0, 1], abs=0.05)
    assert compared.base == pytest.approx([0, 0, 0], abs=0.001)


def test_places_that_only_share_a_town_are_not_duplicates():
    random, rows = np.random.default_rng(0), []

    def word():
        return "".join(random.choice([*"aeioubdklmnrst"], 7))

    for _ in range(100):
        town = [word(), str(random.integers(10_000, 99_999)), word()]
        rows += [[f"{word()} {word()}", *town] for _ in range(8)]
    clusters = fit([*rows, *rows[:10]], ["shop", "town", "zip", "county"]).clustering.clusters
    assert len({*clusters}) == 800
    assert clusters[800:].tolist() == clusters[:10].tolist()


def test_a_source_is_told_from_a_column_that_says_how_a_customer_came(town):
    rows, _, truth = town
    order = np.argsort(truth, kind="stable")
    turn = np.arange(len(truth)) - np.searchsorted(truth[order], truth[order])
    columns, codes = records([rows[at] for at in order[turn < 2]]).columns, turn[turn < 2]
    assert linkage.looks_like_source(codes, columns)
    assert not linkage.looks_like_source(np.random.default_rng(0).permutation(codes), columns)


@pytest.mark.parametrize("sources", [[-1, -1, -1], [0, 0, 0], [0, 1, 1]])
def test_the_smallest_tables_keep_to_their_sources(sources):
    rows = [["ann lee", "ely"], ["ann lee", "ely"], ["bo park", "york"]]
    first, second, third = fit(rows, ["name", "city"], np.array(sources)).clustering.clusters
    assert (first == second) == (sources != [0, 0, 0])
    assert third not in (first, second)


def test_an_effect_goes_to_the_column_that_the_record_fills():
    names = ["ann lee", "bo park", "cy young"]
    rows = [[name, ""] for name in names] + [["", name] for name in names]
    linker = fit(rows, ["name", "customer"], np.repeat([0, 1], 3)).linker
    right, left = records([rows[3]], np.array([1])), records([rows[0]], np.array([0]))
    ((of_name, of_customer),) = linker.compare(right, left, effects=True).effects
    assert of_name == 0
    assert of_customer > 0.5
