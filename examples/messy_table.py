"""From a spreadsheet's export to a URL that other services can call."""

from pathlib import Path

from nearmargin_client import Client

TABLE = Path(__file__).with_name("pumps.csv")

with Client() as client:
    # The file has a title, semicolons, decimal commas, gaps and ids. None of it needs an option.
    model = client.train(TABLE, label="Fault", ignore=["Date"], name="pump faults")
    info = model.info()
    print("Features:", ", ".join(feature["name"] for feature in info["data"]["features"]))
    for column in info["data"]["ignored"]:
        print(f"Left out {column['name']}: {column['reason']}")
    error, most = info["evaluation"]["error"], model.bound()["holdout"]["upper"]
    print(f"Held-out error {error:.1%}, and with 95% confidence at most {most:.1%}")

    # Callers know only the alias, so a later model can take this one's place.
    client.set_alias("pump-faults", model.id)
    reading = {
        "Plant": "Malmö",
        "Pressure (bar)": 5.1,
        "Vibration (mm/s)": 6.3,
        "Temperature (°C)": None,
    }
    answer = client.model("pump-faults").explain([reading])
    deciding = sorted(answer["neighbors"][0], key=lambda neighbor: -neighbor["weight"])[:3]
    print(f"Fault: {answer['predictions'][0]}, at {max(answer['probabilities'][0]):.0%}")
    print("Decided most by", ", ".join(f"{each['id']} ({each['label']})" for each in deciding))
