"""Dated tables, lists of customers, large files and cards, each at the width of a phone."""

import io

import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks import simulations
from tests.dashboard.steps import (
    PHONE,
    WINE,
    assert_fits,
    card,
    choose,
    downloaded,
    drop,
    press,
    trained,
)
from tests.samples import ROOT, blobs, csv_of
from tests.server import ENDLESS

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def on_a_phone(page):
    page.set_viewport_size(PHONE)


def shown_model(page, server):
    return server.get(page.url.split("/")[5])


def test_a_dated_table_is_scored_on_later_rows_unless_that_is_changed(page, server):
    page.goto("/#/new/model")
    choose(page, simulations.seasons(seed=0)[::4].to_csv(index=False).encode())
    expect(page.get_by_label("Time column")).to_contain_text("Detected: date")
    expect(page.get_by_text("will be scored on later rows, by “date”")).to_be_visible()
    assert_fits(page)
    press(page, "Train")
    expect(card(page, "Over time").locator(".chart path.curve")).to_have_count(2)
    assert_fits(page)
    press(page, "Change how it is trained", "link")
    page.get_by_label("Time column").select_option("None")
    expect(page.get_by_text("will be scored on rows that are held out at random")).to_be_visible()
    press(page, "Train")
    expect(card(page, "Verdict")).to_contain_text("held out at random")
    assert shown_model(page, server)["evaluation"]["split"]["kind"] == "random"


def test_a_list_of_customers_is_reviewed_by_keyboard_and_cleaned(page, server):
    customers = pd.read_csv(ROOT / "examples/customers.csv", dtype=str)
    truth = dict(zip(customers.iloc[:, 0], customers.iloc[:, -1], strict=True))
    page.goto("/")
    drop(page.locator("h1"), customers.iloc[:, :-1].to_csv(index=False), "customers.csv")
    page.get_by_label("What to do").select_option("Find duplicates")
    expect(page.get_by_label("Label to predict")).to_have_count(0)
    press(page, "Train")
    press(page, "Same or different?", "link")
    expect(page.locator(".pair mark").first).to_be_visible()
    assert_fits(page)
    page.keyboard.press("s")
    page.keyboard.press("u")
    answers = {}
    for number in range(1, 7):
        expect(page.get_by_role("main").get_by_text(f"Pair {number} of")).to_be_visible()
        a, b = page.locator(".pair thead th").all_text_contents()
        answers[a, b] = truth[a] == truth[b]
        page.keyboard.press("s" if answers[a, b] else "d")
    first = page.url
    page.reload()
    press(page, "Learn from 6 answers")
    expect(page).not_to_have_url(first)

    press(page, "Entities", "link")
    everyone = pd.read_csv(io.StringIO(downloaded(page, "Download every record")), index_col="id")
    assert {(a, b): everyone.entity[a] == everyone.entity[b] for a, b in answers} == answers
    cleaned = pd.read_csv(io.StringIO(downloaded(page, "Download the cleaned list")))
    assert sorted(cleaned.entity) == sorted(set(everyone.entity))
    fewest = everyone.isna().sum(axis=1).groupby(everyone.entity).min()
    assert cleaned.isna().sum(axis=1).tolist() == fewest[cleaned.entity].tolist()
    page.get_by_label("Find", exact=True).fill(
        everyone[everyone.entity.duplicated()].email.dropna().iloc[0]
    )
    expect(page.get_by_role("table", name="Entities").locator("tbody tr")).to_have_count(1)
    assert_fits(page)


def test_a_file_is_scored_as_a_batch_and_a_card_opens(page, server):
    model = trained(server, WINE.read_bytes(), algorithm="rca", name="wine")
    page.goto(f"/#/models/{model['id']}/predict")
    page.get_by_label("Score it as a batch").check()
    choose(page, WINE.read_bytes() + b"1,2\n", "cellar.csv")
    expect(card(page, "The predictions")).to_contain_text("1 of 176 rows could not be read")
    assert len(downloaded(page, "Download as CSV").splitlines()) == 177
    assert_fits(page)
    press(page, "Batches", "link")
    expect(page.get_by_role("row", name="cellar")).to_contain_text("Ready")

    page.goto(f"/#/models/{model['id']}")
    with page.expect_popup() as opened:
        press(page, "Open its card")
    expect(opened.value.get_by_text(model["evaluation"]["verdict"])).to_be_visible()
    expect(opened.value.locator("dl")).to_have_css("display", "grid")  # the policy allows its style
    page.get_by_label("Column", exact=True).select_option("alcohol")
    expect(page.get_by_role("table", name="Segments").locator("tbody tr")).to_have_count(5)
    assert_fits(page)


def test_a_file_with_no_readable_row_says_so_and_offers_the_remedy(page, server, refusals):
    model = trained(server, csv_of(*blobs(width=2), names=["a", "b", "label"]), algorithm="rca")
    page.goto(f"/#/models/{model['id']}/predict")
    choose(page, b"Readings\n\na,b\n1,n.k.\n2,n.k.\n")
    expect(page.get_by_role("alert")).to_contain_text(
        "No row of this file could be read. In line 4"
    )
    expect(page.get_by_role("alert")).not_to_contain_text("Category")
    press(page, "set “Missing values”")
    page.keyboard.type("n.k.")
    page.keyboard.press("Tab")
    expect(page.get_by_text("2 rows got an answer")).to_be_visible()
    refusals.append(422)


def test_a_copy_of_the_label_gives_way_and_a_comparison_keeps_its_warnings(page, server):
    rows = [[row % 7, row % 5, row * 1.5, f"{row * 3}.25"] for row in range(120)]
    file = csv_of(rows, names=["size", "kind", "price", "price_in_francs"])
    page.goto("/#/new/comparison")
    choose(page, file)
    expect(
        page.get_by_text("Check 1 column below: price. The scores may be false.")
    ).to_be_visible()
    expect(page.get_by_label("MLKR")).to_be_checked()
    page.get_by_label("Auto", exact=True).uncheck()
    page.get_by_label("Random splits").fill("2")
    press(page, "Compare")
    expect(card(page, "Errors")).to_be_visible()
    expect(page.get_by_text("alone gives the label")).to_be_visible()

    press(page, "Back to your choices", "link")
    expect(page.get_by_label("Auto", exact=True)).not_to_be_checked()
    press(page, "price: predict this instead")
    expect(page.get_by_label("Label to predict")).to_have_value("price")
    expect(page.get_by_label("Use price_in_francs as")).to_have_value("ignore")
    expect(page.locator(".notice")).to_have_count(0)


def test_a_cancelled_job_leads_back_to_its_own_choices(page, server):
    blocker = server.submit(*blobs(), **ENDLESS)
    jobs = []
    page.goto("/")
    for column in ("ash", "hue"):
        press(page, "Models", "link")
        press(page, "New model", "link")
        choose(page, WINE.read_bytes())
        page.get_by_label(f"Use {column} as").select_option("Ignore")
        press(page, "Train")
        press(page, "Cancel the job")
        expect(card(page, "The job was cancelled")).to_be_visible()
        jobs.append(page.url)
    server.http.delete(f"/models/{blocker}")
    for reloaded in (False, True):
        page.goto(jobs[0])
        press(page, "Back to your choices", "link")
        if reloaded:
            page.reload()
            choose(page, WINE.read_bytes())
        expect(page.get_by_label("Use ash as")).to_have_value("ignore")
        expect(page.get_by_label("Use hue as")).to_have_value("")
