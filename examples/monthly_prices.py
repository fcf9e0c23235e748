"""A monthly price model: train, serve, receive outcomes, try a candidate, and switch."""

import numpy as np
import pandas as pd
from nearmargin_client import Client

MONTHS = pd.date_range("2025-01-01", periods=18, freq="MS")
PRICES = {"centre": 4000, "harbour": 3000, "hills": 2200}  # of a square metre


def sales_in(month: int, count: int = 120) -> pd.DataFrame:
    """Made up. In the second year a station opens at the harbour, and prices there rise."""
    rng = np.random.default_rng(month)
    sales = pd.DataFrame(
        {
            "id": [f"S{month:02}-{number:03}" for number in range(count)],
            "listed": MONTHS[month] + pd.to_timedelta(rng.integers(28, size=count), "D"),
            "district": rng.choice(list(PRICES), count),
            "area": rng.uniform(35, 160, count).round(),
            "age": rng.integers(90, size=count),
        }
    )
    rise = np.where((sales.district == "harbour") & (month >= 12), 1.25, 1)
    price = sales.area * sales.district.map(PRICES) * (1 - sales.age / 400) * rise
    return sales.assign(price=(price * rng.lognormal(0, 0.04, count)).round(-2))


with Client(progress=False) as client:
    first = client.train(pd.concat(map(sales_in, range(12))), name="prices, 2025")
    client.set_alias("prices", first.id, log_days=120)
    live = client.model("prices")

    def serve(months: range) -> None:
        """Houses are valued as they are listed. Their prices come later, with nothing but ids."""
        sold = pd.concat(map(sales_in, months))
        live.predict(sold.drop(columns="price"))
        client.feedback("prices", ids=sold.id, y=sold.price)

    serve(range(12, 14))
    report = client.performance("prices", by="district")
    print(f"Promised {first.info()['evaluation']['rmse']:,.0f}, and served {report['rmse']:,.0f}")
    for segment in report["segments"]:
        print(
            f"  {segment['value']}: {segment['rmse']:,.0f}, with a bias of {segment['bias']:+,.0f}"
        )

    # The candidate learns from the latest months alone, and is judged on later ones.
    candidate = client.train(pd.concat(map(sales_in, range(12, 14))), name="prices, 2026")
    serve(range(14, 16))
    trial = client.performance("prices", against=candidate.id)["against"]
    print(trial["verdict"])
    if trial["better"] == "against":
        client.set_alias("prices", candidate.id)

    serve(range(16, 18))
    for model in client.performance("prices")["models"]:
        name = client.model(model["model_id"]).info()["name"]
        print(f"{name}: {model['rmse']:,.0f} over {model['rows']} sales")
