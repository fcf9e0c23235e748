"""Find wrong labels among handwritten digits, fix them, and measure what that gains."""

import numpy as np
from nearmargin_client import Client
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

X, X_test, truth, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
rng, y = np.random.default_rng(0), truth.copy()
spoiled = rng.choice(len(y), 70, replace=False)
y[spoiled] = (y[spoiled] + rng.integers(1, 10, len(spoiled))) % 10

with Client() as client:
    model = client.train(X, y, algorithm="simba", name="digits")
    error = model.evaluate(X_test, y_test)["error"]
    print(f"Test error, with {len(spoiled)} wrong labels: {error:.1%}")

    # A suspect may only be a hard row, so someone must look at each. Here `truth` stands for them.
    suspects = [suspect["row"] for suspect in model.margins(limit=80)["suspects"]]
    fixes = [{"row": row, "label": int(truth[row])} for row in suspects if y[row] != truth[row]]
    print(f"Wrong labels among the first {len(suspects)} suspects: {len(fixes)}")

    fixed = model.revise(relabel=fixes, relearn=True)
    print(f"Test error, with those fixed: {fixed.evaluate(X_test, y_test)['error']:.1%}")
