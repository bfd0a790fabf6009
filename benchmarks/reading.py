"""Uploads beside a bare read: a clean CSV at two sizes, then tables of many shapes and formats."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.peers import environment
from benchmarks.reading_shapes import SHAPES
from benchmarks.training import peaks, upload, write_table
from tests.support.service import Service, ok

REPEATS = 3

_CONVERT = """
from pathlib import Path
from app.datasets.convert import convert
from app.datasets.formats.raw import ReadLimits
from app.datasets.schemas import ReadOptions
import shutil
folder = Path(path).with_suffix(".stored")
def work(): convert(Path(path), folder, ReadOptions(), ReadLimits(2**40, 20_000, 10**6, 32))
def clear(): shutil.rmtree(folder, ignore_errors=True); folder.mkdir()
"""


def main():
    by_size()
    print()
    by_shape(environment("pandas", "pandas", "pyarrow", "python-calamine"))


def by_size(rows=540_000):
    print("| CSV | `polars.read_csv`, s | read, profiled and stored, s | ratio (goal 3.5x) ", end="")
    print("| through HTTP and synced, s | largest process, MB |\n|---|--:|--:|--:|--:|--:|")
    for count in rows, 10 * rows:
        with tempfile.TemporaryDirectory() as name:
            path = write_table(Path(name) / "table.csv", count, "logistic")
            bare, ours = bare_read("polars", "csv", {}, path), in_process(_CONVERT, path)
            with Service(Path(name) / "data", log_level="info") as service, peaks(service) as peak:
                seconds = through_http(service, path)
            size = f"{path.stat().st_size / 1e6:,.0f} MB, {count:,} rows"
            reading = f"{bare:.2f} | {ours:.2f} | {ours / bare:.1f}x"
            print(f"| {size} | {reading} | {seconds:.2f} | {max(peak.values()) / 1e6:.0f} |", flush=True)


def by_shape(pandas_python, rows=200_000):
    """The peers are told the delimiter, decimal mark and encoding, and leave dates and amounts as text."""
    print("| table | small upload, ms | MB | large upload, s | Polars, s | pandas, s |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name, Service(Path(name) / "data", log_level="info") as service:
        small, large = Path(name) / "small", Path(name) / "large"
        for title, shape in SHAPES.items():
            small.write_bytes(shape.content(500))
            large.write_bytes(shape.content(rows))
            times = (
                through_http(service, large),
                bare_read("polars", shape.reader, shape.polars, large),
                bare_read("pandas", shape.reader.removeprefix("nd"), shape.pandas, large, pandas_python),
            )
            start = (
                f"| {title} | {1000 * through_http(service, small):.0f} | {large.stat().st_size / 1e6:.0f}"
            )
            print(start, *(f"| {seconds:.2f}" for seconds in times), "|", flush=True)


def bare_read(library, reader, options, path, python=sys.executable):
    code = f"import {library}\nwork, clear = lambda: {library}.read_{reader}(path, **{options}), 'pass'"
    return in_process(code, path, python)


def in_process(code, path, python=sys.executable):
    """The best time of the code's `work`, in a process of its own, warm as the service's reader is."""
    timing = f"print(min(timeit.repeat(work, clear, number=1, repeat={REPEATS})))"
    script = f"import timeit\npath = {str(path)!r}\n{code}\n{timing}"
    return float(subprocess.check_output([python, "-c", script]))


def through_http(service, path):
    """The best time from the first byte sent to the answer."""
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        dataset = upload(service.client, path)
        times.append(time.perf_counter() - start)
        ok(service.client.delete(f"/v1/datasets/{dataset['id']}"))
    return min(times)


if __name__ == "__main__":
    main()
