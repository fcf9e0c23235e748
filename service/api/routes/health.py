"""For load balancers, orchestrators and Prometheus."""

import os
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import get_args

import psutil
from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector, mark_process_dead
from prometheus_client.registry import Collector

from service import callers, metrics
from service.api.core.context import Context
from service.api.openapi.operations import TEXT, answers_with
from service.api.requests.access import METRICS, PUBLIC, grant_of
from service.api.requests.dependencies import AppContext
from service.api.responses.answers import answer
from service.api.responses.schemas import Health
from service.registry import OUTAGES, Kind, Status

router = APIRouter(tags=["health"])


@router.get("/healthz", operation_id="live", dependencies=[PUBLIC], response_model=Health)
async def live() -> Response:
    """The process is alive."""
    return answer({"status": "ok"})


@router.get("/readyz", operation_id="ready", dependencies=[PUBLIC], response_model=Health)
def ready(context: AppContext) -> Response:
    """The kernels are compiled, the store answers, and the database and the disk take writes."""
    context.check_ready()
    return answer({"status": "ok"})


@router.get(
    "/metrics",
    operation_id="scrapeMetrics",
    dependencies=[METRICS],
    response_class=Response,
    responses=answers_with(TEXT),
)
def get_metrics(request: Request, context: AppContext) -> Response:
    """In Prometheus's text format. A key of the scope `metrics` gets every project's series, and
    any other those of its own."""
    everything = CollectorRegistry()
    everything.register(_Shared(context))
    if folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        for gauges in Path(folder).glob("gauge_livesum_*.db"):  # a dead process holds no cache
            if not psutil.pid_exists(pid := int(gauges.stem.rpartition("_")[2])):
                mark_process_dead(pid)
        MultiProcessCollector(everything)
    else:
        everything.register(metrics.OWN)
    project = None if grant_of(request).scope == "metrics" else callers.project()
    with callers.acting_for(None):
        text = generate_latest(_Visible(everything, project))
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Visible(Collector):
    """The series that a project may see: its own, and those that belong to none."""

    def __init__(self, everything: Collector, project: str | None) -> None:
        self._everything, self._project = everything, project

    def collect(self) -> Iterator[Metric]:
        own = None, callers.STRANGER, self._project
        for family in self._everything.collect():
            if self._project is not None:
                family.samples = [s for s in family.samples if s.labels.get("project") in own]
            yield family


class _Shared(Collector):
    """The figures that come from the database, and so are the same on every replica."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def collect(self) -> Iterator[Metric]:
        try:
            families = [*self._jobs(), self._live_errors()]
        except OUTAGES:
            families = []
        yield GaugeMetricFamily("nearmargin_database_up", "It answers.", int(bool(families)))
        yield from families

    def _jobs(self) -> Iterator[Metric]:
        counts, workers = self._context.registry.counts(), self._context.workers.beats()
        projects = sorted({callers.DEFAULT, *(project for project, _, _ in counts)})
        names = ["project", "kind", "status"]
        jobs = GaugeMetricFamily("nearmargin_jobs", "Jobs on record.", labels=names)
        for labels in product(projects, get_args(Kind), get_args(Status)):
            jobs.add_metric(labels, counts.get(labels, 0))
        yield jobs
        queued = sum(
            n for (_, kind, status), n in counts.items() if status == "queued" and kind != "batch"
        )
        yield GaugeMetricFamily("nearmargin_queue_depth", "Jobs that wait for a worker.", queued)
        yield GaugeMetricFamily("nearmargin_workers", "Workers not known to be dead.", len(workers))

    def _live_errors(self) -> Metric:
        names = ["project", "alias"]
        family = GaugeMetricFamily("nearmargin_alias_error", "On recent feedback.", labels=names)
        for alias in self._context.aliases.all():
            with callers.acting_for(alias.project):
                if (error := self._context.history.recent_error(alias)) is not None:
                    family.add_metric([alias.project, alias.name], error)
        return family
