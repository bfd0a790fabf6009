"""Training as users feel it, through HTTP, beside a pandas and scikit-learn script.

`python -m benchmarks.training --memory` trains on 10 million rows instead, and shows each process's peak.
"""

import argparse
import subprocess
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from sklearn.datasets import load_breast_cancer

from benchmarks.peers import CALM_THREADS, environment
from tests.support.service import Service, ok

COLUMNS = 50
REPEATS = 3
SOLVERS = ("lbfgs", "newton-cholesky")


def main(rows=500_000):
    python = environment("training", "pandas", "pyarrow", "scikit-learn")
    with tempfile.TemporaryDirectory() as name, Service(Path(name) / "data", log_level="info") as service:
        api, folder = service.client, Path(name)
        classes, amounts = (write_table(folder / f"{kind}.csv", rows, kind) for kind in ("logistic", "lasso"))
        cancer = folder / "cancer.csv"
        x, y = load_breast_cancer(return_X_y=True)
        pl.DataFrame(x).with_columns(y=y).write_csv(cancer)
        stored, stored_amounts = upload(api, classes), upload(api, amounts)

        def deployed():
            model = api.train(upload(api, cancer), "y", "logistic")
            api.deploy(model)
            return model

        shape, size = f"{rows:,} × {COLUMNS}", f"{classes.stat().st_size / 1e6:.0f} MB"
        contests = [
            (
                f"A {size} CSV ({shape}) from upload to a logistic model with 5 folds and test metrics",
                lambda: api.train(upload(api, classes), "y", "logistic"),
                lambda: peer(python, "validate", "file", classes),
                2,
            ),
            (
                "The same job on the stored dataset; the peer starts from an array in memory",
                lambda: api.train(stored, "y", "logistic"),
                lambda: peer(python, "validate", "array", classes),
                2,
            ),
            (
                "One fit on the stored dataset, with metrics; the peer only fits, on an array in memory",
                lambda: api.train(stored, "y", "logistic", folds=0, test_size=0),
                lambda: peer(python, "fit", "array", classes),
                2,
            ),
            (
                "A Lasso path with 5 folds on the stored dataset; the peer starts from an array in memory",
                lambda: api.train(stored_amounts, "y", "lasso"),
                lambda: peer(python, "lasso", "array", amounts, solvers=["cd"]),
                5,
            ),
            (
                "The breast cancer table from upload to deployed; the peer is a fresh Python process",
                deployed,
                lambda: peer(python, "validate", "file", cancer, with_start=True),
                3,
            ),
        ]
        print("| work | linserve, s | peer, s | ratio | goal | AUC or R², ours and theirs |")
        print("|---|--:|--:|--:|--:|--:|")
        for work, ours, theirs, goal in contests:
            (seconds, score), (their_seconds, their_score) = (
                min(timed(ours) for _ in range(REPEATS)),
                theirs(),
            )
            figures = f"{seconds:.2f} | {their_seconds:.2f} | {their_seconds / seconds:.1f}x | {goal}x"
            print(f"| {work} | {figures} | {score:.3f}, {their_score:.3f} |", flush=True)


def memory(rows=10_000_000):
    with tempfile.TemporaryDirectory() as name, Service(Path(name) / "data", log_level="info") as service:
        path = write_table(Path(name) / "large.csv", rows, "logistic")
        with peaks(service) as peak:
            start = time.perf_counter()
            dataset = upload(service.client, path)
            uploading = time.perf_counter() - start
            training, score = timed(lambda: train_patiently(service.client, dataset))
        print(
            f"{rows:,} × {COLUMNS} ({path.stat().st_size / 1e9:.1f} GB of CSV): {uploading:.0f} s to upload, "
            f"{training:.0f} s to a logistic model with 5 folds, and a test AUC of {score:.3f}.\n"
        )
    print("| process | peak resident memory, MB |\n|---|--:|")
    for role, most in peak.most_common():
        print(f"| {role} | {most / 1e6:.0f} |")


def write_table(path, rows, kind):
    """Correlated columns, a third of which matter."""
    random = np.random.default_rng(0)
    mixing = np.eye(COLUMNS) + random.normal(size=(COLUMNS, COLUMNS)) / 10
    weights = random.normal(size=COLUMNS) * (np.arange(COLUMNS) % 3 == 0) / 2
    with path.open("wb") as file:
        for start in range(0, rows, 100_000):
            x = random.normal(size=(min(100_000, rows - start), COLUMNS)) @ mixing
            y = x @ weights + random.logistic(size=len(x))
            table = pl.DataFrame(x).with_columns(y=(y > 0).astype(int) if kind == "logistic" else y)
            table.write_csv(file, include_header=not start, float_precision=4)
    return path


def upload(api, path):
    with path.open("rb") as file:
        chunks = iter(lambda: file.read(2**20), b"")
        headers = {"Content-Length": str(path.stat().st_size)}
        return ok(api.post("/v1/datasets", content=chunks, headers=headers, timeout=None), 201)


def train_patiently(api, dataset):
    request = {"dataset": dataset["id"], "target": "y", "kind": "logistic"}
    job = ok(api.post("/v1/jobs?wait=86400", json=request, timeout=None), 200)
    assert job["status"] == "succeeded", job["error"]
    return ok(api.get(f"/v1/models/{job['model']}"))


def timed(work):
    start = time.perf_counter()
    model = work()
    return time.perf_counter() - start, model["score"]["value"]


def peer(python, work, source, path, solvers=SOLVERS, with_start=False):
    """The best time of its solvers at their default tolerance, which is looser than ours, and its score."""
    results = []
    for solver in list(solvers) * REPEATS:
        command = [python, Path(__file__).with_name("training_peer.py"), work, solver, source, path]
        start = time.perf_counter()
        seconds, score = map(float, subprocess.check_output(command, env=CALM_THREADS).split())
        results.append((time.perf_counter() - start if with_start else seconds, score))
    return min(results)


@contextmanager
def peaks(service):
    """The kernel's high-water mark for each sort of process, which counts mapped files too. Linux only."""
    peak, done = Counter(), threading.Event()

    def watch():
        while not done.wait(0.2):
            processes = {role: service.children(role) for role in ("worker", "trainer", "runner")}
            for role, found in (processes | {"supervisor": [psutil.Process(service.process.pid)]}).items():
                for process in found:
                    with suppress(OSError, IndexError):
                        kilobytes = (
                            Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
                        )
                        peak[role] = max(peak[role], 1024 * int(kilobytes))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory", action="store_true")
    parser.add_argument("--rows", type=int)
    options = parser.parse_args()
    (memory if options.memory else main)(*([options.rows] if options.rows else []))
