"""What a person does on a page."""

from playwright.sync_api import expect

from tests.samples import ROOT

WINE = ROOT / "examples/wine.csv"
PHONE = {"width": 375, "height": 700}
# Of every cell and control, the farthest that any reaches. A scroller would hide it from the page.
_RIGHT_EDGE = """Math.max(document.documentElement.scrollWidth,
    ...[...document.querySelectorAll("main :is(td, tbody th, button, a, input, select, img)")]
        .map((element) => element.getBoundingClientRect().right))"""


def card(page, title):
    return page.get_by_role("region", name=title)


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def choose(page, content, name="rows.csv"):
    file = {"name": name, "mimeType": "text/csv", "buffer": content}
    page.get_by_label("Choose a file").set_input_files(file)


def drop(target, text, name):
    dropped = target.page.evaluate_handle("new DataTransfer()")
    dropped.evaluate("(to, [text, name]) => to.items.add(new File([text], name))", [text, name])
    target.dispatch_event("drop", {"dataTransfer": dropped})


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path().read_text()


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(60):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"The keyboard does not reach {target}")


def assert_fits(page):
    expect(page.get_by_text("Loading…")).to_have_count(0)
    assert page.evaluate(_RIGHT_EDGE) <= page.viewport_size["width"]


def assert_plotted(holder):
    expect(holder.locator("img.plot")).not_to_have_js_property("naturalWidth", 0)


def unfold_details(page):
    page.get_by_text("Its space, margins and bound").click()


def trained(server, table, **options):
    content = table if isinstance(table, bytes) else table.to_csv(index=False)
    response = server.http.post("/models", content=content, params={"wait": 100} | options)
    return response.raise_for_status().json()


def serve(server, alias, model, **settings):
    server.http.put(
        f"/aliases/{alias}", json={"model_id": model["id"]} | settings
    ).raise_for_status()
