import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.dashboard.steps import (
    PHONE,
    WINE,
    assert_fits,
    assert_plotted,
    card,
    choose,
    downloaded,
    drop,
    press,
    tab_to,
    unfold_details,
)
from tests.samples import ROOT, blobs, csv_of
from tests.server import ENDLESS

pytestmark = pytest.mark.slow


def test_a_dropped_file_becomes_a_model_whose_results_are_the_services(page, server):
    page.goto("/")
    drop(page.get_by_role("heading", level=1), WINE.read_text(), "wine.csv")
    expect(page.get_by_label("Label to predict")).to_have_value("cultivar")
    page.get_by_label("Use ash as").select_option("Ignore")
    expect(page.get_by_text("175 rows · 12 features · 3 classes")).to_be_visible()
    press(page, "Train")

    expect(card(page, "Verdict")).to_contain_text("The model beats guessing")
    expect(page.get_by_role("heading", level=1)).to_have_text("wine")
    model = server.get(page.url.rpartition("/")[2])
    scores, upper = model["evaluation"], server.get(model, "/bound")["holdout"]["upper"]
    shares = scores["error"], scores["majority_error"], scores["baseline_error"], upper
    expect(page.locator(".stat .value")).to_have_text([f"{share:.1%}" for share in shares])
    confusion = np.zeros((len(scores["classes"]),) * 2, int)
    for truth, predicted, count in scores["confusion_cells"]:
        confusion[truth, predicted] = count
    expect(page.locator(".matrix tbody td")).to_have_text(list(map(str, confusion.ravel())))
    first = server.get(model, "/importance")["columns"][0]["name"]
    expect(card(page, "The columns that matter").get_by_role("rowheader").first).to_have_text(first)

    press(page, "Details", "link")
    unfold_details(page)
    expect(card(page, "The learned space").locator(".chart .point")).to_have_count(175)
    assert_plotted(card(page, "Margins"))
    expect(card(page, "How far to trust it")).to_contain_text(f"at most {upper:.1%} of new rows")
    page.get_by_text("Show the plot").click()
    assert_plotted(card(page, "How the metric was learned"))
    expect(card(page, "What auto chose")).to_contain_text(model["scaling"].capitalize())
    page.get_by_text("What it tried").click()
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
    expect(card(page, "3. Train").get_by_role("alert")).to_contain_text("“Neighbours (k)” is 500")
    press(page, "Go to “Neighbours (k)”")
    expect(page.get_by_role("spinbutton", name="Neighbours (k)")).to_be_focused()
    refusals += [400, 422]


@pytest.mark.parametrize("task", ["numbers", "pairs"])
def test_a_model_without_classes_has_its_pages(page, server, task):
    X, _ = blobs(200)
    pairs = [{"a": a, "b": a + 1 + a % 3, "same": a % 3 == 2} for a in range(190)]
    given = {"y": X[:, 0].tolist()} if task == "numbers" else {"pairs": pairs}
    model = server.http.post("/models?wait=60", json={"X": X.tolist()} | given).json()
    page.goto(f"/#/models/{model['id']}")
    expect(card(page, "Verdict")).to_contain_text(model["evaluation"]["verdict"])
    if task == "numbers":
        expect(card(page, "Predicted against actual").locator(".point")).to_have_count(40)
    press(page, "Details", "link")
    expect(card(page, "Columns")).to_be_visible()
    if task == "numbers":
        press(page, "Why this answer?", "link")
        page.get_by_label("x0").fill("1.5")
        press(page, "Predict")
        expect(card(page, "Prediction").locator("output")).to_have_text(re.compile(r"^1\.[45]"))


def test_a_matching_model_has_its_pages(page, server):
    table = (ROOT / "examples/customers.csv").read_bytes()
    model = server.http.post("/models?wait=60&task=matching", content=table).json()
    page.goto(f"/#/models/{model['id']}")
    expect(card(page, "Verdict")).to_contain_text("too few marks")
    expect(page.locator(".stats")).to_contain_text(f"Entities{model['entities']}")
    press(page, "Details", "link")
    expect(card(page, "What was used")).to_contain_text("Compared as")
    press(page, "Similar rows", "link")
    press(page, "Copy a training row")
    press(page, "Find similar rows")
    expect(card(page, "The most similar rows")).to_contain_text("r230")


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
    enter(page.get_by_text("More options"))
    tab_to(page, page.get_by_label("Metric"))
    page.keyboard.type("Euc")
    enter(page.get_by_role("button", name="Train"))

    enter(page.get_by_role("link", name="Why this answer?"))
    expect(page.locator("datalist option")).to_have_count(2)
    tab_to(page, page.get_by_label("size"))
    page.keyboard.type("10.07")
    enter(page.get_by_label("colour"), "blue")
    expect(page.locator("#announcer")).to_have_text("The prediction is b.")
    nearest = page.get_by_role("table", name="Neighbours").locator("tbody tr > *")
    expect(nearest).to_have_text(["Line 9", "b", "1.000", "size 10.07colour blue"])

    enter(page.get_by_role("link", name="Is it still right?"))
    enter(page.get_by_role("textbox", name="Alias"), "by-keyboard")
    expect(page.get_by_role("heading", level=1)).to_have_text("by-keyboard")
    assert server.get("by-keyboard")["name"] == "typed"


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
    expect(card(page, "Errors")).to_contain_text(f"the lowest error, {lowest:.1%}")
    expect(card(page, "Is the difference real?")).to_contain_text(
        f"{job['pairs'][0]['p_value']:.3f}"
    )
    assert_plotted(card(page, "Splits and margins"))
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
    expect(page.get_by_role("dialog")).to_contain_text("not allowed to do this")
    page.get_by_label("API key").fill("wrietr")
    page.keyboard.press("Enter")
    expect(page.get_by_text("not accepted")).to_be_visible()
    press(page, "Cancel")
    assert page.evaluate("sessionStorage.getItem('nearmargin-key')") == "reader"
    page.get_by_label("Choose a file").set_input_files(WINE)
    page.get_by_label("API key").fill("writer")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Label to predict")).to_have_value("cultivar")
    assert page.evaluate("[localStorage.length, document.cookie]") == [0, ""]
    press(page, "Forget key")
    assert page.evaluate("sessionStorage.length") == 0
    refusals += [401, 401, 403, 401, 403]


def test_markup_in_a_table_stays_text_on_every_page(page, server):
    markup = "<b>bold</b><img src=x>"
    rows = [[f"{markup}{row}", row % 2 + row / 50, f"{markup}{row % 2}"] for row in range(20)]
    page.goto("/#/new/model")
    choose(page, csv_of(rows, names=["id", markup, "label"]), "<i>name.csv")
    page.get_by_text("More options").click()
    page.get_by_label("Metric").select_option("Euclidean")

    def assert_text_in(holder):
        expect(holder).to_contain_text(markup)
        expect(page.locator("main :is(b, i, img:not(.plot))")).to_have_count(0)

    assert_text_in(page.get_by_role("table"))
    press(page, "Train")
    for title in ("Its mistakes", "The columns that matter"):
        assert_text_in(card(page, title))
    expect(page).to_have_title("<i>name · nearmargin")
    press(page, "Why this answer?", "link")
    press(page, "Predict")
    for name in ("Neighbours", "Reasons"):
        assert_text_in(page.get_by_role("table", name=name))
    press(page, "Details", "link")
    unfold_details(page)
    assert_text_in(card(page, "learned space"))


def test_150_classes_and_384_features_stay_short_on_a_phone(page, server):
    rng, codes = np.random.default_rng(0), np.arange(900) % 150
    X = (rng.normal(size=(150, 384))[codes] + rng.normal(scale=2, size=(900, 384))).round(2)
    model = server.train(X, [f"intent_{code}" for code in codes], "euclidean")
    page.set_viewport_size(PHONE)
    page.goto(f"/#/models/{model['id']}")
    expect(page.get_by_role("table", name="Commonest mistakes")).to_be_visible()
    assert_fits(page)
    assert page.evaluate("document.documentElement.scrollHeight") < 6 * PHONE["height"]

    press(page, "Why this answer?", "link")
    page.get_by_label("384 values").fill(",".join(f'"{value}"' for value in X[7]))
    press(page, "Predict")
    expect(page.locator("output")).to_have_text("intent_7")
    assert_fits(page)
    press(page, "Details", "link")
    unfold_details(page)
    page.get_by_label("Highlight").select_option("intent_7")
    expect(page.locator(".chart .point:not(.other)")).to_have_count(6)
    press(page, "Show all 150")
    expect(card(page, "Classes").get_by_role("rowheader")).to_have_count(150)
    assert_fits(page)


def test_a_model_with_no_score_and_a_job_that_is_gone_both_say_so(page, server, refusals):
    model = server.train([[0], [1]], [False, True], "euclidean", holdout=0)
    page.goto(f"/#/models/{model['id']}")
    expect(page.get_by_text("These classes have few rows")).to_be_visible()
    expect(card(page, "The columns that matter")).to_contain_text("too few rows")
    press(page, "Details", "link")
    unfold_details(page)
    expect(card(page, "How far to trust it")).to_contain_text("has no bound")
    expect(card(page, "Margins")).to_contain_text("No row has a margin")
    expect(card(page, "The learned space").get_by_role("listitem")).to_have_text(["false", "true"])
    expect(page.locator("main")).not_to_contain_text(re.compile("NaN|undefined|null|Loading"))
    page.goto("/#/comparisons/c_gone")
    expect(page.get_by_role("alert")).to_have_text(
        "There is no comparison 'c_gone'. See the models"
    )
    refusals += [422, 404]


def test_choices_last_while_their_columns_do_and_through_back(page, server):
    rows = [[row % 3, "ab"[row % 2], row % 7, row % 5] for row in range(30)]
    page.goto("/#/new/model")
    choose(page, csv_of(rows, names=["kind", "side", "size", "last"]))
    page.get_by_label("Label to predict").select_option("kind")
    page.get_by_label("Use size as").select_option("Ignore")
    expect(page.get_by_label("Use kind as")).to_be_disabled()
    page.get_by_text("How the file is read").click()
    page.get_by_label("Header row").select_option("No")
    expect(page.get_by_label("Use x0 as")).to_be_visible()
    page.get_by_label("Header row").select_option("Yes")
    press(page, "Train")
    expect(card(page, "Verdict")).to_be_visible()
    data = server.get(page.url.rpartition("/")[2])["data"]
    assert (data["label"], [each["name"] for each in data["features"]]) == (
        "kind",
        ["side", "last"],
    )
    page.go_back()
    expect(page.get_by_label("Use size as")).to_have_value("ignore")

    page.get_by_label("Rows to skip").fill("3")
    page.get_by_label("Choose a file").set_input_files(WINE)
    expect(page.get_by_text("175 rows · 13 features")).to_be_visible()
    expect(page.get_by_label("Rows to skip")).to_have_value("")


def test_a_check_stands_beside_its_column_with_its_remedy(page):
    rows = [[row % 7, 10 * (row % 2), 12 + row // 10, "ab"[row % 2]] for row in range(200)]
    page.goto("/#/new/model")
    choose(page, csv_of(rows, names=["size", "refund", "age", "label"]))
    expect(page.get_by_role("row", name="refund")).to_contain_text("alone gives the label")
    press(page, "refund: choose “Ignore”")
    expect(page.get_by_text("200 rows · 2 features")).to_be_visible()
    page.get_by_label("Label to predict").select_option("age")
    expect(page.get_by_label("Predict it as")).to_have_value("regression")
    expect(page.locator(".reading .notice")).to_have_count(0)


def test_an_errors_remedy_is_a_button_and_its_row_counts_from_one(page):
    rows = [[f"0{1 + row % 9}/0{1 + row % 7}/2024", row % 5, "ab"[row % 2]] for row in range(40)]
    page.set_viewport_size(PHONE)
    page.goto("/#/new/model")
    choose(page, csv_of(rows, names=["day", "size", "label"]))
    # 01/01 to 07/07 read the same either way, so the eighth row is the first in doubt.
    expect(page.get_by_role("alert")).to_contain_text("In line 9, column 'day': '08/01/2024'")
    assert_fits(page)
    press(page, "set “Date format” to “Day first”")
    expect(page.get_by_text("40 rows · 2 features")).to_be_visible()
    expect(page.get_by_label("Date format")).to_be_focused()


def test_a_warning_that_has_only_a_detail_is_shown(page, server):
    model = server.train(*blobs(), "euclidean")
    stored = {"code": "time_budget", "detail": "It ran out. Raise `time_budget`.", "columns": []}
    page.route(
        re.compile(rf"/models/{model['id']}(\?|$)"),
        lambda route: route.fulfill(json=model | {"warnings": [stored]}),
    )
    page.goto(f"/#/models/{model['id']}")
    expect(page.get_by_text("It ran out. Raise “Time budget in seconds”.")).to_be_visible()


def test_an_upload_outlasts_its_page_and_a_file_that_was_saved_again_is_named(page, tmp_path):
    (path := tmp_path / "mine.csv").write_bytes(WINE.read_bytes())
    held = []
    page.goto("/#/new/model")
    page.get_by_label("Choose a file").set_input_files(path)
    expect(page.get_by_text("175 rows")).to_be_visible()
    page.route("**/models", lambda route: held.append(route))
    press(page, "Train")
    press(page, "Comparisons", "link")
    expect(page.get_by_role("heading", level=1)).to_have_text("Comparisons")
    assert not page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")
    held[0].continue_()
    press(page, "Your job has started.", "link")
    expect(card(page, "Verdict")).to_be_visible()

    page.unroute_all()
    press(page, "Change how it is trained", "link")
    expect(page.get_by_text("175 rows")).to_be_visible()
    path.write_bytes(WINE.read_bytes() + b"\n")
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("has been changed or moved")


def test_a_typed_row_is_read_as_the_file_was_and_its_answer_goes_stale(page, server):
    lines = [
        f"{1 + row % 2 * 700}.{row:03},5;{row % 9}%;2024-01-05 {row % 20:02}:30;{'ab'[row % 2]}"
        for row in range(60)
    ]
    file = "\n".join(["price;share;at;label", *lines]).encode()
    model = server.http.post("/models?wait=60&algorithm=euclidean", content=file).json()
    page.goto(f"/#/models/{model['id']}/predict")
    expect(page.get_by_text("A number, like 1.000,5")).to_be_visible()
    for name, typed in {"price": "701.739", "share": "10", "at": "2024-01-05 13:45"}.items():
        page.get_by_role("textbox", name=name).fill(typed)
    press(page, "Predict")
    expect(page.locator("output")).to_have_text("b")
    for read in ("price 701.739", "share 10", "at 2024-01-05 13:45"):
        expect(page.get_by_role("table", name="Reasons")).to_contain_text(read)
    page.get_by_role("textbox", name="price").fill("dear")
    expect(page.get_by_text("The row has changed since this answer")).to_be_visible()
    page.reload()
    expect(page.get_by_role("textbox", name="price")).to_have_value("dear")


def test_a_refused_cell_points_at_its_field(page, server, refusals):
    model = server.train(*blobs(), "euclidean")
    page.goto(f"/#/models/{model['id']}/predict")
    press(page, "Copy a training row")
    page.get_by_role("textbox", name="x2").fill("dear")
    press(page, "Predict")
    press(page, "Go to “x2”")
    expect(page.get_by_role("textbox", name="x2")).to_be_focused()
    page.keyboard.type("1")
    expect(page.get_by_role("alert")).to_have_count(0)
    refusals.append(422)


def test_costs_move_the_threshold_and_a_dropped_file_is_predicted_with_it(page, server):
    X, y = blobs(600, spread=3)
    model = server.train(X, np.where(y == 0, "bad", "good"), "rca", classifier="local_ridge")
    page.goto(f"/#/models/{model['id']}")
    page.get_by_label("Cost of a miss").fill("20")
    best = server.get(model, "/curve", cost_fp=1, cost_fn=20)["best"]["threshold"]
    page.get_by_label("Predict with this threshold").check()
    expect(card(page, "Where to draw the line")).to_contain_text(f"probability of {best:.1%}")
    assert_plotted(card(page, "Where to draw the line"))
    page.wait_for_load_state("networkidle")
    press(page, "Why this answer?", "link")
    page.reload()
    expect(page.get_by_text("Your threshold applies")).to_be_visible()
    drop(
        page.locator("h1"),
        csv_of(X[:50].tolist(), names=[f"x{n}" for n in range(4)]).decode(),
        "new.csv",
    )
    lines = downloaded(page, "Download the predictions").splitlines()[1:]
    expected = server.predict(model, X[:50], threshold=best)["predictions"]
    assert (
        [line.split(",")[0] for line in lines]
        == expected
        != server.predict(model, X[:50])["predictions"]
    )
    drop(page.locator("h1"), "x0,x1,x2,x3\n1,2,3,4\n1,,3,4\n", "blank.csv")
    expect(page.get_by_text("filled in, for 'x1'")).to_contain_text("The first is line 3.")


def test_similar_rows_pass_their_filters(page, server):
    page.set_viewport_size(PHONE)
    model = server.http.post("/models?wait=60&algorithm=rca", content=WINE.read_bytes()).json()
    page.goto(f"/#/models/{model['id']}/similar")
    press(page, "Copy a training row")
    press(page, "Add a filter")
    expect(page.locator(".filter datalist option")).to_have_count(3)
    page.get_by_label("Value").fill("C")
    for least in ("13.8", "12"):
        press(page, "Add a filter")
        page.get_by_label("Only where").last.select_option("alcohol")
        page.get_by_label("Test").last.select_option("is at least")
        page.get_by_label("Value").last.fill(least)
    press(page, "Find similar rows")
    passing = len(pd.read_csv(WINE).query("cultivar == 'C' and alcohol >= 13.8"))
    expect(page.locator("td[data-title=cultivar]")).to_have_text(["C"] * passing)
    expect(page.get_by_role("table", name="Similar rows")).to_be_in_viewport()
    assert_fits(page)


def test_the_list_goes_on_when_a_job_is_deleted_elsewhere(page, server, refusals):
    gone = server.submit(*blobs(), name="doomed", **ENDLESS)
    server.submit(*blobs(), name="behind it", algorithm="euclidean")
    page.goto("/")
    expect(page.get_by_role("row", name="doomed")).to_contain_text("Running")
    server.http.delete(f"/models/{gone}")
    expect(page.get_by_role("row", name="doomed")).to_contain_text("Deleted")
    expect(page.get_by_role("row", name="behind it")).to_contain_text("Ready")
    refusals.append(404)


def test_methods_that_tie_are_said_to(page, server):
    X, y = blobs(60, spread=0.1)
    body = {"X": X.tolist(), "y": y.tolist(), "methods": ["euclidean", "rca"], "repeats": 2}
    page.goto(f"/#/comparisons/{server.http.post('/comparisons?wait=60', json=body).json()['id']}")
    expect(card(page, "Errors")).to_contain_text("Euclidean and RCA tie for the lowest error")
    expect(card(page, "Errors")).to_contain_text("In predicting y")
    expect(card(page, "Is the difference real?")).to_contain_text("A tie")
