"""Which task a table goes to, and how its records are read."""

import pandas as pd
import pytest

from engine import InvalidData, InvalidOption, tables
from engine.model import TrainingOptions
from engine.options import Limits, parse
from engine.tasks.matching.marks import marks_of
from engine.tasks.matching.records import records_of
from engine.updates import Edit, RevisionOptions

NUMBERS = "id,x,y\na,1,2\nb,1.5,2\nc,3,9\n"
PEOPLE = "id,name,born\na,Ann Lee,1990\nb,Anne Lee,1990\nc,Bo Park,1971\nd,Bob Park,1971\n"
MARKS = [{"a": "a", "b": "b", "same": True}, {"a": "a", "b": "c", "same": False}]


def read(table, **given):
    options = parse(TrainingOptions, given)
    if isinstance(table, str):
        table = tables.read(table.encode(), options, Limits())[0]
    data = tables.interpret(table, options, Limits())
    if data.task.name == "matching":
        data.task.validate(data, options)
    return data


def cells(data):
    return [column.to_pylist() for column in records_of(data.schema, data.values).columns]


@pytest.mark.parametrize(
    ("table", "options", "task"),
    [
        (PEOPLE, {"pairs": MARKS}, "matching"),
        (PEOPLE, {"source_column": "none"}, "matching"),
        (PEOPLE, {"entity_column": "born"}, "matching"),
        (PEOPLE, {"pairs": MARKS, "task": "pairs"}, "pairs"),
        (PEOPLE, {"pairs": MARKS, "algorithm": "itml"}, "pairs"),
        (PEOPLE, {"pairs": MARKS, "ignore": ["name"]}, "pairs"),
        (NUMBERS, {"pairs": MARKS}, "pairs"),
        (NUMBERS, {"pairs": MARKS, "task": "matching"}, "matching"),
    ],
)
def test_the_options_and_the_columns_choose_the_task(table, options, task):
    assert read(table, **options).task.name == task


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("algorithm", "lmnn"),
        ("holdout", 0.3),
        ("label", "name"),
        ("group_column", "born"),
        ("k", 3),
    ],
)
def test_an_option_that_means_nothing_is_refused_by_name(option, value):
    with pytest.raises(InvalidOption) as refusal:
        read(PEOPLE, task="matching", **{option: value})
    assert refusal.value.place["option"] == option


def test_every_column_with_no_other_role_is_compared_as_it_was_sent():
    data = read(
        "n,record_id,surname,model_no,price,year,note,blank\n"
        "0,r1,Null,A-1,12.5,1998.0,x,\n1,r2, Lee ,A-1,call us,1998,y,\n2,r3,N/A,007,NA,,z,\n",
        task="matching",
        carry=["note"],
    )
    assert data.schema.id_column == "record_id"
    assert data.schema.names == ["surname", "model_no", "price", "year"]
    assert cells(data) == [
        ["Null", "Lee", ""],
        ["A-1", "A-1", "007"],
        ["12.5", "call us", ""],
        ["1998", "1998", ""],
    ]


def test_a_rare_missing_word_among_names_is_a_name():
    surnames = ["NULL", *["NA"] * 20, *(f"Lee{n}" for n in range(300))]
    frame = pd.DataFrame({"surname": surnames, "town": surnames})
    names, towns = cells(read(tables.from_python(frame), task="matching"))
    assert (names[:2], towns[:2]) == (["NULL", ""], ["", ""])


def test_typed_columns_read_as_their_text_does():
    frame = pd.DataFrame(
        {"year": [1998.0, None], "zip": [10115, 7], "on": pd.to_datetime(["2020-01-02", None])}
    )
    data = read(tables.from_python(frame), task="matching")
    assert cells(data) == [["1998", ""], ["10115", "7"], ["2020-01-02", ""]]


def test_a_new_record_may_lack_any_column_even_in_a_file():
    schema = read(PEOPLE, task="matching").schema
    table = tables.read(b"name\nAnn Lee\n", tables.FileOptions(), Limits(), schema)[0]
    columns = records_of(schema, schema.read(table).values).columns
    assert [column.to_pylist() for column in columns] == [["Ann Lee"], [""]]


def test_a_missing_word_is_no_known_entity():
    data = read("name,e\nAnn,7\nAnne,7.0\nBo,NA\nCy,NA\nDi,8\n", entity_column="e")
    first, second, *unknown, other = marks_of(data).entities
    assert (first == second != other, unknown) == (True, [-1, -1])


def test_ids_that_repeat_across_sources_go_after_their_source():
    table = "id,shop,name\n1,left,Kettle\n2,left,Iron\n1,right,Iron\n"
    data = read(table, source_column="shop", pairs=[{"a": "left:2", "b": "right:1", "same": True}])
    assert [*map(data.id_of, range(3))] == ["left:1", "left:2", "right:1"]
    assert marks_of(data).ends.tolist() == [[1, 2]]
    alone = read(table, source_column="none")
    assert (alone.ids, [each.code for each in alone.warnings]) == (None, ["repeated_ids"])
    with pytest.raises(InvalidData, match="share an id"):
        read(table, source_column="none", id_column="id")


@pytest.mark.parametrize(
    ("marks", "options", "words"),
    [
        ("ab+ bc+ ac-", {}, "'a' = 'b'.*marked as different"),
        ("ab+ ba-", {}, "'a' = 'b'.*marked as different"),
        ("aa-", {}, "'a' as different from itself"),
        ("ac+", {"entity_column": "born"}, "'a' = 'c'.*different entities"),
        ("ab+", {"source_column": "born"}, "'a' = 'b'.*one source"),
    ],
)
def test_contradictory_marks_are_named(marks, options, words):
    pairs = [{"a": a, "b": b, "same": sign == "+"} for a, b, sign in marks.split()]
    with pytest.raises(InvalidData, match=words):
        read(PEOPLE, pairs=pairs, **options)


def test_a_few_slips_among_many_marks_get_a_warning_and_later_marks_do_not():
    table = "id,name\n" + "".join(f"r{n},Name {n}\n" for n in range(2400))
    pairs = [{"a": f"r{n}", "b": f"r{n + 1}", "same": n % 4 == 0} for n in range(0, 2400, 2)]
    slips = [pair | {"same": not pair["same"]} for pair in pairs]
    data = read(table, pairs=pairs + slips[:3])
    (warning,) = data.warnings
    assert (warning.code, warning.detail[:22]) == ("contradictory_marks", "3 of the 1,203 marks c")
    with pytest.raises(InvalidData):
        read(table, pairs=pairs + slips[:100])

    def edited(*marks):
        asked = RevisionOptions(pairs=[{"a": a, "b": b, "same": same} for a, b, same in marks])
        return data.task.edited(data, Edit.of(data, None, asked))

    assert len(marks_of(edited(("r0", "r1", True))).same) == 1202
    with pytest.raises(InvalidData, match="'r100' = 'r101'"):
        edited(("r101", "r200", True), ("r100", "r200", False))


@pytest.mark.parametrize("table", ["id\na\nb\nc\n", "id,name\na,\nb,\nc,\n"])
def test_a_table_with_nothing_to_compare_is_refused(table):
    with pytest.raises(InvalidData, match="no column to compare"):
        read(table, task="matching", header=True)
