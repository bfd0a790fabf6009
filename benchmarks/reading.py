"""Reading and storing a clean CSV, beside a bare `polars.read_csv`; then one ten times the size."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.training import peaks, upload, write_table
from tests.support.service import Service, ok

REPEATS = 3

# Each in a process of its own, warm as the service's reader is, and timed from file to result.
_TIMED = """
import sys, timeit
from pathlib import Path
import polars
from app.datasets.convert import convert
from app.datasets.formats.source import Limits
from app.datasets.schemas import ReadOptions
path, limits = Path(sys.argv[1]), Limits(2**40, 20_000, 10**6, 32)
stored = path.with_suffix(".parquet")
print(min(timeit.repeat(lambda: {work}, lambda: stored.unlink(True), number=1, repeat={repeats})))
stored.unlink(True)
"""
_BARE = "polars.read_csv(path)"
_OURS = "convert(path, stored, ReadOptions(), limits)"


def main(rows=540_000):
    print("| CSV | `polars.read_csv`, s | read, profiled and stored, s | ratio (goal 2.5x) ", end="")
    print("| through HTTP and synced, s | largest process, MB |\n|---|--:|--:|--:|--:|--:|")
    for count in rows, 10 * rows:
        with tempfile.TemporaryDirectory() as name:
            path = write_table(Path(name) / "table.csv", count, "logistic")
            bare, ours = in_process(_BARE, path), in_process(_OURS, path)
            seconds, memory = through_http(path)
            size = f"{path.stat().st_size / 1e6:,.0f} MB, {count:,} rows"
            reading = f"{bare:.2f} | {ours:.2f} | {ours / bare:.1f}x"
            print(f"| {size} | {reading} | {seconds:.2f} | {memory / 1e6:.0f} |", flush=True)


def in_process(work, path):
    script = _TIMED.format(work=work, repeats=REPEATS)
    return float(subprocess.check_output([sys.executable, "-c", script, path]))


def through_http(path):
    """The best time from the first byte sent to the answer, and the peak memory of any process."""
    times = []
    with Service(path.with_name("data"), log_level="info") as service, peaks(service) as peak:
        for _ in range(REPEATS):
            start = time.perf_counter()
            dataset = upload(service.client, path)
            times.append(time.perf_counter() - start)
            ok(service.client.delete(f"/v1/datasets/{dataset['id']}"))
    return min(times), max(peak.values())


if __name__ == "__main__":
    main()
