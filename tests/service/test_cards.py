import json

import numpy as np
import pytest
from lxml import html

from tests.live import Live
from tests.samples import customers
from tests.server import assert_problem

MARKUP = '</title><script>alert("\x01")</script>'
TABLE, _, LEFT = customers(600, seed=0)
TABLE = TABLE.drop(columns="day").rename(columns={"noise": "<b>noise</b>"})
TABLE = TABLE.assign(id=[f"person-{n}" for n in range(600)], age=TABLE.age + 0.0137, left=LEFT)
TABLE.loc[::100, "plan"] = [f"private-{n}" for n in range(6)]


def trained(server, table=TABLE, **options):
    params = {"wait": 100, "algorithm": "euclidean"} | options
    return server.http.post("/models", content=table.to_csv(index=False), params=params).json()


@pytest.fixture(scope="module")
def churn(server):
    return trained(server, name=MARKUP, algorithm="auto", cv=3)


def page(server, model, **params):
    headers = {"Accept": "text/html"}
    return server.http.get(f"/models/{model['id']}/card", params=params, headers=headers).text


def test_a_card_says_what_the_record_and_the_reports_say(server, churn):
    card = server.get(churn, "/card", by="age")
    assert (card["label"], card["created_by"], card["data"]["rows"]) == ("left", "default", 600)
    assert card["evaluation"] == churn["evaluation"]
    assert card["importance"] == server.get(churn, "/importance")
    held = server.get(churn, "/holdout")["predictions"]
    limit = float(card["segments"][0]["value"].removeprefix("under "))
    wrong = [row["label"] != row["prediction"] for row in held if TABLE.age[row["row"]] < limit]
    assert (card["segments"][0]["rows"], card["segments"][0]["error"]) == (
        len(wrong),
        np.mean(wrong),
    )


def test_the_hash_follows_the_rows_and_not_the_method(server, churn):
    changed = TABLE.copy()
    changed.loc[7, "age"] += 1
    tables = TABLE, changed, TABLE.assign(left=np.roll(LEFT, 1))
    models = churn, *(trained(server, table, refit=False) for table in tables)
    first, same, *others = (server.get(each, "/card")["data"]["sha256"] for each in models)
    assert first == same and len({first, *others}) == 3


def test_the_page_stands_alone_and_users_text_stays_text(server, churn):
    tree = html.fromstring(page(server, churn, by="<b>noise</b>"))
    assert tree.findtext(".//h1") == MARKUP.replace("\x01", "\ufffd")
    assert churn["evaluation"]["verdict"] in tree.text_content()
    assert not tree.xpath("//script | //b | //*[@src or @href]")


@pytest.mark.parametrize("by", ["age", "plan", "left"])
def test_a_card_quotes_no_row(server, churn, by):
    said = page(server, churn, by=by) + json.dumps(server.get(churn, "/card", by=by)["segments"])
    assert not any(f"{age:.6g}" in said for age in TABLE.age)
    assert "private-" not in said and "person-" not in said
    refusal = server.http.get(f"/models/{churn['id']}/card?by=id")
    assert_problem(refusal, 422, "invalid_option", "which rows")


def test_a_version_keeps_the_scores_from_before_its_rows_changed(server, churn):
    alias = Live(server, churn)
    for number in range(2):
        alias.learn(remove_rows=[number])
    card = server.get(alias.name, "/card")
    assert (card["evaluation"], card["data"]["changed"]) == (churn["evaluation"], 2)
    assert "changed since these scores: 2" in page(server, {"id": alias.name})


@pytest.mark.parametrize("options", [{"task": "matching"}, {"label": "age"}, {"holdout": 0}])
def test_every_kind_of_model_has_a_card(server, options):
    model = trained(server, TABLE[:80], **options, algorithm="auto")
    assert model["id"] in page(server, model)
