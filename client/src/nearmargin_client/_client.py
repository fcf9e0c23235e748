"""The two clients. All but their opening and closing is written once."""

import math
import time
from dataclasses import replace
from functools import partial
from typing import Any, Generic, Self, TypeVar
from uuid import uuid4

import httpx

from nearmargin_client._batch import AsyncBatch, Batch
from nearmargin_client._comparison import AsyncComparison, BaseComparison, Comparison
from nearmargin_client._errors import Unavailable, WaitTimeout, job_failure, refusal
from nearmargin_client._flows import Awaiting, Blocking, Compute, Flow, operation
from nearmargin_client._model import AsyncModel, BaseModel, ItsBatch, Model
from nearmargin_client._rows import Body, Labels, Rows, encode
from nearmargin_client._session import Session, authorization, read, segment, service_url
from nearmargin_client._terminal import Report, log_warnings, logger, reporting
from nearmargin_client._values import Document

_CHANGE_STAGES = {"queued": 0.0, "learning": 0.3, "erasing": 0.9}

Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)
ItsModel = TypeVar("ItsModel", bound=BaseModel[Any, Any])
ItsComparison = TypeVar("ItsComparison", bound=BaseComparison)


class BaseClient(Generic[Http, ItsModel, ItsComparison, ItsBatch]):
    _new_http: type[Http]
    _model: type[ItsModel]
    _comparison: type[ItsComparison]
    _batch: type[ItsBatch]

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float | None = 600,
        retries: int = 5,
        progress: bool | Report = True,
        http: Http | None = None,
    ) -> None:
        """`url` and `api_key` default to NEARMARGIN_URL and NEARMARGIN_API_KEY. `timeout` is the
        seconds to wait for one answer. `progress` may be a function of a job's fraction and stage.
        An httpx client given as `http`, for its TLS or proxy settings, stays yours to close."""
        address, headers = service_url(url), authorization(api_key)
        self._owns_http = http is None
        self._http: Http = self._new_http() if http is None else http
        self._session = Session(self._http, address, headers, timeout, retries, progress)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._session.address!r})"

    @operation
    def train(
        self,
        /,
        X: Rows,
        y: Labels = None,
        *,
        wait: bool = True,
        timeout: float | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Flow[ItsModel]:
        """Train a model, and wait until it is ready. Without `y`, the label is a column of `X`."""
        body = partial(encode, X, options | {"y": y}, labelled=True, typed=True)
        return self._model._start(self._session, "/models", body, wait, timeout, idempotency_key)

    @operation
    def compare(
        self,
        /,
        X: Rows,
        y: Labels = None,
        *,
        wait: bool = True,
        timeout: float | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Flow[ItsComparison]:
        """Score several `methods` on the same splits, and wait for the results."""
        body = partial(encode, X, options | {"y": y}, labelled=True, typed=True)
        start = self._comparison._start
        return start(self._session, "/comparisons", body, wait, timeout, idempotency_key)

    @operation
    def preview(self, /, X: Rows, y: Labels = None, **options: Any) -> Flow[Document]:
        """How training would read these rows. Nothing is stored."""
        body = yield Compute(partial(encode, X, options | {"y": y}, labelled=True, typed=True))
        return read((yield from self._session.send("POST", "/previews", body)))

    def model(self, id: str) -> ItsModel:
        """By its id, or by an alias, which it then follows. This sends no request."""
        return self._model(self._session, id)

    def comparison(self, id: str) -> ItsComparison:
        """This sends no request."""
        return self._comparison(self._session, id)

    def batch(self, id: str) -> ItsBatch:
        """This sends no request."""
        return self._batch(self._session, id)

    @operation
    def models(self, /, *, limit: int | None = None, **filters: Any) -> Flow[list[Document]]:
        """Their records, newest first. The filters are `status` and `name`."""
        return self._session.pages("/models", "models", limit, **filters)

    @operation
    def comparisons(self, /, *, limit: int | None = None, **filters: Any) -> Flow[list[Document]]:
        """Their records, newest first. The filters are `status` and `name`."""
        return self._session.pages("/comparisons", "comparisons", limit, **filters)

    @operation
    def batches(self, /, *, limit: int | None = None, **filters: Any) -> Flow[list[Document]]:
        """Their records, newest first. The filters are `status` and `name`."""
        return self._session.pages("/batches", "batches", limit, **filters)

    @operation
    def aliases(self) -> Flow[list[Document]]:
        """All of them, by name."""
        return (yield from self._session.get("/aliases"))["aliases"]

    @operation
    def alias(self, name: str) -> Flow[Document]:
        """Its `model_id`, the `previous` one, and its `etag`."""
        return _alias((yield from self._session.send("GET", f"/aliases/{segment(name)}")))

    @operation
    def set_alias(
        self,
        /,
        name: str,
        model_id: str,
        *,
        if_match: str | None = None,
        if_absent: bool = False,
        **settings: Any,
    ) -> Flow[Document]:
        """Point an alias at a ready model: with `if_match`, only if it still has that `etag`. The
        settings are `keep`, `relearn_after` and `log_days`."""
        path, body = f"/aliases/{segment(name)}", Body.of_json({"model_id": model_id} | settings)
        headers = {"If-Match": if_match, "If-None-Match": "*" if if_absent else None}
        put = yield from self._session.send("PUT", path, body, headers=headers, if_repeated=412)
        if put.is_success:
            return _alias(put)
        if (alias := _alias((yield from self._session.send("GET", path))))["model_id"] != model_id:
            raise refusal(put, path)
        return alias

    @operation
    def delete_alias(self, name: str, *, if_match: str | None = None) -> Flow[None]:
        """The model stays."""
        path, headers = f"/aliases/{segment(name)}", {"If-Match": if_match}
        yield from self._session.send("DELETE", path, headers=headers, if_repeated=404)

    @operation
    def feedback(
        self,
        alias: str,
        /,
        X: Rows | None = None,
        y: Labels = None,
        *,
        wait: bool = True,
        timeout: float | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Flow[Document]:
        """Add, replace, relabel, remove or erase an alias's rows, and wait until it serves that.
        For rows that it has logged, `ids` and `y` are enough."""
        body = yield Compute(
            partial(encode, [] if X is None else X, options | {"y": y}, labelled=True)
        )
        path, once = f"/aliases/{segment(alias)}/examples", idempotency_key or str(uuid4())
        sent = yield from self._session.send("POST", path, body, headers={"Idempotency-Key": once})
        log_warnings(change := read(sent))
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        with reporting(self._session.progress, alias) as report:
            while wait and change["status"] not in ("applied", "failed"):
                if (left := deadline - time.monotonic()) <= 0:
                    detail = f"Change {change['change']} is still {change['status']}. It goes on."
                    raise WaitTimeout("wait_timeout", detail)
                hold = round(min(left, 2, (self._session.timeout or 4) / 2), 3)
                change = yield from self._session.get(f"{path}/{change['change']}", wait=hold)
                if change["status"] in _CHANGE_STAGES:  # most are applied too soon to show
                    report(_CHANGE_STAGES[change["status"]], change["status"])
        if why := change["error"]:
            raise job_failure(why)
        if unknown := change.get("unknown_ids"):
            logger.warning("Unknown ids were skipped: %d. The first: %a", len(unknown), unknown[0])
        if holders := change["held_by"]:
            logger.warning("These models still hold the erased rows: %s.", ", ".join(holders))
        return change

    @operation
    def change(self, alias: str, number: int, /) -> Flow[Document]:
        """How one change that `feedback` sent now stands."""
        return self._session.get(f"/aliases/{segment(alias)}/examples/{number}")

    @operation
    def history(
        self, alias: str, /, *, limit: int | None = None, **filters: Any
    ) -> Flow[list[Document]]:
        """An alias's moves, newest first, each with its time, its model and its cause. With `kept`,
        only those to models that still exist."""
        return self._session.pages(f"/aliases/{segment(alias)}/history", "moves", limit, **filters)

    @operation
    def performance(self, alias: str, /, **options: Any) -> Flow[Document]:
        """The error of an alias's answers: overall, in `periods` and by `models`. `against` names
        another model to try on the same rows, and `by` a column to score `segments` of."""
        return self._session.get(f"/aliases/{segment(alias)}/performance", **options)

    @operation
    def plot_performance(self, alias: str, /) -> Flow[str]:
        """The same, as SVG."""
        return (
            yield from self._session.send("GET", f"/aliases/{segment(alias)}/performance/plot")
        ).text

    @operation
    def is_live(self) -> Flow[bool]:
        """Whether the service's process answers."""
        return self._probe("/healthz")

    @operation
    def is_ready(self) -> Flow[bool]:
        """Whether the service is able to serve."""
        return self._probe("/readyz")

    @operation
    def about(self) -> Flow[Document]:
        """The service's `name`, `version` and `extensions`."""
        return self._session.get("/v2")

    @operation
    def metrics(self) -> Flow[str]:
        """The service's own figures, in Prometheus's text format."""
        return (yield from self._session.send("GET", "/metrics")).text

    def _probe(self, path: str) -> Flow[bool]:
        try:
            yield from replace(self._session, retries=0).get(path)
        except Unavailable:
            return False
        return True


def _alias(response: httpx.Response) -> Document:
    return read(response) | {"etag": response.headers.get("etag")}


class Client(BaseClient[httpx.Client, Model, Comparison, Batch], Blocking):
    """A nearmargin service. Threads may share one."""

    _new_http, _model, _comparison, _batch = httpx.Client, Model, Comparison, Batch

    def close(self) -> None:
        if self._owns_http:
            self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(BaseClient[httpx.AsyncClient, AsyncModel, AsyncComparison, AsyncBatch], Awaiting):
    """A `Client` for asyncio, whose methods are awaited."""

    _new_http, _model, _comparison = httpx.AsyncClient, AsyncModel, AsyncComparison
    _batch = AsyncBatch

    async def aclose(self) -> None:
        if self._owns_http:
            await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
