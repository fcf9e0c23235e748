"""What the measures share: a real server, tables with their truth, and the pairwise score."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

import pandas as pd
from nearmargin_client import Client, Model

from benchmarks.people import people
from benchmarks.server import Server

Row = dict[str, object]  # one line of results, by heading


class Score(NamedTuple):
    """Counts of pairs of rows."""

    right: int
    found: int
    true: int

    @classmethod
    def of(cls, entities: pd.Series, truth: pd.Series) -> "Score":
        """Both are indexed by the rows' ids."""
        both = pd.DataFrame({"found": entities, "true": truth})
        if both.isna().any(axis=None):
            raise ValueError("Each row needs an entity and a truth.")
        sizes = (both.groupby(by).size() for by in (["found", "true"], "found", "true"))
        return cls(*(int((size * (size - 1) // 2).sum()) for size in sizes))

    @property
    def f1(self) -> float:
        return 2 * self.right / (self.found + self.true) if self.found + self.true else 1.0

    @property
    def errors(self) -> str:
        return f"{self.found - self.right:,} / {self.true - self.right:,}"


class Labelled(NamedTuple):
    csv: bytes  # what is sent, which lacks the truth
    truth: pd.Series

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Labelled":
        csv = table.drop(columns="entity").to_csv(index=False).encode()
        return cls(csv, table.set_index("id")["entity"])

    @classmethod
    def read(cls, data: Path, name: str) -> "Labelled":
        return cls.of(read_text(data / "records" / "entities" / f"{name}.csv.gz"))


class Bench(NamedTuple):
    server: Server
    client: Client

    def resolve(self, table: Labelled) -> tuple[Model, pd.Series]:
        """From the POST to the downloaded entities."""
        model = self.client.train(table.csv, task="matching")
        return model, entities_of(model)


@contextmanager
def serving() -> Iterator[Bench]:
    """A new server with the defaults, which has run one small job."""
    with (
        TemporaryDirectory() as folder,
        Server(folder) as server,
        Client(server.url, progress=False) as client,
    ):
        bench = Bench(server, client)
        bench.resolve(Labelled.of(people(500).to_pandas()))
        yield bench


def entities_of(model: Model) -> pd.Series:
    return read_text(io.StringIO(model.entities_csv())).set_index("id")["entity"]


def read_text(csv: Path | IO[Any]) -> pd.DataFrame:
    """Each cell as it is written."""
    return pd.read_csv(csv, dtype=str, keep_default_na=False, na_values=[""])


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")
