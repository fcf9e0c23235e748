"""What files mean. Each is compared with the values that were written into it."""

import csv
import datetime
import gzip
import io
import json
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import engine
from engine import tables
from engine.errors import Unreadable
from engine.options import Limits
from engine.spaces.encoders import Encoder
from engine.tables.cells.ids import Ids
from tests.engine.tables.reading import column, read, reread, workbook, written

CLEAN = "größe,weight,kind\n1.5,1200,é\n2.25,30,b\n-0.5,7,é\n4,8,b\n"
VALUES = [[1.5, 1200], [2.25, 30], [-0.5, 7], [4, 8]]
FRAME = pd.read_csv(io.StringIO(CLEAN))
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
HEAD, BODY = CLEAN.split("\n", 1)


def arrow_stream(file):
    cells = pa.Table.from_pandas(FRAME)
    with pa.ipc.new_stream(file, cells.schema) as writer:
        writer.write(cells)


SHEET = [list(FRAME.columns), *FRAME.to_numpy().tolist()]
FORMS = {
    "semicolons and decimal commas": EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "runs of spaces": "  " + CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "spaces after commas": CLEAN.replace(",", ", ").replace("é", '"é"'),
    "a BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "sep=": "sep=;\r\n" + EUROPEAN,
    "a title": "Weights, by kind\n\n" + CLEAN,
    "padded titles": "Report;;\nExported;2024-01-31;\n;;\n" + EUROPEAN,
    "comments": "# made by a scale, v2, today\n" + CLEAN,
    "units": f"{HEAD}\ncm,kg,\n{BODY}",
    "one unit": f"{HEAD}\n,$,\n{BODY}",
    "empty rows": CLEAN.replace("\n", "\n\n,,\n \n"),
    "a trailing separator": CLEAN.replace("\n", ",\n"),
    "a trailing separator below the header": HEAD + "\n" + BODY.replace("\n", ",\n"),
    "a trailing separator in the header": HEAD + ",\n" + BODY,
    "totals": CLEAN + "Total,1245,\n",
    "totals with no word": CLEAN + "7.25,1245,\n",
    "a note at the end": CLEAN + "\nSource: our scale\n",
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "pandas' index": FRAME.to_csv(),
    "R's row names": HEAD + "\n" + "".join(f'"{i}",{r}\n' for i, r in enumerate(BODY.split(), 1)),
    "gzip": gzip.compress(EUROPEAN.encode()),
    "xlsx": workbook(data=SHEET),
    "xlsx, as a report": workbook(
        about=[["Read me"]],
        data=[["Weights"], [], *([None, *row] for row in SHEET), [], [None, "Total", 1245]],
    ),
    "Parquet": written(FRAME.to_parquet),
    "Parquet with an index": written(FRAME.set_axis([9, 3, 5, 1]).to_parquet),
    "Arrow": written(FRAME.to_feather),
    "an Arrow stream": written(arrow_stream),
    "JSON Lines": FRAME.to_json(orient="records", lines=True),
    "JSON Lines in UTF-16": FRAME.to_json(orient="records", lines=True).encode("utf-16"),
    "JSON Lines with remarks": f"```\n// a note\n{FRAME.to_json(orient='records', lines=True)}```",
    "a JSON array": FRAME.to_json(orient="records", indent=2),
    "npz": written(
        lambda f: np.savez_compressed(f, X=VALUES, y=list("ébéb"), feature_names=SHEET[0][:2])
    ),
    "ARFF": "% a note\n@RELATION r\n@attribute 'größe' real\n@attribute weight numeric\n"
    "@attribute kind { é,b}\n@data\n" + BODY,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(form):
    data = read(FORMS[form])
    assert data.schema.names == ["größe", "weight"]
    assert data.values.dense.tolist() == VALUES
    assert data.target.decoded(data.target.codes).tolist() == list("ébéb")


@pytest.mark.parametrize(
    "content",
    [
        "1.5,1200,1\n2.25,30,2\n-0.5,7,1\n4,8,2\n",
        "0,1,2\n1.5,1200,1\n2.25,30,2\n-0.5,7,1\n4,8,2\n",
        "+1 1:1.5 2:1200 \n2 1:2.25 2:30\n1 1:-0.5 2:7\n2 1:4 2:8\n",
        written(lambda file: np.save(file, np.column_stack([VALUES, [1, 2, 1, 2]]))),
    ],
)
def test_formats_with_no_names(content):
    data = read(content)
    assert (data.values.dense.tolist(), data.target.labels) == (VALUES, [1, 2])


def test_a_first_row_that_holds_a_category_is_no_header():
    data = read("65,Female,0.7,1\n62,Male,10.9,2\n58,Male,,1\n")
    assert (len(data), [feature.type for feature in data.schema.features]) == (
        3,
        ["number", "category", "number"],
    )
    assert reread(data, "20,Male,1\n").values.dense.tolist() == [[20, 1, 1]]


def test_an_index_that_libsvm_leaves_out_is_0_in_training_and_in_predicting():
    data = read("-1 1:2 3:5\n+1 2:1\n")
    assert data.values.dense.tolist() == [[2, 0, 5], [0, 1, 0]]
    assert reread(data, "0 2:7\n").values.dense.tolist() == [[0, 7, 0]]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12.5%", "3 %", "-0.1%"], [0.125, 0.03, -0.001]),
        (["$1,200.50", "-$3", "($4.25)", "5 €", "EUR 6"], [1200.5, -3, -4.25, 5, 6]),
        (["1.234,5", "2,5", "1 000", "1\u202f000,25"], [1234.5, 2.5, 1000, 1000.25]),
        (["1,234,567", "1,234", "1'000", "12,34,567"], [1234567, 1234, 1000, 1234567]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1e-3", "+2", "−3", "4-", " .5 "], [0.001, 2, -3, -4, 0.5]),
        (["1", "", "NA", "NaN", "null", "?", "#DIV/0!"], [1, *[np.nan] * 6]),
        (["TRUE", "no", "Yes", ""], [1, 0, 1, np.nan]),
        (["1970-01-02", "1970/1/3 12:00", "1970-01-01T01:00:00+01:00"], [1, 2.5, 0]),
        (["02/01/1970", "13/01/70 6:00 PM"], [1, 12.75]),
        (["02/01/1970", "01/13/1970"], [31, 12]),
        (["02.01.1970", "3 Jan 1970", "January 4, 1970", "05-Jan-70"], [1, 2, 3, 4]),
    ],
)
def test_cells_mean_what_people_mean_by_them(cells, values):
    np.testing.assert_array_equal(column(cells).values.dense[:, 0], values)


@pytest.mark.parametrize(
    ("cells", "delimiter", "option", "choice", "values"),
    [
        (["1,234", "5,678"], ",", "decimal", ",", [1.234, 5.678]),
        (["€1,799", "€1,659"], ",", "decimal", ",", [1.799, 1.659]),
        (["1,234", "5"], "\t", "decimal", ".", [1234, 5]),
        (["1.234", "5"], ";", "decimal", ",", [1234, 5]),
        (["03/04/1970", "01/01/1970"], ",", "date_format", "%d/%m/%Y", [92, 0]),
        (["03/04/1970", "01/01/1970"], ",", "date_format", "MM/DD/YYYY", [62, 0]),
    ],
)
def test_where_two_readings_fit_the_option_that_settles_it_is_named(
    cells, delimiter, option, choice, values
):
    with pytest.raises(engine.AmbiguousFile, match=f"Row 0, column 'c'.*`{option}`"):
        column(cells, delimiter)
    assert column(cells, delimiter, **{option: choice}).values.dense[:, 0].tolist() == values


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("currency", ["£", "$", "US$", "¥ ", "₹"])
def test_a_comma_in_pounds_or_dollars_parts_the_thousands(currency, delimiter):
    prices = column([f"{currency}203,620", f"{currency}950"], delimiter)
    assert prices.values.dense[:, 0].tolist() == [203_620, 950]


def test_rows_to_predict_are_read_with_the_types_from_training():
    data = read(
        "Code,When,Ok,n,y\n01,13/01/1970,yes,1.5,a\nA2,14/01/1970,no,2,b\n1,15/01/1970,no,3,b\n"
    )
    assert data.schema.features[0].categories == ["01", "1", "A2"]
    rows = reread(data, " n ;WHEN;code;ok\n2,5;02/01/1970;01;1\n")
    assert (rows.values.dense.tolist(), rows.warnings) == ([[0, 1, 1, 2.5]], [])
    rows = reread(data, json.dumps([{"Code": "B", "When": "1970-01-03", "Ok": False, "n": None}]))
    np.testing.assert_array_equal(rows.values.dense, [[-1, 2, 0, np.nan]])
    assert "'Code'" in rows.warnings[0].detail


def test_a_stray_word_is_refused_by_row_but_a_few_numeric_categories_are_not():
    with pytest.raises(engine.InvalidData, match="Row 4321, column 'c': 'oops'"):
        column([*range(0, 8642, 2), "oops", *range(500)])
    assert column(["2", "3", "4", "5+"] * 10).schema.features[0].type == "category"
    assert column([1, 2, "x"], categorical=["c"]).schema.features[0].categories == ["1", "2", "x"]
    np.testing.assert_array_equal(
        column([1, -999, "x"], missing_values=["x", -999]).values.dense[:, 0], [1, np.nan, np.nan]
    )


def test_na_is_missing_unless_the_caller_says_otherwise_and_the_warning_tells_how():
    content = "country,n,severity\nNA,1,high\nDE,NA,null\nFR,3,low\n"
    data = read(content)
    assert (len(data), data.schema.features[0].categories) == (2, ["DE", "FR"])
    assert [("`missing_values`" in warning.detail) for warning in data.warnings] == [True, True]
    data = read(content, missing_values=[])
    assert (data.target.labels, data.warnings) == (["high", "low", "null"], [])
    np.testing.assert_array_equal(reread(data, "country,n\nNA,NA\n").values.dense, [[2, np.nan]])


def test_ids_and_names_are_left_out_with_their_reasons_and_can_be_brought_back():
    rows = (f"{i},c{i * 7},{i} High Street,{i * i % 17},,{i % 2}" for i in range(30))
    content = "\n".join([",customer_id,note,n,blank,y", *rows])
    data = read(content)
    assert (data.schema.names, data.id_of(2)) == (["n"], "c14")
    reasons = [ignored.reason for ignored in data.schema.ignored]
    assert all(
        word in reason
        for word, reason in zip(["rows", "id", "addresses", "empty"], reasons, strict=True)
    )
    data = read(content, numeric=[0], categorical=["note"], ignore=["n"], id_column="customer_id")
    assert data.schema.names == ["(column 0)", "note"]


def test_thousands_of_categories_do_not_become_thousands_of_features():
    data = column([f"city{i % 2000 if i % 2 else 0}" for i in range(8000)])
    encoder = Encoder.fit(data)
    encoded, names = encoder.encode(data.values), encoder.listed(data.schema)[0]
    assert (len(names), names[0], names[-1]) == (51, "c=city0", "c=(other)")
    assert encoded.sum(axis=1).tolist() == [1] * 8000


def test_the_encoder_knows_only_the_rows_it_was_fitted_on():
    data = read("colour,n,y\nred,1,a\nred,3,b\nblue,,a\n,100,b\ngreen,100,a\n")
    encoder = Encoder.fit(data.take(np.arange(3)))
    assert encoder.listed(data.schema)[0] == ["colour=blue", "colour=red", "n", "n=(blank)"]
    assert encoder.encode(data.values[2:]).tolist() == [
        [1, 0, 2, 1],
        [0, 1, 100, 0],
        [0, 0, 100, 0],
    ]


def test_a_key_that_the_first_record_lacks_does_not_become_the_label():
    assert read('{"a": 1, "kind": "x"}\n{"a": 2, "b": 3, "kind": "z"}').schema.label == "kind"


def test_a_last_column_of_ids_is_not_taken_for_the_label():
    with pytest.raises(engine.InvalidData, match="wrong column"):
        read("kind,n,name\n" + "".join(f"{i % 2},{i * i},p{i}\n" for i in range(30)))


def test_spaces_and_digits_that_look_alike_are_the_same():
    assert column(["on time", "on\u00a0time"]).values.dense[:, 0].tolist() == [0, 0]
    assert column(["１２．５", "3"]).values.dense[:, 0].tolist() == [12.5, 3]


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("0,1,2,a\n3,4,5,b\n6,7,8,a\n", [[0, 1, 2], [3, 4, 5], [6, 7, 8]]),
        ("1,2,c\n" + "3,4,b\n5,6,a\n" * 4, [[1, 2], *[[3, 4], [5, 6]] * 4]),
        ("2019,2020,result\n5,6,x\n3,4,y\n", [[5, 6], [3, 4]]),
        ("red,?,x\nblue,2,y\nblue,3,z\n", [[1, np.nan], [0, 2], [0, 3]]),
        ("a,b,label\n1,2,good\n3,4,bad\n5,6,Average\n", [[1, 2], [3, 4], [5, 6]]),
        ("no,key,label\n2,5,x\n4,9,y\n", [[2, 5], [4, 9]]),
        ('[{"a":null,"y":0},{"a":[1,2],"y":1}]', [[np.nan, np.nan], [1, 2]]),
        (
            workbook(s=[["a", "b", "y"], [1.234, "2,5", "x"], ["NA", "4,5", "z"]]),
            [[1.234, 2.5], [np.nan, 4.5]],
        ),
    ],
)
def test_a_small_table_loses_no_row_and_no_feature(content, values):
    np.testing.assert_array_equal(read(content).values.dense, values)


@pytest.mark.parametrize(
    ("training", "rows", "values"),
    [
        ("a;y\n1,5;x\n3,5;z\n", "a\n1,5\n2,7\n", [[1.5], [2.7]]),
        ("a,y\n1,x\n3,z\n", "a\n12 %\n1 200\n", [[0.12], [1200]]),
        ("f,g,label\nyes,no,a\nno,yes,b\n", "yes,no\n", [[1, 0]]),
        ("c,n,label\nred,1,x\nblue,2,y\n", "green,NA\n", [[-1, np.nan]]),
        ("c,n,label\nred,1,x\nblue,2,y\n", "red,\nblue,2\n", [[1, np.nan], [0, 2]]),
        ("1,2,3,x\n5,6,7,y\n", "0,1,2\n4,5,6\n", [[0, 1, 2], [4, 5, 6]]),
        ("id,a,b,y\n1,5,6,x\n2,7,8,z\n", "4,5,\n5,6,\n", [[5, np.nan], [6, np.nan]]),
        (
            "a,b,y\n1,2,x\n3,4,z\n",
            "a,b\n1,1\n2,2\n3,3\n4,4\n10,10\n",
            [[v, v] for v in (1, 2, 3, 4, 10)],
        ),
    ],
)
def test_a_few_rows_to_predict_are_all_read(training, rows, values):
    np.testing.assert_array_equal(reread(read(training), rows).values.dense, values)


@pytest.mark.parametrize(
    ("training", "rows", "words"),
    [
        ("a;b;y\n1;2;x\n2;3;z\n", "a;b\n1,500;2\n", "`decimal`"),
        ("a,b,y\n1,2,x\n2,3,z\n", "a,b\n1.5,2.5,0\n3.5,4.5,1\n", "ragged"),
        ("a,b,y\n1,2,x\n2,3,z\n", "a,b\ninf,inf\n1,2\n3,4\n", "Row 0"),
        ("a,b,y\n~5,~5,x\n3,4,z\n5,6,x\n7,8,z\n", "", "Row 0"),
        ("colour,size,spam\nred,S,spam\nblue,M,ham\n", "", "`header`"),
    ],
)
def test_what_could_be_misread_is_refused(training, rows, words):
    with pytest.raises(engine.NearmarginError, match=words):
        reread(read(training), rows)


def test_a_date_format_overrides_what_dots_usually_mean():
    assert column(["01.02.1970", "01.03.1970"], date_format="mdy").values.dense[:, 0].tolist() == [
        1,
        2,
    ]


def test_a_column_of_vectors_is_spread_out():
    records = [{"embedding": [1, 2.5], "y": "a"}, {"embedding": [3, 4], "y": "b"}]
    for content in json.dumps(records), written(pd.DataFrame(records).to_parquet):
        assert read(content).values.dense.tolist() == [[1, 2.5], [3, 4]]


def test_two_sheets_that_both_hold_a_table_need_a_choice():
    content = workbook(first=SHEET, second=SHEET[:3])
    with pytest.raises(engine.AmbiguousFile, match="`sheet`"):
        read(content)
    assert len(read(content, sheet="second")) == len(read(content, sheet=1)) == 2


@pytest.mark.parametrize(
    "form", ["gzip", "xlsx", "Parquet", "Arrow", "an Arrow stream", "npz", "JSON Lines"]
)
def test_a_cut_off_file_is_refused(form):
    with pytest.raises(Unreadable):
        read(FORMS[form][:-20])


@pytest.mark.parametrize("end", ["9,1", '9,1,"unfinished\n8,2,b\n'])
def test_a_cut_off_csv_is_refused_by_row(end):
    with pytest.raises(engine.InvalidData, match=r"[Rr]ow 4\b.*cut off"):
        read(CLEAN + end)


def test_a_bad_arff_row_with_a_percent_sign_is_refused():
    with pytest.raises(Unreadable, match="ARFF"):
        read(FORMS["ARFF"] + "5%s,1\n")


def test_a_pickle_in_an_npz_is_never_opened():
    with pytest.raises(engine.InvalidData, match="Python objects"):
        read(written(lambda file: np.savez(file, X=VALUES, y=np.array(list("abab"), object))))


def distant_cell(file):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(file)


def zipped_zeros(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2**26))


@pytest.mark.parametrize(
    "write",
    [
        lambda file: file.write(gzip.compress(b"1,2\n" * 2**24, 1)),
        distant_cell,
        zipped_zeros,
        lambda file: np.savez_compressed(file, X=np.zeros((2**13, 2**10))),
        lambda file: pd.DataFrame(np.zeros((2**20, 8))).add_prefix("c").to_parquet(file),
        lambda file: file.write(b"1 2000000000:1\n2 1:1\n"),
    ],
)
def test_a_small_file_that_expands_past_a_limit_is_refused_in_bounded_memory(write):
    content = written(write)
    read(FORMS["xlsx"]), read("1 1:1\n2 1:2\n")  # the readers' own imports are not the file's cost
    tracemalloc.start()
    with pytest.raises(engine.TooLarge):
        read(content, Limits(max_file_bytes=2**23))
    assert tracemalloc.get_traced_memory()[1] < 2**25
    tracemalloc.stop()


@st.composite
def dialects(draw):
    delimiter = draw(st.sampled_from(",;\t|"))
    return {
        "delimiter": delimiter,
        "mark": draw(st.sampled_from(".,")),
        "thousands": draw(st.booleans()),
        "date": draw(st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"])),
        "missing": draw(st.sampled_from(["", "NA", "?", "null"])),
        "quoting": draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        "end": draw(st.sampled_from(["\n", "\r\n"])),
        "encoding": draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])),
        "title": draw(st.sampled_from([[], [["Monthly report"], []]])),
        "trailing": draw(st.sampled_from([[], [""]])),
    }


@given(dialects(), st.integers(0, 2**32), st.integers(4, 150), st.integers(1, 5))
@settings(max_examples=150)
def test_random_tables_in_random_dialects_read_back_the_same(dialect, seed, rows, width):
    rng = np.random.default_rng(seed)
    numbers = (rng.normal(size=(rows, width)) * 10.0 ** rng.integers(0, 7, width)).round(2)
    numbers[1:][rng.random((rows - 1, width)) < 0.1] = np.nan
    days = [30, *rng.integers(0, 20_000, rows - 1).tolist()]  # 31 January settles the order
    places = rng.choice(["Zürich", "a;b, c|d", 'the "old" one', "two\nlines"], rows).tolist()
    marks = str.maketrans(".,", ".," if dialect["mark"] == "." else ",.")

    def spelled(value):
        text = f"{value:{',' * dialect['thousands']}.2f}".translate(marks)
        return dialect["missing"] if np.isnan(value) else text

    lines = [[*(f"n{at}" for at in range(width)), "day", "place", "kind"]]
    for row in range(rows):
        day = (datetime.date(1970, 1, 1) + datetime.timedelta(days[row])).strftime(dialect["date"])
        lines.append([*map(spelled, numbers[row]), day, places[row], "ab"[row % 2]])
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=dialect["delimiter"],
        quoting=dialect["quoting"],
        lineterminator=dialect["end"],
    )
    writer.writerows([*dialect["title"], *(line + dialect["trailing"] for line in lines)])

    data = read(text.getvalue().encode(dialect["encoding"]))
    np.testing.assert_array_equal(data.values.dense[:, :-1], np.column_stack([numbers, days]))
    assert [
        data.schema.features[-1].categories[int(code)] for code in data.values.dense[:, -1]
    ] == places
    assert data.target.codes.tolist() == [row % 2 for row in range(rows)]


def test_a_whole_number_names_the_same_row_as_a_float_an_integer_or_text():
    ids = Ids.of(np.array([7.0, 7.5, 8.0]))
    assert [ids.matching([name]).tolist() for name in (7, 7.0, "7")] == [[0, -1, -1]] * 3


def test_a_nan_elsewhere_in_a_body_does_not_round_a_long_id():
    body = b'{"X": [[NaN], [1]], "ids": [1234567890123456789, 1234567890123456788]}'
    table, _ = tables.read(body, tables.FileOptions(), Limits())
    assert table.beside["ids"] == [1234567890123456789, 1234567890123456788]
