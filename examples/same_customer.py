"""Learn which records are one customer, from pairs that are marked the same or different."""

import numpy as np
from nearmargin_client import Client

rng = np.random.default_rng(0)


def visit(customer: np.ndarray) -> dict[str, float]:
    """A made-up record. Height and home hardly change between visits, but the basket does."""
    values = [*customer + rng.normal(0, 0.1, 3), *rng.normal(0, 1, 3)]
    return dict(zip(["height", "north", "east", "items", "spend", "hour"], values, strict=True))


customers = rng.normal(size=(600, 3))
records = [visit(customer) for customer in customers for _ in range(2)]  # rows 2n and 2n + 1
pairs = [(2 * n, 2 * n + 1, True) for n in range(600)]
pairs += [(2 * n, 2 * n + 2, False) for n in range(0, 600, 2)]

with Client(progress=False) as client:
    model = client.train(records, pairs=pairs)
    print(model.info()["evaluation"]["verdict"])
    again, other = model.match([(records[0], visit(customers[n])) for n in (0, 2)])["probabilities"]
    print(f"The same customer again: {again:.1%}\nAnother customer: {other:.1%}")
