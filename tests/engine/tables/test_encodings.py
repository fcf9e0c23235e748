"""Bytes become the text that was written, or an error that names the line."""

import pytest

from engine.errors import Unreadable
from tests.engine.tables.reading import labels, read

WESTERN = [
    "café",
    "à",
    "Århus",
    "Grüße",
    "€5 off",
    "it’s",
    "•••• 12 ••••••",
    "«\u00a0été\u00a0»",
    "äöüß",
]


def table(words, rows=2, name="n"):
    return f"{name},y\n" + "".join(f"{n}.5,{words[n % len(words)]}\n" for n in range(rows))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", WESTERN)
def test_one_western_word_is_enough(word, encoding):
    data = read(table([word, "b"]).encode(encoding))
    assert (data.schema.names, labels(data)) == (["n"], [word.replace("\u00a0", " "), "b"])
    assert data.schema.format.encoding == encoding.removesuffix("-sig")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_header_may_start_as_an_image_does(encoding):
    assert labels(read(table(["é", "b"], name="BMI").encode(encoding))) == ["é", "b"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_come_last_in_a_long_file(encoding):
    assert labels(read((table("ab", 30_000) + "1,é").encode(encoding)))[-1] == "é"


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", ["Wrocław", "Białystok", "Gdańsk"]),
        ("cp1250", ["Děčín", "Příbram", "Plzeň"]),
        ("cp1250", ["Győr", "Gödöllő", "Pécs"]),
        ("cp1254", ["Aydın", "Muğla", "Eskişehir"]),
        ("big5hkscs", ["臺北市", "高雄市", "花蓮縣"]),
        ("cp932", ["食費", "交通費", "光熱費"]),
        ("cp1251", ["Одежда", "Аптека", "Книги"]),
        ("cp1253", ["τρόφιμα", "καύσιμα", "βιβλία"]),
        ("cp932", ["りんご", "ラーメン", "野菜"]),
        ("cp949", ["사과", "식료품", "교통"]),
        ("gb18030", ["日用百货", "医疗健康", "教育培训"]),
    ],
)
def test_other_code_pages_are_recognised(encoding, words):
    data = read(table(words, 30).encode(encoding))
    assert (labels(data)[:3], data.schema.format.encoding) == (words, encoding)


@pytest.mark.parametrize(
    "words",
    [
        ["España", "Logroño", "¿Qué?", "1º", "2ª"],
        ["Forlì", "Città", "Caffè", "Cefalù", "Può"],
        ["Sète", "cœur", "Noël", "où", "coût"],
        ["Søren", "João", "Zoë", "Guðrún", "Ações"],
        ["Þórshöfn", "Garðabær", "Mývatn", "Ísafjörður"],
        ["£m", "20°C", "µg", "m³", "½ pint"],
    ],
)
def test_western_words_stay_western(words):
    assert labels(read(table(words, 30).encode("cp1252")))[: len(words)] == words


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32"])
def test_a_byte_order_mark_outweighs_the_words(encoding):
    words = ["日用百货", "医疗健康", "教育培训"]
    assert labels(read(table(words, 3).encode(encoding))) == words


@pytest.mark.parametrize("options", [{}, {"encoding": "utf-8"}])
@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_a_bad_byte_in_utf8_is_refused_by_line(options, ending):
    content = table(["é", "b"]).encode() + b"3,\xe9\n4,b\n"
    with pytest.raises(Unreadable, match="Line 4 is not valid utf-8, at the byte 0xE9"):
        read(content.replace(b"\n", ending), **options)


def test_a_named_encoding_is_the_only_one_tried():
    assert labels(read(table(["Łódź", "b"]).encode("cp1250"), encoding="cp1250")) == ["Łódź", "b"]
    with pytest.raises(Unreadable, match="Line 3 is not valid ascii"):
        read(table(["a", "é"]), encoding="ascii")


def test_binary_data_is_no_table_rather_than_bad_text():
    with pytest.raises(Unreadable, match="binary data"):
        read(bytes(range(256)))
