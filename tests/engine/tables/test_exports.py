"""Statements, weather records and trackers' exports give the table that is in them."""

import csv
import io

import pytest

from engine import tables
from engine.errors import InvalidData
from engine.options import Limits
from tests.engine.tables.reading import read, reread, workbook

# The lines above the header, the header with any units, a row with {} for its day, the footer.
EXPORTS = {
    "payments": (
        "-" * 30
        + "\n导出信息：\n姓名：某人\n起始时间:[2023-05-01],终止时间:[2023-06-01]\n"
        + "特别提示：\n" * 18
        + "1.本回单仅供参考,请妥善保管\n--------电子客户回单--------",
        "交易时间    ,交易对方    ,金额  ,收/支  ,",
        "2023-05-{:02} 10:15:00 ,便利店\t,12.50 ,支出  ,",
        "-" * 30 + "\n共20笔记录\n已收入:0笔,0.00元\n导出时间:[2023-06-02 09:00:00]",
    ),
    "a sentence with as many commas as the header": (
        "Wallet\nKeep this safe, as it is private, and ours\n--------",
        "sum,method,kind,",
        "{}.50,card,food,",
        "",
    ),
    "german": (
        "Umsatzanzeige;Datei erstellt am: 02.06.2023 09:00\n\nIBAN;DE00 0000 0000\n"
        "Kunde;Muster, Erika\nSaldo;1.204,10;EUR\nVormerkungen;12,00;EUR\nLimit;500,00;EUR\n\n"
        "Hier stehen nur gebuchte Umsätze, keine vorgemerkten.\n",
        "Buchung;Valuta;Empfänger;Text;Saldo;Betrag;Währung",
        "{:02}.05.2023;30.05.2023;Markt;Lastschrift;1204;-12,50;EUR",
        "Kontostand;31.05.2023;;1.204,10;EUR",
    ),
    "american": (
        'Description,,Summary Amt.\nBeginning balance as of 05/01/2023,,"1,000.00"\n'
        'Total credits,,"20.00"\nEnding balance as of 05/31/2023,,"1,020.00"\n',
        "Date,Description,Amount,Running Bal.",
        '05/{:02}/2023,"CORNER SHOP 12","-4.50","1,020.00"',
        "",
    ),
    "british": (
        '"Account Name:","Current ****1234"\n"Account Balance:","£20.00"\n"Sort:","Newest"\n',
        '"Date","Payee","Paid out"',
        '"{:02} May 2023","Corner shop","£4.50"',
        '\n"Closing balance",,"£20.00"',
    ),
    "french": (
        "Téléchargement du 02/06/2023;\n\nM. DUPONT, JEAN\nSolde au 31/05/2023 1 204,10 €\n",
        "Date;Libellé;Montant;",
        "{:02}/05/2023;Boulangerie;-4,50;",
        "\nSolde au 31/05/2023;1 204,10",
    ),
    "indian": (
        "A BANK Ltd.,Page No: 1,Statement of accounts\nMR A KUMAR,,Branch: Pune\n*****,*****,*****",
        "Date,Narration,Ref,Withdrawal,Balance\n*****,*****,*****,*****,*****",
        "{:02}/05/23,UPI-SHOP,A17,45.00,1200.00",
        "*****,*****,*****,*****,*****\nSTATEMENT SUMMARY :-\n"
        "Opening Balance,Dr Count,Debits,Credits,Closing Bal\n2100.00,20,900.00,0.00,1200.00\n"
        "--- End Of Statement ---",
    ),
    "a wider station block": (
        "latitude,longitude,elevation,offset,timezone\n48.2,16.4,190.0,0,GMT\n",
        "time,temperature,rain\niso8601,°C,mm",
        "2023-05-{:02}T00:00,14.5,0.2",
        "",
    ),
    "a station block as wide": (
        "station,latitude,longitude\n1103,48.2,16.4\n",
        "time,temperature,rain\n,[°C],[mm]",
        "2023-05-{:02},14.5,0.2",
        "",
    ),
    "a station with other delimiters": (
        "Station: Hill Top, North\nPosition: 48.2, 16.4\nHeight: 190 m\nSource | our own\n_______",
        "day\twind\train\n\tm/s\tmm\n--------------------",
        "{}\t3.5\t0.2",
        "",
    ),
    "a station above numbers alone": (
        "Station,Hill\nLatitude,48.2\nHeight,190\n",
        "hour,temperature",
        "{},14.5",
        "",
    ),
    "words alone": (
        "Stock list\nShop,North\nMade by,Ann\nFor our own use",
        "item,colour,size",
        "part-{},red,large",
        "",
    ),
}


def table_of(content):
    content = content.encode() if isinstance(content, str) else content
    return tables.read(content, tables.FileOptions(), Limits())[0]


def cells(table):
    rows = zip(*map(tables.as_list, table.columns), strict=True)
    return [[cell.strip() for cell in row] for row in rows]


@pytest.mark.parametrize("count", [6, 28, 150])
@pytest.mark.parametrize("form", ["as it is", "padded", "xlsx"])
@pytest.mark.parametrize("name", EXPORTS)
def test_the_table_is_found_between_a_preamble_and_a_footer(name, form, count):
    above, header, row, below = EXPORTS[name]
    delimiter = next(each for each in "\t;," if each in header)
    rows = [row.format(1 + n % 28) for n in range(count)]
    content = "\n".join([above, header, *rows, below])
    grid = list(csv.reader(content.split("\n"), delimiter=delimiter))
    if form == "padded":
        width, text = max(map(len, grid)), io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows(r + [""] * (width - len(r)) for r in grid)
        content = text.getvalue()
    table = table_of(workbook(s=grid) if form == "xlsx" else content)

    def split(line):
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter)) if cell]

    assert table.names == split(header.split("\n")[0])
    assert cells(table) == [split(row) for row in rows]
    assert table.lines[0] == f"{above}\n{header}".count("\n") + 2


def test_one_row_to_predict_is_found_below_a_preamble():
    above, header, row, below = EXPORTS["german"]
    data = read("\n".join([header, *[row.format(13), row.format(14) + "O"] * 4]))
    rows = reread(data, "\n".join([above, header, row.format(15), below]))
    assert rows.listed_lines == [above.count("\n") + 3]


@pytest.mark.parametrize(
    "odd", ["low,3,a\nlow,high,b", "low,high,b", ",,b\nlow,high,b", ",,a\nsome,some,z"]
)
def test_words_in_the_first_rows_do_not_make_them_a_preamble(odd):
    table = table_of(f"p,q,y\n{odd}\n" + "1,2,a\n3,4,b\n" * 5)
    assert (table.names, table.rows) == (["p", "q", "y"], 11 + odd.count("\n"))


@pytest.mark.parametrize("last", [",shop,4.5,a", "soon,shop,4.5,a", "2023-05-09,,,"])
def test_an_odd_last_row_is_no_footer(last):
    assert table_of("day,payee,sum,y\n" + "2023-05-01,shop,1.5,a\n" * 8 + last).rows == 9


def test_a_last_message_with_a_colon_is_no_footer():
    assert table_of("subject,n,y\n" + "Re: hello,1,a\n" * 8 + "Re: bye,,b").rows == 9


@pytest.mark.parametrize("last", ["2023-05-09,sh", "2023-05-09 10:1", "2023-0"])
def test_a_cut_off_row_is_no_footer(last):
    with pytest.raises(InvalidData, match="ragged"):
        table_of("day,payee,sum,y\n" + "2023-05-01,shop,1.5,a\n" * 8 + last)


@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_a_name_that_comes_again_is_numbered(form):
    steps = "1. Log in, then out\n\n2. See; it fails"
    header = ["Tag", "Tag", "Tag (2)", "Steps", "Tag", "y"]
    rows = [header, *[["a", "b", "c", steps, "d", "p"], ["e", "f", "g", "None", "h", "q"]] * 3]
    csv.writer(text := io.StringIO()).writerows(rows)
    table = table_of(workbook(s=rows) if form == "xlsx" else text.getvalue())
    assert table.names == ["Tag", "Tag (3)", "Tag (2)", "Steps", "Tag (4)", "y"]
    assert cells(table) == rows[1:]


@pytest.mark.parametrize("title", ["", "Our open faults\n"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_the_lines_of_a_cell_do_not_choose_the_delimiter(delimiter, title):
    steps = "- Log in now\n- Wait, then go\n- See it fail\n- Log out again"
    rows = [["key", "steps", "y"], *([f"K-{n}", steps, "ab"[n % 2]] for n in range(40))]
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    assert cells(table_of(title + text.getvalue())) == rows[1:]


def test_columns_of_tags_are_not_taken_for_the_label():
    assert read("Label,Label,Priority\n" + "ui,web,High\napi,,Low\n" * 3).schema.label == "Priority"


def test_rows_to_predict_number_their_names_alike():
    data = read("n,n,y\n1,10,a\n2,20,b\n" * 2)
    assert data.schema.names == ["n", "n (2)"]
    assert reread(data, "n,n\n3,30\n").values.dense.tolist() == [[3, 30]]
