"""Which lines of a file are rows, where they are, and files that have none."""

import zipfile

import numpy as np
import pytest

from engine.errors import InvalidData, Unreadable
from engine.updates.rows import edited
from tests.engine.tables.reading import read, reread, warned, workbook, written

LETTER = """Dear Ms Okafor,

Thank you for your letter of last week. We have looked into the matter, and
we agree that the pump should be replaced. Our engineer will call on Monday.

Yours sincerely,
The service team
"""


def lines(data):
    return [data.line_of(number) for number in data.numbers]


def docx(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("word/document.xml", "<document/>")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("n,y\n1,a\n2,b\n", [2, 3]),
        ("1,a\r\n2,b", [1, 2]),
        ('n,y\r\r1,"a\r\rz"\r# a comment\r2,b\r', [3, 7]),
        ('sep=,\nOur title\n\nn,y\n1,"a\nz"\n\n,\n2,b\n3,\n4,b\n', [5, 9, 11]),
        ('// a note\n{"n": 1, "y": "a"}\n\n{"n": 2, "y": "b"}\n', [2, 4]),
        (workbook(s=[[], [], ["Title"], ["n", "y"], [1, "a"], [], [2, "b"]]), [5, 7]),
        ("@relation r\n@attribute n real\n@attribute y {a,b}\n@data\n1,a\n% x\n2,b\n", [5, 7]),
        ("1 1:2\n\n2 1:3\n", [1, 3]),
        ('[{"n": 1, "y": "a"}, {"n": 2, "y": "b"}]', [None, None]),
    ],
)
def test_each_row_knows_its_line(content, expected):
    assert lines(read(content)) == expected


def test_lines_survive_taking_and_adding_rows():
    data = read("n,y\n1,a\n\n2,b\n")
    none, records = np.arange(0), read('[{"n": 1, "y": "a"}, {"n": 2, "y": "b"}]')
    grown = edited(edited(data, none, records), none, data)
    assert lines(grown.take(np.array([1, 3, 4, 5]))) == [4, None, 2, 4]


def test_a_second_header_is_skipped_in_training_and_later():
    content = "n,cycle,swim,label\n,Response,Response,Response\n" + "1,Yes,No,a\n2,No,Yes,b\n" * 8
    data = read(content)
    assert (data.target.labels, warned(data)) == (["a", "b"], [("skipped_rows", [])])
    assert len(reread(data, content).values) == 16


@pytest.mark.parametrize("ending", [",", ",,,"])
def test_empty_columns_leave_a_header_over_words_a_header(ending):
    rows = ["colour,kind", *["red,a", "blue,b"] * 4]
    data = read("".join(f"{row}{ending}\n" for row in rows))
    assert (data.schema.names, data.target.labels) == (["colour"], ["a", "b"])


def test_a_header_that_comes_again_is_skipped():
    data = read("n,y\n1,a\n2,b\n" * 2)
    assert (lines(data), warned(data)) == ([2, 3, 5, 6], [("skipped_rows", [])])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a table: it is a PNG"),
        (written(docx), "not a table: it is an office document"),
        (LETTER, "not a table: it is prose"),
        (workbook(s=[["n", "y"], [1, "a"]])[:-100], "This file is damaged"),
    ],
)
def test_what_is_no_table_is_refused_for_what_it_is(content, words):
    with pytest.raises(Unreadable, match=words):
        read(content)


def test_comments_do_not_make_the_space_a_delimiter():
    data = read("# Exported: today\n# Source: us\nn,y\n" + "1,on time\n2,very late\n" * 6)
    assert data.target.labels == ["on time", "very late"]


def test_labelled_sentences_are_a_table():
    assert (
        len(read("text, label\n" + "It is very good indeed., pos\nIt is not good., neg\n" * 3)) == 6
    )


@pytest.mark.parametrize(
    ("content", "delimiter"),
    [
        ("1,a;b,x\n2,c;d,y\n", ","),
        ("Doe, J;red\nRoe, K;blue\n", ";"),
        ('"a,b"|"c,d"\n"e,f"|"g,h"\n', "|"),
    ],
)
def test_a_character_that_is_in_every_row_need_not_be_the_delimiter(content, delimiter):
    assert read(content, header=False).schema.format.delimiter == delimiter


def test_a_note_among_the_rows_is_not_taken_for_one_at_the_end():
    with pytest.raises(InvalidData, match=r"have 1 values.*row 3\."):
        read("n,y\n1,a\n2,b\n \nSource: our own\n3,a\n")


def test_a_file_of_several_blocks_keeps_its_lines_and_names_its_ragged_row():
    rows = ["n,y", *(f"{n % 7}.{'0' * 100},{n % 2}" for n in range(50_000))]
    assert lines(read("\n".join([*rows, "# a comment", "1,0"])))[-2:] == [50_001, 50_003]
    with pytest.raises(InvalidData, match=r"have 3 values.*row 50000\."):
        read("\n".join([*rows, *["1,2,3"] * 2000]))


def test_a_line_that_holds_only_a_byte_order_mark_is_named():
    with pytest.raises(InvalidData, match=r"have 1 values.*row 0\."):
        read("n,y\n\ufeff\n1,a\n2,b\n3,a\n")
