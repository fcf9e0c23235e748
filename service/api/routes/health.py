"""For load balancers, orchestrators and Prometheus."""

import os
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import get_args

import psutil
from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector, mark_process_dead
from prometheus_client.registry import Collector

from service import metrics
from service.api.core.context import Context
from service.api.openapi.operations import TEXT, answers_with
from service.api.requests.access import METRICS, PUBLIC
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
def get_metrics(context: AppContext) -> Response:
    """In Prometheus's text format."""
    everything = CollectorRegistry()
    everything.register(_Shared(context))
    if folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        for gauges in Path(folder).glob("gauge_livesum_*.db"):  # a dead process holds no cache
            if not psutil.pid_exists(pid := int(gauges.stem.rpartition("_")[2])):
                mark_process_dead(pid)
        MultiProcessCollector(everything)
    else:
        everything.register(metrics.OWN)
    return Response(generate_latest(everything), media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Shared(Collector):
    """The figures that come from the database, and so are the same on every replica."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def collect(self) -> Iterator[Metric]:
        try:
            counts, workers = self._context.registry.counts(), self._context.workers.beats()
            recent = self._context.history.recent_error
            errors = {alias.name: recent(alias) for alias in self._context.aliases.all()}
        except OUTAGES:
            counts = None
        yield GaugeMetricFamily("nearmargin_database_up", "It answers.", int(counts is not None))
        if counts is None:
            return
        jobs = GaugeMetricFamily("nearmargin_jobs", "Jobs on record.", labels=["kind", "status"])
        for labels in product(get_args(Kind), get_args(Status)):
            jobs.add_metric(labels, counts.get(labels, 0))
        queued = sum(count for (_, status), count in counts.items() if status == "queued")
        live = GaugeMetricFamily("nearmargin_alias_error", "On recent feedback.", labels=["alias"])
        for name, error in errors.items():
            if error is not None:
                live.add_metric([name], error)
        yield from (jobs, live)
        yield GaugeMetricFamily("nearmargin_queue_depth", "Jobs that wait for a worker.", queued)
        yield GaugeMetricFamily("nearmargin_workers", "Workers not known to be dead.", len(workers))
