"""A large table that the service's workers score."""

import io
import os
from pathlib import Path
from typing import Any

from nearmargin_client._flows import Awaiting, Blocking, Compute, Flow, operation
from nearmargin_client._jobs import PARQUET, Job, table_type


class BaseBatch(Job):
    _collection = "/batches"

    @operation
    def save(self, path: str | os.PathLike[str]) -> Flow[Path]:
        """Stream the result to a file: Parquet, or CSV if that is the path's suffix."""
        return self._save("result", Path(path), table_type(path))

    @operation
    def csv(self) -> Flow[str]:
        """The result, as a table that is safe to open in a spreadsheet."""
        return (yield from self._session.send("GET", f"{self._path}/result")).text

    @operation
    def frame(self) -> Flow[Any]:
        """The result as a pandas frame, in the order sent. It needs pandas and pyarrow."""
        import pandas as pd

        path, headers = f"{self._path}/result", {"Accept": PARQUET}
        file = io.BytesIO((yield from self._session.send("GET", path, headers=headers)).content)
        return (yield Compute(lambda: pd.read_parquet(file, dtype_backend="numpy_nullable")))


class Batch(BaseBatch, Blocking):
    """From `Model.batch` or `Client.batch`."""


class AsyncBatch(BaseBatch, Awaiting):
    """A `Batch` whose methods are awaited."""
