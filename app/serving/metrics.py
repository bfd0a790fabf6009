"""Prometheus figures. Workers time requests into files that they share; the rest is in the database."""

from collections.abc import Iterable
from typing import Any, get_args

from prometheus_client import CollectorRegistry, Histogram, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from sqlalchemy import Connection, func, select

from app.core.tables import jobs
from app.deployments.store import running_totals
from app.jobs.schemas import Status

_LABELS = ("method", "route", "status", "deployment")
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5, 30)


class RequestTimer:
    def __init__(self) -> None:
        self._histogram = Histogram(
            "linserve_request_seconds", "Time to answer a request.", _LABELS, buckets=_BUCKETS, registry=None
        )
        self._series: dict[tuple[Any, ...], Histogram] = {}

    def observe(self, method: str, route: str, status: int, deployment: str | None, seconds: float) -> None:
        key = method, route, status, deployment
        if key not in self._series:  # `labels` takes a lock and checks its arguments each time.
            method = method if method in _METHODS else "other"
            self._series[key] = self._histogram.labels(method, route, status, deployment or "")
        self._series[key].observe(seconds)


class Scrape(Collector):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def page(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterable[Metric]:
        timings = list(MultiProcessCollector(CollectorRegistry()).collect())  # type: ignore[no-untyped-call]
        return [*timings, *_request_counts(timings), *self._deployments(), self._jobs()]

    def _deployments(self) -> list[Metric]:
        threshold = GaugeMetricFamily(
            "linserve_threshold", "The threshold in force.", labels=["deployment", "label"]
        )
        named = ["deployment"]
        others: dict[str, GaugeMetricFamily | CounterMetricFamily] = {
            "revision": GaugeMetricFamily("linserve_revision", "The revision in force.", labels=named),
            "rows": CounterMetricFamily("linserve_rows", "Rows answered.", labels=named),
            "flagged": CounterMetricFamily("linserve_flagged_rows", "Rows flagged.", labels=named),
            "dropped": CounterMetricFamily("linserve_dropped_rows", "Rows lost to monitoring.", labels=named),
        }
        for totals in running_totals(self._connection):
            for field, family in others.items():
                family.add_metric([totals.name], getattr(totals, field))
            by_label = totals.threshold if isinstance(totals.threshold, dict) else {"": totals.threshold}
            for label, value in by_label.items():
                if value is not None:
                    threshold.add_metric([totals.name, label], value)
        return [threshold, *others.values()]

    def _jobs(self) -> Metric:
        counts = dict(self._connection.execute(select(jobs.c.status, func.count()).group_by("status")).all())
        family = GaugeMetricFamily("linserve_jobs", "Jobs by status.", labels=["status"])
        for status in get_args(Status):
            family.add_metric([status], counts.get(status, 0))
        return family


def _request_counts(timings: list[Metric]) -> list[Metric]:
    """The histogram has counted already, so a request need not pay for two more counters."""
    requests = CounterMetricFamily("linserve_requests", "Requests answered.", labels=_LABELS)
    errors = CounterMetricFamily("linserve_errors", "Requests answered with a 4xx or 5xx.", labels=_LABELS)
    for sample in (sample for timing in timings for sample in timing.samples):
        if sample.name.endswith("_count"):
            for family in (requests, errors) if int(sample.labels["status"]) >= 400 else (requests,):
                family.add_metric([sample.labels[name] for name in _LABELS], sample.value)
    return [requests, errors]
