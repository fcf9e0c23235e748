"""Find the duplicates in a table, answer some questions, and add a record under an alias."""

import csv
from collections import defaultdict
from itertools import combinations
from pathlib import Path

from nearmargin_client import Client

TABLE = Path(__file__).with_name("customers.csv")
# The last column stands in for a person who knows. The model never sees it.
truth = {row["id"]: row["customer"] for row in csv.DictReader(TABLE.read_text().splitlines())}


def pairs_of(entities: dict[str, object]) -> set[tuple[str, str]]:
    members = defaultdict(list)
    for name, entity in entities.items():
        members[entity].append(name)
    return {pair for names in members.values() for pair in combinations(names, 2)}


def f1(entities: dict[str, object]) -> float:
    found, true = pairs_of(entities), pairs_of(dict(truth))
    return 2 * len(found & true) / (len(found) + len(true))


with Client(progress=False) as client:
    client.set_alias("customers", client.train(TABLE, task="matching", ignore=["customer"]).id)
    model = client.model("customers")

    def entities() -> dict[str, object]:
        return {row["id"]: row["entity"] for row in model.entities()}

    print(f"F1 with no labels: {f1(entities()):.3f}")
    for _ in range(3):
        answers = [(q["a"], q["b"], truth[q["a"]] == truth[q["b"]]) for q in model.questions()]
        client.feedback("customers", pairs=answers)
    print(f"F1 after three rounds of questions: {f1(before := entities()):.3f}")

    (known,) = model.entities(limit=1, fields=["first_name", "surname", "born", "email"])
    record = known["fields"] | {"id": "new", "first_name": known["fields"]["first_name"][:-1]}
    answer = model.explain([record], include=["probabilities", "reasons"])
    print(
        f"{record['first_name']} {record['surname']} is entity {answer['predictions'][0]}, because"
    )
    for effect in answer["reasons"][0]["effects"][:3]:
        print(f"  {effect['effect']:+.2f} for {effect['column']} = {effect['value']}")

    client.feedback("customers", [record])
    after = entities()
    print(f"It joined the entity of {known['id']}: {after.pop('new') == known['entity']}")
    print(f"Every other record kept its entity: {after == before}")
