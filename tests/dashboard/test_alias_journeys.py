"""An alias's own page, while its model moves."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.dashboard.steps import (
    PHONE,
    assert_fits,
    assert_plotted,
    card,
    downloaded,
    drop,
    press,
    serve,
    trained,
)
from tests.samples import blobs, csv_of
from tests.server import Server
from tests.service.conftest import production

__all__ = ["production"]
pytestmark = pytest.mark.slow

X, y = blobs(300, spread=0.3)
NAMES = [*"pqrs"]
WRONG = np.where(np.arange(300) % 11, y, (y + 1) % 3)  # 28 of them
FILE = b"# exported\n" + csv_of(X.tolist(), ["abc"[c] for c in WRONG], [*NAMES, "label"])


def confirm(page, verb):
    press(page.get_by_role("dialog"), verb)


def test_an_alias_moves_only_when_confirmed_and_says_what_its_removal_loses(page, server, refusals):
    old, new = (server.train(*blobs(), "euclidean", name=name) for name in ("old", "new"))
    serve(server, "live", old)
    page.goto(f"/#/models/{new['id']}/live")
    page.get_by_role("textbox", name="Alias").fill("live")
    press(page, "Set alias")
    press(page, "Cancel")
    assert server.get("live")["id"] == old["id"]
    press(page, "Set alias")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("from “old”.* to “new”"))
    press(page, "Move")
    expect(card(page, "History")).to_contain_text("Pointed at “old”")

    press(page, "Remove")
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.go_forward()
    press(page, "Remove")
    expect(page.get_by_role("dialog")).to_contain_text("Its history, its live error")
    serve(server, "live", old)
    confirm(page, "Remove")
    expect(page.get_by_role("alert")).to_contain_text("moved to another model meanwhile")
    refusals.append(412)
    press(page, "Reload")
    expect(page.get_by_text("An alias of “old”")).to_be_visible()
    press(page, "Remove")
    confirm(page, "Remove")
    expect(page.get_by_role("heading", level=1)).to_have_text("Aliases")
    assert server.http.get("/aliases/live").status_code == 404


def test_wrong_labels_are_listed_by_line_corrected_and_rolled_back(page, server, refusals):
    page.set_viewport_size(PHONE)
    serve(server, "mended", model := trained(server, FILE, algorithm="euclidean"))
    page.goto("/#/models/mended/labels")
    expect(page.get_by_text("28 rows of 300 in doubt")).to_be_visible()
    listed = downloaded(page, "Download as CSV").splitlines()[1:]
    assert {int(line.split(",")[1]) for line in listed} == {row + 3 for row in range(0, 300, 11)}
    press(page, "Show all 28")
    for line, choice in {14: "c", 25: "Remove the row", 36: "a"}.items():
        page.get_by_label(f"Correct Line {line}", exact=True).select_option(choice)
    assert_fits(page)
    server.http.post("/aliases/mended/examples?wait=30", json={"remove_rows": [33]})  # line 36
    press(page, "Apply 3 corrections")
    confirm(page, "Apply")
    expect(page.get_by_text("25 rows of 298 in doubt")).to_be_visible()
    refusals.append(422)

    added = csv_of((X[1:5] + 0.01).tolist(), [*"bcac"], [*NAMES, "label"])
    server.http.post("/aliases/mended/examples?wait=30", content=added)
    page.reload()
    press(page, "Show all 26")
    expect(page.get_by_role("rowheader", name="Added later, no. 4")).to_be_visible()
    press(page, "Is it any good?", "link")
    expect(card(page, "Verdict")).to_contain_text(model["evaluation"]["verdict"])
    expect(card(page, "Verdict")).to_contain_text("wrong on 25.0% of 4 answers")
    press(page, "Is it still right?", "link")
    expect(card(page, "History")).to_contain_text("1 relabelled, 1 removed")
    drop(
        page.locator("h1"), csv_of(np.add(X, [0, 9, 0, 0]).tolist(), names=NAMES).decode(), "x.csv"
    )
    expect(page.get_by_role("table", name="Drift").locator("tbody tr").first).to_contain_text(
        "qYes"
    )
    assert_fits(page)
    page.get_by_role("button", name="Roll back").last.click()
    confirm(page, "Move")
    expect(card(page, "History").locator("tbody tr").first).to_contain_text("Pointed at")
    assert server.get("mended")["id"] == model["id"]


def test_a_candidate_is_tried_by_segment_and_switched_to(page, server):
    page.set_viewport_size(PHONE)
    labels = [*NAMES, "label"]
    muddled = csv_of(X[:150].tolist(), np.where(y[:150] == 0, "a", "b"), labels)
    sound = csv_of(X[:150].tolist(), ["abc"[c] for c in y[:150]], labels)
    serve(
        server, "tried", trained(server, muddled, algorithm="euclidean", name="muddled"), log_days=1
    )
    better = trained(server, sound, algorithm="euclidean", name="sound")

    def answer(rows):
        ids = [f"n{row}" for row in rows]
        server.predict({"id": "tried"}, X[rows], ids=ids)
        body = {"ids": ids, "y": ["abc"[c] for c in y[rows]]}
        server.http.post("/aliases/tried/examples?wait=30", json=body).raise_for_status()

    answer(range(150, 240))
    page.goto("/#/aliases/tried/live")
    expect(card(page, "Live error")).to_contain_text("“muddled” was wrong on 33.3% of 90 answers")
    page.get_by_label("Column", exact=True).select_option("label")
    expect(
        page.get_by_role("table", name="Segments").get_by_role("row", name="c 30")
    ).to_contain_text("100.0%")
    page.get_by_label("Candidate").select_option(better["id"])
    press(page, "Try it")
    expect(page.get_by_text("That model is better")).to_be_visible()
    assert_fits(page)
    press(page, "Switch to it")
    confirm(page, "Move")
    expect(page.get_by_text("An alias of “sound”")).to_be_visible()
    answer(range(240, 300))
    page.reload()
    expect(page.locator("td[data-title=Wrong]")).to_have_text(["33.3%", "0.0%"])
    assert_plotted(card(page, "Live error"))


def test_the_rows_that_an_alias_asks_about_are_labelled_from_its_log(page, server):
    page.set_viewport_size(PHONE)
    serve(server, "asking", trained(server, FILE, algorithm="euclidean"), log_days=1)
    server.predict({"id": "asking"}, X[:40] + 1, ids=[f"n{row}" for row in range(40)])
    page.goto("/#/aliases/asking/labels")
    press(page, "Ask about the rows that it has answered")
    first = page.get_by_role("table", name="Questions").locator("tbody tr").first
    name = first.get_by_role("rowheader").text_content()
    first.get_by_role("combobox").select_option("b")
    assert_fits(page)
    page.reload()
    press(page, "Learn from 1 label")
    confirm(page, "Apply")
    expect(page.get_by_text("301 rows · ")).to_be_visible()
    assert [row["label"] for row in server.get("asking", "/rows", id=name)["rows"]] == ["b"]


class TestOnPostgresqlWithTwoProcesses:
    @pytest.fixture
    def server(self, browser, production, tmp_path):
        variables = production.new_deployment()
        with Server(tmp_path, variables=variables, processes=2) as server:
            yield server

    def test_labels_are_corrected_while_feedback_arrives(self, page, server):
        serve(server, "busy", first := trained(server, FILE, algorithm="euclidean"), keep=2)
        stopping, rng = threading.Event(), np.random.default_rng(0)

        def keep_sending():
            sent = 0
            while sent < 12 or not stopping.is_set():
                rows = X[1:2] + rng.normal(scale=0.1, size=4)
                server.post_rows("/aliases/busy/examples", rows, ["b"], wait=30).raise_for_status()
                sent += 1
                stopping.wait(0.15)

        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(keep_sending)
            try:
                page.goto("/#/aliases")
                press(page, "busy", "link")
                press(page, "Teach it", "link")
                page.get_by_role("button", name="Show all").click()
                page.get_by_label("Correct Line 14", exact=True).select_option("c")
                press(page, "Similar rows", "link")
                expect(card(page, "Your row")).to_contain_text("Copy a training row")
                page.go_back()
                page.reload()
                press(page, "Apply 1 correction")
                confirm(page, "Apply")
                expect(page.get_by_text("27 rows of")).to_be_visible()
            finally:
                stopping.set()
            sending.result()
        assert server.get("busy", "/rows", cursor=11, limit=1)["rows"][0]["label"] == "c"
        press(page, "Is it still right?", "link")
        expect(card(page, "History").locator("tbody tr")).to_have_count(3)
        page.get_by_role("button", name="Roll back").last.click()
        confirm(page, "Move")
        expect(page.get_by_text("300 rows · ")).to_be_visible()
        assert server.get("busy")["id"] == first["id"]
