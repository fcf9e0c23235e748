"""What an alias's log costs: single rows a second, and outcomes, erasure and expiry among a million
logged rows. The model is `auto` on telco."""

import json
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from benchmarks.backends import production, sqlite_deployment
from benchmarks.common import arguments, table
from benchmarks.inspection import query
from benchmarks.load import FRESH_ID, load
from benchmarks.server import Server, until
from benchmarks.speed.bench import train

_ALIAS, _PREDICT = "/aliases/live", "/models/live/predict"
_PART, _OUTCOMES = 50_000, 10_000

Figures = Iterator[tuple[str, str]]


def serving(server: Server, new: pd.DataFrame) -> Figures:
    records = json.loads(new.drop(columns="target").to_json(orient="records"))
    queries = [{"records": [record | {"id": FRESH_ID}]} for record in records]
    rates: dict[int, list[float]] = {0: [], 1: []}
    for days in (0, 1) * 3:
        _keep_for(server, days)
        rates[days].append(load(server.folder, server.url + _PREDICT, queries).rate)
    off, on = map(statistics.median, rates.values())
    yield "Single rows a second, with the log off", f"{off:,.0f}"
    yield "With it on, over that", f"{on / off:.2f}"


def at_scale(server: Server, new: pd.DataFrame, rows: int) -> Figures:
    def count() -> int:
        return query(server.environment, "SELECT count(*) FROM log")[0][0]

    def send(**change: Any) -> None:
        done = server.http.post(f"{_ALIAS}/examples?wait=600", json=change).raise_for_status()
        assert done.json()["status"] == "applied"

    def call(method: str, path: str) -> None:
        server.http.request(method, path).raise_for_status()

    def fill() -> None:
        for start in range(0, rows, _PART):
            named = drawn.assign(id=[f"customer-{start + at}" for at in range(_PART)])
            file = named.drop(columns="target").to_csv(index=False)
            server.http.post(_PREDICT, content=file).raise_for_status()
        until(lambda: count() == rows, 600)

    def expire() -> None:
        _keep_for(server, 0)
        until(lambda: not count(), 600)

    drawn = new.sample(_PART, replace=True, random_state=0)
    for days in (0, 1):
        _keep_for(server, days)
    yield f"{rows:,} rows are predicted and logged", _seconds(fill)
    yield "The database then takes", _size(server)
    chosen = range(0, rows, rows // _OUTCOMES)
    ids, labels = [f"customer-{n}" for n in chosen], [drawn.target.iloc[n % _PART] for n in chosen]
    yield f"{_OUTCOMES:,} outcomes are served", _seconds(lambda: send(ids=ids, y=labels))
    for option in ("by=contract", "against=first"):
        yield (
            f"`{option}` on those",
            _seconds(partial(call, "GET", f"{_ALIAS}/performance?{option}")),
        )
    for route in ("questions", "drift"):
        yield f"`/{route}` from the log", _seconds(partial(call, "POST", f"/models/live/{route}"))
    server.http.delete("/aliases/first")
    yield "One row is erased", _seconds(lambda: send(remove_ids=["customer-1"], erase=True))
    yield "All expire", _seconds(expire)
    time.sleep(5)
    yield "The database then takes", _size(server)


def _keep_for(server: Server, days: float) -> None:
    server.http.put(_ALIAS, json={"model_id": "live", "log_days": days}).raise_for_status()


def _seconds(work: Callable[[], object]) -> str:
    started = time.perf_counter()
    work()
    return f"{time.perf_counter() - started:.1f} s"


def _size(server: Server) -> str:
    pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    if not server.environment["NEARMARGIN_DATABASE_URL"].startswith("sqlite"):
        pages = "SELECT pg_database_size(current_database())"
    return f"{query(server.environment, pages)[0][0] / 1e6:,.0f} MB"


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--backend", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--rows", type=int, default=1_000_000, help="0 times single rows alone")
    asked = parser.parse_args()
    telco = pd.read_csv(asked.data / "tables/classes/telco.csv.gz").sample(frac=1, random_state=0)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        if asked.backend == "sqlite":
            variables = sqlite_deployment(folder / "shared")
        else:
            variables = stack.enter_context(production()).new_deployment()
        server = stack.enter_context(Server(folder, (), variables))
        _, path = train(server, telco[2000:].to_csv(index=False).encode())
        for name in ("live", "first"):
            server.http.put(f"/aliases/{name}", json={"model_id": path.rpartition("/")[2]})
        print(table([asked.backend, ""], []))
        for figure in chain(
            serving(server, telco[:2000]),
            at_scale(server, telco[:2000], asked.rows) if asked.rows else (),
        ):
            print(f"| {' | '.join(figure)} |", flush=True)


if __name__ == "__main__":
    main()
