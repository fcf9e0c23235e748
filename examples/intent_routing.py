"""Route queries by their sentence embeddings, turn away strange ones, and add an intent live.

Takes an npz file with `X`, `y`, `X_test`, `y_test`, and out-of-scope queries in `X_oos`.
"""

import sys

import numpy as np
from nearmargin_client import Client
from numpy.typing import NDArray

data = dict(np.load(sys.argv[1]))
late = data["y"][0]  # plays the intent that turns up after launch
new, new_test = data["y"] == late, data["y_test"] == late

with Client() as client:
    router = client.model("intents")

    def route(queries: NDArray[np.floating]) -> NDArray[np.object_]:
        """None hands a query to a person."""
        return np.array(router.predict(queries, max_novelty=0.95), dtype=object)

    first = client.train(data["X"][~new], data["y"][~new], name="intents")
    client.set_alias("intents", first.id)
    intents, truth = route(data["X_test"][~new_test]), data["y_test"][~new_test]
    routed = intents.astype(bool)
    print(f"Known intents routed: {routed.mean():.1%}")
    print(f"Of those, routed rightly: {np.mean(intents[routed] == truth[routed]):.1%}")
    print(f"Out of scope, turned away: {1 - route(data['X_oos']).astype(bool).mean():.1%}")
    print(f"The late intent, before: {np.mean(route(data['X_test'][new_test]) == late):.1%}")

    # The metric is kept, so this takes a moment. The alias moves, and callers notice nothing.
    second = first.revise(data["X"][new], data["y"][new])
    client.set_alias("intents", second.id)
    print(f"The late intent, after: {np.mean(route(data['X_test'][new_test]) == late):.1%}")
