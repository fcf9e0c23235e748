"""Value a house: its price with an interval, the reasons, and five comparables nearby."""

import sys

import pandas as pd
from nearmargin_client import Client

HOUSE = {"Neighborhood": "North_Ames", "Gr_Liv_Area": 1400, "Year_Built": 1965, "Lot_Area": 9500}

with Client(progress=False) as client:
    sales = pd.read_csv(sys.argv[1])  # whose last column is the price
    model = client.train(sales[[*HOUSE, sales.columns[-1]]], task="regression")
    print(model.info()["evaluation"]["verdict"])

    answer = model.explain([HOUSE], include=["intervals", "reasons"])
    (price,), ((low, high),), (reason,) = (
        answer[key] for key in ("predictions", "intervals", "reasons")
    )
    print(f"Price {price:,.0f}, and with 90% chance from {low:,.0f} to {high:,.0f}")
    print(f"A typical house: {reason['base']:,.0f}")
    for effect in reason["effects"][:3]:
        print(f"  {effect['effect']:+,.0f} for {effect['column']} = {effect['value']}")

    nearby = {"Neighborhood": HOUSE["Neighborhood"]}
    (comparables,) = model.neighbors([HOUSE], k=5, where=nearby, fields=list(HOUSE))
    for house in comparables:
        print(f"Sold for {house['label']:,.0f}:", *house["fields"].values())
