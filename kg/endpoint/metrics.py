"""Logs each request and keeps Prometheus metrics, for a server's operators."""

import logging
from collections.abc import Callable, Iterator
from urllib.parse import quote
from wsgiref.types import WSGIEnvironment

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from kg.api.schedule import ScheduledJob
from kg.endpoint.auth import LOCAL
from kg.events.dispatcher import Dispatcher
from kg.services import Services

_log = logging.getLogger("kg.requests")
_BUCKETS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
_OF_JOBS: dict[str, tuple[str, Callable[[ScheduledJob], float]]] = {
    "running": ("Whether a scheduled job is running.", lambda job: job.running),
    "failed": ("Whether its last run failed.", lambda job: bool(job.last and job.last.failed)),
    "warnings": ("The warnings of its last run.", lambda job: job.last.warning_count if job.last else 0),
    "duration_seconds": ("How long its last run took.", lambda job: job.last.seconds if job.last else 0),
    "last_success_timestamp_seconds": (
        "When its last successful run started, or 0.",
        lambda job: job.last_success.timestamp() if job.last_success else 0,
    ),
}


class Metrics(Collector):
    def __init__(self, services: Services, dispatcher: Dispatcher) -> None:
        self._services, self._dispatcher = services, dispatcher
        self._registry = registry = CollectorRegistry()
        self._requests = Counter("kg_requests", "Requests answered.", ("route", "status"), registry=registry)
        self._seconds = Histogram(
            "kg_request_seconds", "Time to answer.", ("route",), buckets=_BUCKETS, registry=registry
        )
        ProcessCollector(registry=registry)
        registry.register(self)

    def note(self, environ: WSGIEnvironment, status: str, seconds: float) -> None:
        """Count and log a request, without its query string, headers and body, which may hold secrets."""
        route = environ.get("kg.route", "other")
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)
        method, path = (quote(environ[key], encoding="latin-1")[:200] for key in ("REQUEST_METHOD", "PATH_INFO"))
        user = quote(environ.get("kg.user", "-"), safe="@")
        if environ.get(LOCAL) and path.startswith("/internal/"):  # a crawl reports for itself
            return
        _log.info("%s %s %s %s %s %.1fms", environ.get("REMOTE_ADDR"), user, method, path, status, seconds * 1000)

    def exposition(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        services, subscribers = self._services, self._dispatcher.deliveries.listed()
        failing = sum(trigger.error is not None for trigger in self._dispatcher.triggers.listed())
        yield GaugeMetricFamily("kg_last_commit", "The number of the last commit.", services.log.last_commit)
        yield GaugeMetricFamily("kg_last_event", "The number of the last event.", services.log.last)
        yield GaugeMetricFamily("kg_failing_triggers", "Triggers whose last check failed.", failing)
        lag = GaugeMetricFamily("kg_subscriber_lag", "Events that a subscriber is behind.", labels=["subscriber"])
        for subscriber in subscribers:
            lag.add_metric([subscriber.name], services.log.last - subscriber.cursor)
        yield lag
        jobs = services.schedule.listed()
        for name, (meaning, read) in _OF_JOBS.items():
            gauge = GaugeMetricFamily(f"kg_job_{name}", meaning, labels=["name", "kind"])
            for job in jobs:
                gauge.add_metric([job.name, job.kind], read(job))
            yield gauge
        labels = ["mirror", "user"]
        writes = GaugeMetricFamily("kg_mirror_lag", "Writes that a mirror is behind.", labels=labels)
        seconds = GaugeMetricFamily("kg_mirror_lag_seconds", "Age of the oldest that a mirror lacks.", labels=labels)
        for mirror in services.changes.mirrors():
            writes.add_metric([mirror.name, mirror.user], mirror.lag)
            seconds.add_metric([mirror.name, mirror.user], mirror.lag_seconds)
        yield from (writes, seconds)
