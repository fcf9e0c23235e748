"""What this process counts for Prometheus. No label takes a value that a caller chose, but
for the name of an alias that exists. A request with no valid key has an empty `project`.
"""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

OWN = CollectorRegistry()
_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 120)
_ALIAS = ["project", "alias"]

requests = Counter(
    "nearmargin_requests", "Requests answered.", ["project", "operation", "status"], registry=OWN
)
latency = Histogram(
    "nearmargin_request_seconds",
    "Time to answer.",
    ["project", "operation"],
    registry=OWN,
    buckets=_BUCKETS,
)
alias_rows = [
    Counter(f"nearmargin_alias_rows_{what}", f"Rows {what}.", _ALIAS, registry=OWN)
    for what in ("predicted", "declined", "novel", "filled")
]
alias_rows_unlogged = Counter(
    "nearmargin_alias_rows_unlogged", "Rows that no log had room for.", _ALIAS, registry=OWN
)
waiting = Gauge(
    "nearmargin_requests_waiting",
    "Requests yet to start.",
    registry=OWN,
    multiprocess_mode="livesum",
)
costly_running = Gauge(
    "nearmargin_requests_costly", "Costly ones begun.", registry=OWN, multiprocess_mode="livesum"
)
cache_hits = Counter("nearmargin_cache_hits", "Uses of a model in memory.", registry=OWN)
cache_loads = Counter("nearmargin_cache_loads", "Models loaded from the store.", registry=OWN)
cache_models = Gauge(
    "nearmargin_cache_models", "Models in memory.", registry=OWN, multiprocess_mode="livesum"
)
cache_bytes = Gauge(
    "nearmargin_cache_bytes", "Their estimated size.", registry=OWN, multiprocess_mode="livesum"
)
