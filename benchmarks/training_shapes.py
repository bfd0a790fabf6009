"""Jobs on stored tables of many shapes, beside scikit-learn on a data frame that is already in memory.

`python -m benchmarks.training_shapes wide labels` runs those whose names hold one of these words.
"""

import json
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.peers import CALM_THREADS, environment
from tests.support.service import Service, ok

ONE_FIT = {"folds": 0, "test_size": 0}
SHAPES = {
    "Small: 900 × 5 and 3 categories": ({"rows": 900, "numbers": 5, "levels": (2, 3, 8)}, "logistic", {}),
    "Wide: 300 × 5,000": ({"rows": 300, "numbers": 5000}, "logistic", {}),
    "Wide: 4,000 × 2,000": ({"rows": 4000, "numbers": 2000}, "logistic", {}),
    "100,000 rows of 60 categories": ({"numbers": 3, "levels": (3, 5, 9, 14) * 15}, "logistic", {}),
    "100,000 rows, a category of 30,000 levels": ({"levels": (30_000, 200)}, "logistic", {}),
    "100,000 × 60, a sixth missing": ({"numbers": 60, "missing": 1 / 6}, "logistic", {}),
    "30,000 × 30, 50 classes": ({"rows": 30_000, "numbers": 30, "outputs": 50}, "softmax", {}),
    "30,000 × 30, 30 labels": ({"rows": 30_000, "numbers": 30, "outputs": 30}, "multilabel", {}),
    "100,000 × 12, weighted": ({}, "logistic", {"sample_weight": "weight"}),
    "100,000 × 12, split by group": ({}, "logistic", {"split": {"group": "customer"}}),
    "100,000 × 12, split by time": ({}, "logistic", {"split": {"time": "moment"}}),
    "100,000 × 12, standard errors": ({}, "logistic", {"penalty": "none"}),
    "100,000 × 12, ridge of degree 2": ({}, "ridge", {"alpha": 1, "degree": 2}),
    "Narrow: 3,000,000 × 4": ({"rows": 3_000_000, "numbers": 4}, "logistic", {}),
    "Narrow: the same, one linear fit": ({"rows": 3_000_000, "numbers": 4}, "linear", ONE_FIT),
}
"""How to make each table, the kind of model, and the rest of the request."""


def main(words=("",)):
    python = environment("training", "pandas", "pyarrow", "scikit-learn")
    print("| table | kind | linserve, s | peer, s | ratio (goal 2x) | score, ours and theirs |")
    print("|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name, Service(Path(name) / "data", log_level="info") as service:
        path = Path(name) / "table.parquet"
        for shape, (sizes, kind, fields) in SHAPES.items():
            if not any(word in shape.lower() for word in words):
                continue
            table, columns = made_up(kind, **sizes)
            table.write_parquet(path)
            request = {"dataset": service.client.upload(path)["id"], "kind": kind, **columns, **fields}
            seconds, score = ours(service.client, request)
            their_seconds, their_score = theirs(python, path, request)
            figures = f"{seconds:.3f} | {their_seconds:.3f} | {their_seconds / seconds:.1f}x"
            print(f"| {shape} | {kind} | {figures} | {score:.3f}, {their_score:.3f} |", flush=True)


def ours(api, request):
    jobs = []

    def train():
        jobs.append(ok(api.post("/v1/jobs?wait=250", json=request), 200))

    seconds = min(timeit.repeat(train, number=1, repeat=3))
    assert jobs[0]["status"] == "succeeded", jobs[0]["error"]
    return seconds, ok(api.get(f"/v1/models/{jobs[0]['model']}"))["score"]["value"]


def theirs(python, path, request):
    command = [python, Path(__file__).with_name("training_shapes_peer.py"), path]
    return json.loads(
        subprocess.check_output(command, input=json.dumps(request), text=True, env=CALM_THREADS)
    )


def made_up(kind, rows=100_000, numbers=12, levels=(), missing=0.0, outputs=1):
    """A table of correlated numbers and skewed categories, and its `features` and `target`."""
    random = np.random.default_rng(0)
    x = (random.normal(size=(rows, numbers)) + random.normal(size=(rows, 1)) / 2).round(4)
    used = min(numbers, 30)
    signal = x[:, :used] @ random.normal(size=(used, outputs)) * 2 / np.sqrt(used)
    x[random.random(x.shape) < missing] = np.nan
    features = {f"x{at}": column for at, column in enumerate(x.T)}
    for at, count in enumerate(levels):
        codes = random.zipf(1.2, rows) % count
        signal += random.normal(size=(count, outputs))[codes] / np.sqrt(len(levels))
        features[f"c{at}"] = pl.Series([f"level {code}" for code in range(count)])[codes]
    noisy = signal + random.logistic(size=signal.shape)
    outcomes = {"softmax": noisy.argmax(axis=1)[:, None], "linear": noisy, "ridge": noisy}.get(
        kind, noisy > 0
    )
    targets = {f"y{at}": column for at, column in enumerate(outcomes.T)}
    table = pl.DataFrame(features | targets, nan_to_null=True).with_columns(
        weight=random.random(rows) + 0.1,
        customer=random.integers(0, rows // 5, rows),
        moment=random.random(rows),
    )
    return table, {"features": list(features), "target": list(targets) if kind == "multilabel" else "y0"}


if __name__ == "__main__":
    main(sys.argv[1:] or ("",))
