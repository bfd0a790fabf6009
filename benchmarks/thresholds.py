"""Choosing, previewing and changing thresholds at scale, batch scoring, and how well rules hold."""

import tempfile
import time
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np
from scipy.special import expit

from benchmarks.past_traffic import keep_busy
from tests.support.service import Service, ok
from tests.support.simulations import german_credit_costs, rules_on_new_rows

GERMAN = Path(__file__).parents[2] / "shared" / "data" / "uploads" / "german.data"
INPUTS = 20
RULES = [
    {"maximize": "f1"},
    {"maximize": "mcc"},
    {"min_recall": 0.95, "confidence": 0.95},
    {"min_precision": 0.8, "confidence": 0.95},
    {"max_flag_rate": 0.02},
]


def timed(call, repeats=1):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        ok(call())
        seconds.append(time.perf_counter() - start)
    return f"{1000 * median(seconds):,.1f} ms"


def large_model(service, rows):
    api = service.client
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, INPUTS))
    truth = rng.random(rows) < expit(x @ rng.normal(0, 0.5, INPUTS) - 1.5)
    dataset = api.upload({f"x{at}": column for at, column in enumerate(x.T)} | {"y": truth})
    model = api.train(dataset, "y", "logistic")
    path, steps = api.deploy(model), count(1)

    def preview(change):
        return lambda: api.patch(f"{path}?dry_run=true", json=change())

    logged = min(rows, 100_000)
    for start in range(0, logged, 10_000):
        part = x[start : start + 10_000]
        api.predict(path, part.tolist(), ids=list(range(start, start + len(part))))
        ok(api.get(f"{path}/traffic"))
    yield (
        f"Preview a threshold, {rows:,}-row model",
        timed(preview(lambda: {"threshold": next(steps) / 100}), 50),
    )
    yield "The first preview of a rule, which sorts the scores", timed(preview(lambda: {"rule": RULES[0]}))
    for rule in RULES:
        yield f"Preview `{rule}`".replace("'", '"'), timed(preview(lambda rule=rule: {"rule": rule}), 9)
    outcomes = {"ids": list(range(logged)), "labels": truth[:logged].tolist()}
    yield f"Feedback for {logged:,} rows", timed(lambda: api.post(f"{path}/feedback", json=outcomes))
    yield "Traffic with that feedback", timed(lambda: api.get(f"{path}/traffic"), 3)
    batch = f"{path}/batches?wait=280"
    yield (
        f"Batch of {rows:,} rows × {INPUTS} inputs, to CSV and Parquet",
        timed(lambda: _succeeded(api.post(batch, json={"dataset": dataset["id"]})), 3),
    )


def many_deployments(service, number):
    api = service.client
    x = np.random.default_rng(0).normal(size=(2000, INPUTS))
    model = api.train(
        {f"x{at}": column for at, column in enumerate(x.T)} | {"y": x[:, 0] > x[:, 1]}, "y", "logistic"
    )
    paths = [api.deploy(model) for _ in range(number)]
    for path in paths:
        api.predict(path, x[:20].tolist())
    ok(api.get(f"{paths[-1]}/traffic"))
    turns = iter(paths)
    yield f"List 100 of {number:,} deployments with traffic", timed(lambda: api.get("/v1/deployments"), 9)
    yield f"List all {number:,}", timed(lambda: api.get("/v1/deployments?limit=1000"), 3)
    yield (
        "Change one's threshold",
        timed(lambda: api.patch(next(turns), json={"threshold": 0.3}), min(number, 100)),
    )
    busy = [path.rpartition("/")[2] for path in paths[-(number // 10) :]]
    keep_busy(service, busy, days=30)
    yield (
        f"List all, when {len(busy):,} have been busy for a month",
        timed(lambda: api.get("/v1/deployments?limit=1000"), 3),
    )
    yield "One's traffic for that month", timed(lambda: api.get(f"{paths[-1]}/traffic"), 9)


def quality(service, seeds):
    api = service.client
    for C, results in rules_on_new_rows(api, seeds, [1.0, 0.001]).items():
        sure, bare, rate = results.T
        yield (
            f"Recall 0.9 holds on new rows, C = {C:g}, {seeds} seeds",
            f"{np.mean(sure >= 0.9):.1%} at confidence 0.95; {np.mean(bare >= 0.9):.1%} with none",
        )
        yield (
            f"Flag rate 0.1 on new rows, C = {C:g}",
            f"{rate.mean():.4f}, standard deviation {rate.std():.4f}",
        )
    if GERMAN.exists():
        rule, half, tuned = german_credit_costs(api, GERMAN, seeds // 4).mean(axis=0)
        yield (
            f"German credit, cost a held-out row, {seeds // 4} splits",
            f"cost rule {rule:.3f}; TunedThresholdClassifierCV {tuned:.3f}; threshold 0.5 {half:.3f}",
        )


def _succeeded(response):
    assert ok(response)["status"] == "succeeded", response.text
    return response


def main(rows=1_000_000, deployments=1000, seeds=200):
    print("| what | result |\n|---|---|")
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder) / "data", log_level="warning") as service,
    ):
        for part, size in ((large_model, rows), (many_deployments, deployments), (quality, seeds)):
            for what, result in part(service, size) if size else ():
                print(f"| {what} | {result} |", flush=True)


if __name__ == "__main__":
    main()
