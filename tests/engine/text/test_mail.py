"""A model reads of a message what a person would."""

import pandas as pd
import pytest

from engine.stored import schema
from engine.text.mail import as_read
from tests.engine.tables.reading import read, reread

NEW, OLD = "My parcel is late", "I was charged twice for the same order"
WROTE = "On Tue, 4 Mar 2025 at 09:12, Ann Lee <ann@example.com> wrote:"
HEADERS = "From: Ann Lee\nSent: 4 March 2025 09:12\nTo: Help\nSubject:"
STYLE = "<style>" + "td {margin: 0} " * 1000 + "</style>"


def seen(text):
    return " ".join(as_read(text).split())


@pytest.mark.parametrize(
    "sent",
    [
        f"<!DOCTYPE html><html><head><title>Mail</title>{STYLE}</head><body>{NEW}</body></html>",
        "<p>My par<b>cel</b></p><p>is&nbsp;l&#97;te<script>if (a < b) go()</script><!-- x -->",
        f'<div style="display:none"><p>Preview</p></div><span hidden>x</span><div>{NEW}',
        "My parcel<br>is late",
        "My parcel is&nbsp;late",
        f"{NEW}\r\n\r\n{WROTE}\r\n> {OLD}\r\n>> Hello",
        f"{NEW}\n{WROTE.replace('<ann', chr(10) + '<ann')}\n{OLD}",
        f"Ann wrote:\n> {NEW}",
        f"{NEW} {WROTE} {OLD}",
        f"{WROTE}\n> {OLD}\n\n{NEW}",
        f"> {OLD}\nMy parcel\n> {OLD}\nis late",
        f"{NEW}\n---Original Message-----\n{HEADERS} Bill\n{OLD}",
        f"{NEW}\n-----Original Message-----\n{OLD}",
        f"{NEW}\n\n{HEADERS} Bill\n\n{OLD}",
        f"{NEW}\nAm 04.03.2025 um 09:12 schrieb Ann Lee:\n> Danke",
        f"<div>{NEW}</div><div>On 4 Mar 2025, Ann wrote:</div><blockquote><p>{OLD}</blockquote>",
        f"<blockquote>{OLD}<blockquote>Hello</blockquote></blockquote>{NEW}",
        f"---------- Forwarded message ---------\n{HEADERS}\n{NEW}\n{WROTE}\n> {OLD}",
        f"{WROTE}\n> {NEW}\n> {WROTE}\n>> {OLD}",
    ],
)
def test_only_the_newest_visible_words_are_read(sent):
    assert seen(sent) == NEW


@pytest.mark.parametrize("note", ["FYI, see below.", "Thanks,\nBob", "Sent from my phone"])
def test_a_note_that_says_nothing_is_read_with_what_it_forwards(note):
    sent = f"{note}\nBegin forwarded message:\n{HEADERS} Delay\n{NEW}\n{WROTE}\n> {OLD}"
    assert seen(sent) == " ".join([*note.split(), "Delay", NEW])


@pytest.mark.parametrize(
    "text",
    [
        "",
        "if a < b and c > d, or a<b and c>d",
        "List<String> fails for <ann@example.com>",
        "Why is `<div>x</div>` not centred?",
        "the <br> tag and the <table> element",
        "It fails:\n>>> import this and that and more\nImportError",
        "I ran\n> npm install --save left-pad right now\nand it hung",
        "Dose:\n> 5 mg in the morning and at night\n< 2 mg otherwise",
        "On 3 May 2024 my doctor wrote: rest for a week",
        "On the form I wrote:\nno allergies",
        "Trip\nFrom: Leeds\nTo: York\nDate: Monday",
        "Enquiry\nFrom: Ann\nDate: Monday\nSubject: Bill\nIt is too high",
        f"Message-ID: 17\n{HEADERS} Bill\n\nIt is too high",
        'print("<b>done</b>") shows the tags',
        "R&D at example.com/?a=1&copy=2&notes;",
    ],
)
def test_plain_text_is_read_whole(text):
    assert seen(text) == " ".join(text.split())


def test_endless_nesting_is_not_followed():
    assert seen(f"<p>{NEW}" + "<div></x>" * 100_000 + OLD) == NEW


def test_a_model_reads_later_rows_as_it_read_its_own_and_keeps_them_as_sent():
    sent = [f"<html>{STYLE}<p>{NEW}, number {row}</p></html>" for row in range(8)]
    data = read(pd.DataFrame({"body": sent, "y": [*"ab"] * 4}).to_csv(index=False))
    assert not data.warnings
    assert data.values.cell(0, 0) == sent[0]
    later = reread(data, [{"body": sent[1]}, "no record"], skip_errors=True).values
    for values in later, schema.load(schema.dump(later)):
        assert values.texts(0).normalized() == [f"{NEW}, number 1", ""]


def test_a_model_that_was_stored_with_no_word_on_its_reading_reads_verbatim():
    sent = [f"<p>{NEW}, number {row}</p>" for row in range(8)]
    stored = schema.dump(read(pd.DataFrame({"body": sent, "y": [*"ab"] * 4}).to_csv(index=False)))
    del stored["schema"]["features"][0]["verbatim"], stored["values"]["blocks"][0]["verbatim"]
    data = schema.load(stored)
    assert data.values.texts(0).normalized() == sent
    assert reread(data, [{"body": sent[0]}]).values.texts(0).normalized() == sent[:1]
