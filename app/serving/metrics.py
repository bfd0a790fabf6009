"""The page for Prometheus has the workers' request times, and figures from the database."""

from collections.abc import Iterable, Iterator
from typing import get_args

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import Connection, func, select

from app.core.tables import jobs
from app.deployments.store import running_totals
from app.jobs.schemas import Status
from app.serving.timing import request_metrics


def scrape(connection: Connection) -> Iterator[bytes]:
    yield generate_latest(_Scrape(connection))


class _Scrape(Collector):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def collect(self) -> Iterable[Metric]:
        return [*request_metrics(), *self._deployments(), self._jobs()]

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
