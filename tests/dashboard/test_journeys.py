import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.samples import ROOT, blobs, csv_of
from tests.server import ENDLESS

pytestmark = pytest.mark.slow

WINE = ROOT / "examples/wine.csv"
PHONE = {"width": 375, "height": 700}


def card(page, title):
    return page.get_by_role("region", name=title)


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def choose(page, content, name="rows.csv"):
    file = {"name": name, "mimeType": "text/csv", "buffer": content}
    page.get_by_label("Choose a file").set_input_files(file)


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(60):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"The keyboard does not reach {target}")


def assert_fits(page):
    expect(page.get_by_text("Loading…")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_a_dropped_file_becomes_a_model_whose_results_are_the_services(page, server):
    page.goto("/")
    press(page, "New model", "link")
    dropped = page.evaluate_handle("new DataTransfer()")
    dropped.evaluate("(to, text) => to.items.add(new File([text], 'wine.csv'))", WINE.read_text())
    page.get_by_text("Drop a file here").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.get_by_label("Label to predict")).to_have_value("cultivar")
    page.get_by_label("Use ash as").select_option("Ignore")
    expect(page.get_by_text("175 rows · 12 features · 3 classes")).to_be_visible()
    press(page, "Train")

    expect(card(page, "The learned space").locator(".chart .point")).to_have_count(175)
    expect(page.get_by_role("heading", level=1)).to_have_text("wine")
    model = server.get(page.url.rpartition("/")[2])
    scores, upper = model["evaluation"], server.get(model, "/bound")["holdout"]["upper"]
    figures = [f"{share:.1%}" for share in (scores["error"], scores["baseline_error"], upper)]
    expect(page.locator(".stat .value")).to_contain_text(figures)
    expect(page.locator(".matrix tbody td")).to_have_text(
        list(map(str, np.ravel(scores["confusion"])))
    )
    expect(card(page, "Margins").locator(".chart .curve")).to_have_count(2)
    expect(card(page, "How far to trust it")).to_contain_text(f"at most {upper:.1%} of new rows")
    importance = server.get(model, "/metric")["importance"]
    first = {
        "Feature importance": max(importance, key=importance.get),
        "Suspect labels": str(server.get(model, "/margins")["suspects"][0]["row"]),
    }
    for title, name in first.items():
        expect(card(page, title).get_by_role("rowheader").first).to_have_text(name)

    press(page, "Training", "link")
    expect(card(page, "What auto chose")).to_contain_text(model["scaling"].capitalize())
    expect(card(page, "What it tried").get_by_role("row").nth(1)).to_contain_text("chosen")


def test_a_refused_label_or_option_is_explained_and_can_be_changed(page, refusals):
    page.goto("/#/new/model")
    choose(page, b"%PDF-1.7")
    expect(page.get_by_role("alert")).to_contain_text("it is a PDF document")
    rows = [["ab"[row % 2], row % 7, row + 0.25] for row in range(30)]
    choose(page, csv_of(rows, names=["kind", "size", "price"]))
    expect(page.get_by_label("Label to predict")).to_have_value("price")
    page.get_by_label("Label to predict").select_option("kind")
    expect(page.get_by_text("30 rows · 2 features · 2 classes")).to_be_visible()
    page.get_by_label("Missing values").fill("NA, b")
    page.keyboard.press("Tab")
    expect(page.get_by_role("alert")).to_contain_text("only one class")
    page.get_by_label("Missing values").fill("")
    page.keyboard.press("Tab")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_text("More options").click()
    page.get_by_label("Neighbours (k)").fill("500")
    press(page, "Train")
    expect(card(page, "3. Train").get_by_role("alert")).to_contain_text("500")
    refusals += [400, 422]


@pytest.mark.parametrize("task", ["numbers", "pairs"])
def test_a_model_without_classes_has_its_pages(page, server, task):
    X, _ = blobs(200)
    pairs = [{"a": a, "b": a + 1 + a % 3, "same": a % 3 == 2} for a in range(190)]
    given = {"y": X[:, 0].tolist()} if task == "numbers" else {"pairs": pairs}
    model = server.http.post("/models?wait=60", json={"X": X.tolist()} | given).json()
    page.goto(f"/#/models/{model['id']}")
    expect(card(page, "Is it any good?")).to_contain_text(model["evaluation"]["verdict"])
    press(page, "Training", "link")
    expect(card(page, "Columns")).to_be_visible()
    if task == "numbers":
        press(page, "Try a row", "link")
        page.get_by_label("x0").fill("1.5")
        press(page, "Predict")
        expect(card(page, "Prediction").locator("output")).to_have_text(re.compile(r"^1\.[45]"))


def test_a_job_shows_its_progress_and_can_be_cancelled_then_deleted(page, server):
    model_id = server.submit(*blobs(), name="endless", **ENDLESS)
    page.goto("/")
    expect(page.get_by_role("row", name="endless")).to_contain_text("Running")
    press(page, "endless", "link")
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(card(page, "Training").get_by_role("status")).to_have_text("Learning")
    press(page, "Cancel the job")
    expect(card(page, "The job was cancelled")).to_be_visible()
    press(page, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_role("heading", level=1)).to_have_text("Models")
    assert server.http.get(f"/models/{model_id}").status_code == 404


def test_a_page_that_loses_the_service_waits_and_then_carries_on(page, server, refusals):
    model_id = server.submit(*blobs(), **ENDLESS)

    def refuse(route):
        refusals.append(503)
        route.fulfill(status=503, json={"code": "unavailable", "detail": "The database is down."})

    page.route(re.compile("wait="), refuse)
    page.goto(f"/#/models/{model_id}")
    expect(page.get_by_text("Waiting for the service to answer")).to_be_visible()
    page.unroute_all(behavior="wait")
    server.http.post(f"/models/{model_id}/cancel")
    expect(card(page, "The job was cancelled")).to_be_visible()


def test_the_keyboard_alone_trains_predicts_and_sets_an_alias(page, server):
    def enter(target, typed=""):
        tab_to(page, target)
        page.keyboard.type(typed)
        page.keyboard.press("Enter")

    page.goto("/")
    enter(page.get_by_role("link", name="New model"))
    with page.expect_file_chooser() as chooser:
        enter(page.get_by_label("Choose a file"))
    rows = [
        [row % 2 * 10 + row / 100, ["red", "blue"][row % 2], "ab"[row % 2]] for row in range(20)
    ]
    file = csv_of(rows, names=["size", "colour", "label"])
    chooser.value.set_files({"name": "typed.csv", "mimeType": "text/csv", "buffer": file})
    expect(page.get_by_label("Label to predict")).to_have_value("label")
    tab_to(page, page.get_by_label("Metric"))
    page.keyboard.type("Euc")
    enter(page.get_by_role("button", name="Train"))

    enter(page.get_by_role("link", name="Try a row"))
    expect(page.locator("datalist option")).to_have_count(2)
    tab_to(page, page.get_by_label("size"))
    page.keyboard.type("10.07")
    enter(page.get_by_label("colour"), "blue")
    expect(page.locator("#announcer")).to_have_text("The prediction is b.")
    nearest = page.get_by_role("table", name="Neighbours").locator("tbody tr > *")
    expect(nearest).to_have_text(["7", "b", "0.000", "1.000"])

    enter(page.get_by_role("link", name="Aliases"))
    enter(page.get_by_role("textbox", name="Alias"), "by-keyboard")
    expect(page.get_by_role("rowheader", name="by-keyboard")).to_be_visible()
    assert server.get("by-keyboard")["name"] == "typed"


def test_an_alias_moves_only_when_confirmed_and_keeps_its_model(page, server, refusals):
    old, new = (server.train(*blobs(), "euclidean", name=name) for name in ("old", "new"))
    server.http.put("/aliases/live", json={"model_id": old["id"]})
    page.goto(f"/#/models/{new['id']}/aliases")
    page.get_by_role("textbox", name="Alias").fill("live")
    press(page, "Set alias")
    press(page, "Cancel")
    assert server.get("live")["id"] == old["id"]
    press(page, "Set alias")
    press(page, "Move")
    expect(page.get_by_role("link", name="Previous model")).to_be_visible()
    press(page, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_role("alert")).to_contain_text("live")
    refusals.append(409)
    press(page, "Remove live")
    press(page, "Remove")
    expect(page.get_by_text("No alias points at this model.")).to_be_visible()


def test_a_comparison_ranks_the_methods_that_were_ticked(page, server):
    page.set_viewport_size(PHONE)
    page.goto("/#/comparisons")
    press(page, "New comparison", "link")
    page.get_by_label("Choose a file").set_input_files(WINE)
    for method in ("LMNN", "FrobMetric"):
        page.get_by_label(method).uncheck()
    page.get_by_label("Random splits").fill("2")
    assert_fits(page)
    press(page, "Compare")
    expect(card(page, "Errors").get_by_role("rowheader")).to_have_count(2)
    job = server.http.get(f"/comparisons/{page.url.rpartition('/')[2]}").json()
    lowest = min(result["error"] for result in job["results"])
    expect(card(page, "Errors")).to_contain_text(f"has the lowest error, {lowest:.1%}")
    expect(card(page, "Is the difference real?")).to_contain_text(
        f"{job['pairs'][0]['p_value']:.3f}"
    )
    assert_fits(page)


def test_a_key_is_asked_for_until_it_is_right_and_stays_in_the_tab(stranger, refusals):
    page = stranger
    page.goto("/")
    for failures, key in enumerate(["wrong", "reader"]):
        expect(page.get_by_text("not accepted")).to_have_count(failures)
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
    press(page, "New model", "link")
    page.reload()
    page.get_by_label("Choose a file").set_input_files(WINE)
    expect(page.get_by_role("alert")).to_contain_text("has the scope read, and this needs write")
    assert page.evaluate("[localStorage.length, document.cookie]") == [0, ""]
    press(page, "Forget key")
    assert page.evaluate("sessionStorage.length") == 0
    refusals += [401, 401, 403]


def test_markup_in_a_table_stays_text_on_every_page(page, server):
    markup = "<b>bold</b><img src=x>"
    rows = [[f"{markup}{row}", row % 2 + row / 50, f"{markup}{row % 2}"] for row in range(20)]
    page.goto("/#/new/model")
    choose(page, csv_of(rows, names=["id", markup, "label"]), "<i>name.csv")
    page.get_by_label("Metric").select_option("Euclidean")

    def assert_text_in(holder):
        expect(holder).to_contain_text(markup)
        expect(page.locator("main :is(b, i, img)")).to_have_count(0)

    assert_text_in(page.get_by_role("table"))
    press(page, "Train")
    for title in ("learned space", "Confusion matrix", "Feature importance", "Suspect labels"):
        assert_text_in(card(page, title))
    expect(page).to_have_title("<i>name · nearmargin")
    press(page, "Try a row", "link")
    press(page, "Predict")
    assert_text_in(page.get_by_role("table", name="Neighbours"))


def test_150_classes_and_384_features_stay_short_on_a_phone(page, server):
    rng, codes = np.random.default_rng(0), np.arange(900) % 150
    X = (rng.normal(size=(150, 384))[codes] + rng.normal(scale=2, size=(900, 384))).round(2)
    model = server.train(X, [f"intent_{code}" for code in codes], "euclidean")
    page.set_viewport_size(PHONE)
    page.goto(f"/#/models/{model['id']}")
    expect(page.get_by_role("table", name="Commonest mistakes")).to_be_visible()
    page.get_by_label("Highlight").select_option("intent_7")
    expect(page.locator(".chart .point:not(.other)")).to_have_count(6)
    assert_fits(page)
    assert page.evaluate("document.documentElement.scrollHeight") < 6 * PHONE["height"]

    press(page, "Try a row", "link")
    page.get_by_label("384 values").fill(str(X[7].tolist()))
    press(page, "Predict")
    expect(page.locator("output")).to_have_text("intent_7")
    assert_fits(page)
    press(page, "Training", "link")
    press(page, "Show all 150")
    expect(card(page, "Classes").get_by_role("rowheader")).to_have_count(150)
    assert_fits(page)


def test_a_model_with_no_score_and_a_job_that_is_gone_both_say_so(page, server, refusals):
    model = server.train([[0], [1]], [False, True], "euclidean", holdout=0)
    page.goto(f"/#/models/{model['id']}")
    expect(card(page, "How far to trust it")).to_contain_text("has no bound")
    expect(card(page, "Margins")).to_contain_text("No row has a margin")
    expect(card(page, "The learned space").get_by_role("listitem")).to_have_text(["false", "true"])
    expect(page.get_by_text("These classes have few rows")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text(re.compile("NaN|undefined|null|Loading"))
    page.goto("/#/comparisons/c_gone")
    expect(page.get_by_role("alert")).to_contain_text("c_gone")
    refusals.append(404)
