"""A model on the service."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, cast

import httpx

from nearmargin_client._batch import AsyncBatch, BaseBatch, Batch
from nearmargin_client._errors import Conflict, NotFound
from nearmargin_client._flows import Awaiting, Blocking, Compute, Flow, operation
from nearmargin_client._jobs import Job, table_type
from nearmargin_client._rows import Body, Labels, Rows, encode, encode_many
from nearmargin_client._session import read, segment
from nearmargin_client._terminal import log_warnings, logger, printable
from nearmargin_client._values import Document, Label

_VECTORS = {".csv": "text/csv", ".npy": "application/x-npy"}
Plot = Literal["margins", "history", "curve", "importance"]
Same = TypeVar("Same")  # the subclass itself: `Self` does not pass through `operation`
ItsBatch = TypeVar("ItsBatch", bound=BaseBatch)


class BaseModel(Job, Generic[Same, ItsBatch]):
    _collection = "/models"
    _batch: type[ItsBatch]

    @operation
    def predict(self, /, X: Rows, **options: Any) -> Flow[list[Label | None]]:
        """One label per row. It is None for a stranger, or a row that is declined or skipped."""
        answer = read((yield from self._post("predict", X, options)))
        log_warnings(answer)
        if skipped := answer.get("row_errors"):
            first = printable(skipped[0]["detail"])
            logger.warning("Rows that were skipped: %d. The first: %s", len(skipped), first)
        return answer["predictions"]

    @operation
    def explain(
        self, /, X: Rows, *, include: Sequence[str] = ("probabilities", "neighbors"), **options: Any
    ) -> Flow[Document]:
        """The whole answer: `predictions`, the evidence in `include`, and any `warnings`."""
        listed = include.split(",") if isinstance(include, str) else include
        return read((yield from self._post("predict", X, options | {"include": listed})))

    @operation
    def predict_csv(self, /, X: Rows, **options: Any) -> Flow[str]:
        """The predictions as a table that is safe to open in a spreadsheet."""
        response = yield from self._post("predict", X, options, accept="text/csv")
        log_warnings({"warnings": _warnings_in(response.headers)})
        return response.text

    @operation
    def batch(
        self,
        /,
        X: Rows,
        *,
        wait: bool = True,
        timeout: float | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Flow[ItsBatch]:
        """Have the workers predict for any number of rows, and wait until they have."""
        path, body = f"{self._path}/batches", partial(encode_many, X, options)
        return self._batch._start(self._session, path, body, wait, timeout, idempotency_key)

    @operation
    def transform(self, /, X: Rows, **options: Any) -> Flow[list[list[float]]]:
        """The rows in the learned space."""
        answer = read((yield from self._post("transform", X, options)))
        log_warnings(answer)
        return answer["Z"]

    @operation
    def neighbors(self, /, X: Rows | None = None, **options: Any) -> Flow[list[list[Document]]]:
        """The nearest training rows to each of these, or to each of the model's own `ids`."""
        answer = read((yield from self._post("neighbors", X, options)))
        log_warnings(answer)
        return answer["neighbors"]

    @operation
    def match(self, /, pairs: Iterable[Any], *, reasons: bool = False) -> Flow[Document]:
        """`distances`, and `probabilities` of being the same, for pairs (a, b) of records. A
        matching model can give its `reasons` too."""
        listed = [p if isinstance(p, Mapping) else dict(zip("ab", p, strict=True)) for p in pairs]
        body = Body.of_json({"pairs": listed} | ({"include": ["reasons"]} if reasons else {}))
        return read((yield from self._session.send("POST", f"{self._path}/match", body)))

    @operation
    def entities(self, /, *, limit: int | None = None, **options: Any) -> Flow[list[Document]]:
        """Each row's `id`, `entity` and `probability`. Takes `min_size`, `distinct`, `fields`."""
        return self._session.pages(f"{self._path}/entities", "entities", limit, **options)

    @operation
    def entities_csv(self, /, **options: Any) -> Flow[str]:
        """The same, as a table that is safe to open in a spreadsheet."""
        path, headers = f"{self._path}/entities", {"Accept": "text/csv"}
        return (yield from self._session.send("GET", path, query=options, headers=headers)).text

    @operation
    def save_entities(self, path: str | os.PathLike[str], /, **options: Any) -> Flow[Path]:
        """The same, saved as Parquet, or as CSV if that is the path's suffix."""
        return self._save("entities", Path(path), table_type(path), options)

    @operation
    def questions(self, /, X: Rows | None = None, **options: Any) -> Flow[list[Document]]:
        """The `limit` rows of `X` that are most worth labelling. With no rows, an alias asks about
        those that it has logged, and a matching model about pairs of its own records. Send the
        answers to `revise` or to `Client.feedback`."""
        answer = read((yield from self._post("questions", X, options)))
        log_warnings(answer)
        return answer["questions"]

    @operation
    def vectors(self, path: str | os.PathLike[str]) -> Flow[Path]:
        """Save every row's id and point, as Parquet, or as CSV or npy by the path's suffix."""
        return self._save("vectors", Path(path), _VECTORS.get(Path(path).suffix))

    @operation
    def evaluate(self, /, X: Rows, y: Labels = None, **options: Any) -> Flow[Document]:
        """Scores on labelled rows of your own. Any that the model holds are only counted. `by`
        names a column, and adds the scores of its `segments`."""
        return read((yield from self._post("evaluate", X, options | {"y": y}, labelled=True)))

    @operation
    def drift(self, /, X: Rows | None = None, **options: Any) -> Flow[Document]:
        """Whether these rows, or an alias's logged ones, have `drifted`, and in which `columns`."""
        return read((yield from self._post("drift", X, options)))

    @operation
    def revise(
        self,
        /,
        X: Rows | None = None,
        y: Labels = None,
        *,
        wait: bool = True,
        timeout: float | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Flow[Same]:
        """A new model, with these rows added and with `remove_rows`, `remove_ids` and `relabel`
        applied. It keeps what was learned unless `relearn`, which a matching model's `pairs` imply.
        This model stays as it is."""
        body = partial(encode, [] if X is None else X, options | {"y": y}, labelled=True)
        path = f"{self._path}/examples"
        model = yield from self._start(self._session, path, body, wait, timeout, idempotency_key)
        return cast(Same, model)

    @operation
    def margins(self, /, **options: Any) -> Flow[Document]:
        """The margin distribution, and the `suspects`: rows that look mislabelled."""
        return self._session.get(f"{self._path}/margins", **options)

    @operation
    def bound(self, /, **options: Any) -> Flow[Document]:
        """Bounds on the error on unseen rows. Takes `delta` and `gamma`."""
        return self._session.get(f"{self._path}/bound", **options)

    @operation
    def curve(self, /, **options: Any) -> Flow[Document]:
        """Precision and recall at each threshold. `cost_fp` and `cost_fn` add the `best` one."""
        return self._session.get(f"{self._path}/curve", **options)

    @operation
    def suspects(self) -> Flow[list[Document]]:
        """Every row that looks mislabelled, the worst first."""
        count = (yield from self._session.get(f"{self._path}/margins", limit=0))["suspect_count"]
        return (yield from self._session.pages(f"{self._path}/margins", "suspects", count))

    @operation
    def holdout(self, /, **options: Any) -> Flow[Document]:
        """The `predictions` for held-out rows, beside their labels. Takes `limit`."""
        return self._session.get(f"{self._path}/holdout", **options)

    @operation
    def importance(self) -> Flow[Document]:
        """How much the held-out loss rises without each of the `columns`."""
        return self._session.get(f"{self._path}/importance")

    @operation
    def card(self, /, **options: Any) -> Flow[Document]:
        """What it predicts, from which rows, who made it and how good it is. Takes `by`."""
        return self._session.get(f"{self._path}/card", **options)

    @operation
    def card_html(self, /, **options: Any) -> Flow[str]:
        """The same, as one page that stands alone."""
        path, headers = f"{self._path}/card", {"Accept": "text/html"}
        return (yield from self._session.send("GET", path, query=options, headers=headers)).text

    @operation
    def metric(self) -> Flow[Document]:
        """The learned matrices, and each column's `importance`."""
        return self._session.get(f"{self._path}/metric")

    @operation
    def history(self) -> Flow[Document]:
        """How the metric improved, step by step."""
        return self._session.get(f"{self._path}/history")

    @operation
    def projection(self, /, **options: Any) -> Flow[Document]:
        """The model's rows in two dimensions of the learned space."""
        return self._session.get(f"{self._path}/projection", **options)

    @operation
    def rows(self, /, *, limit: int | None = None, **filters: Any) -> Flow[list[Document]]:
        """Each row's number, id, label and group. The filters are `label` and `id`."""
        return self._session.pages(f"{self._path}/rows", "rows", limit, **filters)

    @operation
    def columns(self) -> Flow[list[Document]]:
        """Each stored column's `name`, `type` and commonest `values`."""
        return (yield from self._session.get(f"{self._path}/columns"))["columns"]

    @operation
    def plot(self, /, what: Plot = "margins", **options: Any) -> Flow[str]:
        """As SVG. A curve takes the options of `curve`."""
        path = f"{self._path}/{segment(what)}/plot"
        return (yield from self._session.send("GET", path, query=options)).text

    @operation
    def download(self, path: str | os.PathLike[str]) -> Flow[Path]:
        """Save the artifact, for `engine.load`. The file appears whole or not at all."""
        return self._save("artifact", Path(path))

    @operation
    def is_ready(self) -> Flow[bool]:
        """Whether it exists and can answer."""
        try:
            yield from self._session.get(f"/v2{self._path}/ready")
        except (NotFound, Conflict):
            return False
        return True

    @operation
    def signature(self) -> Flow[Document]:
        """Its `inputs` and `outputs` as tensors of the Open Inference Protocol."""
        return self._session.get(f"/v2{self._path}")

    @operation
    def infer(self, request: Document, /) -> Flow[Document]:
        """The answer to a request of that protocol, in its JSON form."""
        body = yield Compute(partial(Body.of_json, request))
        return read((yield from self._session.send("POST", f"/v2{self._path}/infer", body)))

    def _post(
        self,
        route: str,
        X: Rows | None,
        options: Document,
        *,
        labelled: bool = False,
        accept: str | None = None,
    ) -> Flow[httpx.Response]:
        body = yield Compute(partial(encode, b"" if X is None else X, options, labelled=labelled))
        path, headers = f"{self._path}/{route}", {"Accept": accept}
        return (yield from self._session.send("POST", path, body, headers=headers))


class Model(BaseModel["Model", Batch], Blocking):
    """From `Client.train` or `Client.model`. Options are the service's, by the same names."""

    _batch = Batch


class AsyncModel(BaseModel["AsyncModel", AsyncBatch], Awaiting):
    """A `Model` whose methods are awaited."""

    _batch = AsyncBatch


def _warnings_in(headers: Mapping[str, str]) -> list[Document]:
    """A CSV answer's. Its headers have every code, and as many details and data as fit."""
    if not (codes := headers.get("nearmargin-warnings")):
        return []
    details = json.loads(headers.get("nearmargin-warning-details", "[]")) or [""]
    warnings = [{"code": codes, "detail": detail} for detail in details]
    data = json.loads(headers.get("nearmargin-warning-data", "[]"))
    for warning, fields in zip(warnings, data, strict=False):
        warning.update(fields)
    return warnings
