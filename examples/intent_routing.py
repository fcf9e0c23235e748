"""Route messages to intents, and keep the router right: decline, correct, add an intent, watch the
live error, check for drift, and erase. It takes a CSV of messages and their intents."""

import sys
from pathlib import Path

import pandas as pd
from nearmargin_client import Client

path = sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("messages.csv")
table = pd.read_csv(path, names=["message", "intent"], header=0).sample(frac=1, random_state=0)
table.insert(0, "id", [f"ticket-{number}" for number in range(len(table))])
late = table.intent.max()  # plays the intent that turns up after launch
known = table[table.intent != late].groupby("intent").head(5)
inbox = table.drop(known.index).head(1500)

with Client(progress=False) as client:
    client.set_alias("intents", client.train(known, id_column="id", cv=5).id, relearn_after=0.5)
    router = client.model("intents")

    def route(message: str) -> str | None:
        """None hands a message to a person."""
        return router.predict([message], min_probability=0.6)[0]

    print("A stranger goes to a person:", route("What is the capital of Peru?") is None)

    # A person's answers go back to the alias, which moves by itself. One brings the new intent.
    newcomer = inbox[inbox.intent == late].message.iloc[-1]
    print(f"{newcomer!r}, before: {route(newcomer)}")
    for start in range(0, len(inbox), step := len(inbox) // 10):
        client.feedback("intents", inbox[start : start + step])
    print(f"{newcomer!r}, after: {route(newcomer)}")
    errors = [period["error"] for period in client.performance("intents")["periods"]]
    print("The live error:", " ".join(f"{error:.0%}" for error in errors))

    # A row whose id is known replaces the old one.
    ticket = known[:1].assign(intent=late)
    client.feedback("intents", ticket)
    print("Corrected:", router.predict(ticket) == [late])

    recipes = [f"How long should I bake {n} potatoes with rosemary?" for n in range(2, 30)]
    print("Questions about cooking have drifted:", router.drift(recipes)["drifted"])

    client.feedback("intents", remove_ids=ticket.id.tolist(), erase=True)
    print(client.history("intents", limit=1)[0]["detail"])
