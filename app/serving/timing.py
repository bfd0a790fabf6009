"""Requests are counted and timed here. A server's workers count into files that they share."""

import asyncio
from bisect import bisect_left
from collections import defaultdict
from functools import cache
from itertools import accumulate
from typing import TypeAlias

from prometheus_client import CollectorRegistry, Counter, Metric
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

Series: TypeAlias = tuple[str, str, int, str | None]

_LABELS = ("method", "route", "status", "deployment")
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0, 30.0)


class RequestTimer:
    """Counts once for each turn of the loop. A `Histogram` would take a sixteenth of every prediction."""

    def __init__(self) -> None:
        self._requests = Counter("requests", "", (*_LABELS, "bucket"), registry=None)
        self._seconds = Counter("seconds", "", (*_LABELS, "bucket"), registry=None)
        self._counters = cache(self._find_counters)
        self._waiting: defaultdict[tuple[Series, int], list[float]] = defaultdict(list)

    def observe(self, series: Series, seconds: float) -> None:
        if not self._waiting:
            asyncio.get_running_loop().call_soon(self._count)
        self._waiting[series, bisect_left(_BOUNDS, seconds)].append(seconds)

    def _count(self) -> None:
        waiting = self._waiting
        self._waiting = defaultdict(list)
        for key, times in waiting.items():
            requests, seconds = self._counters(*key)
            requests.inc(len(times))
            seconds.inc(sum(times))

    def _find_counters(self, series: Series, bucket: int) -> tuple[Counter, Counter]:
        method, route, status, deployment = series
        labels = method if method in _METHODS else "other", route, status, deployment or "", bucket
        return self._requests.labels(*labels), self._seconds.labels(*labels)


def request_metrics() -> list[Metric]:
    """The figures are summed over the workers."""
    buckets: dict[tuple[str, ...], list[float]] = defaultdict(lambda: [0.0] * (len(_BOUNDS) + 1))
    sums: dict[tuple[str, ...], float] = defaultdict(float)
    for counter in MultiProcessCollector(CollectorRegistry()).collect():  # type: ignore[no-untyped-call]
        for sample in counter.samples:
            series = tuple(sample.labels[name] for name in _LABELS)
            if counter.name == "requests":
                buckets[series][int(sample.labels["bucket"])] = sample.value
            else:
                sums[series] += sample.value

    times = HistogramMetricFamily("linserve_request_seconds", "Time to answer a request.", labels=_LABELS)
    requests = CounterMetricFamily("linserve_requests", "Requests answered.", labels=_LABELS)
    errors = CounterMetricFamily("linserve_errors", "Requests answered with a 4xx or 5xx.", labels=_LABELS)
    bounds = *map(str, _BOUNDS), "+Inf"
    for series, counts in buckets.items():
        times.add_metric(series, list(zip(bounds, accumulate(counts), strict=True)), sums[series])
        requests.add_metric(series, sum(counts))
        if int(series[_LABELS.index("status")]) >= 400:
            errors.add_metric(series, sum(counts))
    return [times, requests, errors]
