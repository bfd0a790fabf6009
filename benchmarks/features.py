"""Each feature through the interface that users call, at one size and ten times that, to show its growth."""

import io
import subprocess
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from tests.support.service import LINSERVE, Service, ok

SIZES = 20_000, 200_000
NUMBERS = [f"x{at}" for at in range(24)]
INPUTS = [*NUMBERS, "plan", "city"]
JOBS = {
    **{link: ("y", "logistic", {"link": link}) for link in ("logit", "probit", "gompertz", "cloglog")},
    "unpenalised, with standard errors": ("y", "logistic", {"penalty": "none"}),
    'L1 with `C` "auto"': ("y", "logistic", {"penalty": "l1", "C": "auto"}),
    "softmax of 6 classes": ("best", "softmax", {}),
    'softmax with `C` "auto"': ("best", "softmax", {"C": "auto"}),
    "multi-label, 3 labels": (["y", "a", "b"], "multilabel", {}),
    "ridge of degree 2": ("amount", "ridge", {"degree": 2}),
    "elastic net path": ("amount", "elasticnet", {}),
    "Poisson path": ("y", "poisson", {}),
    "monotone in 3 inputs": ("y", "logistic", {"monotone": dict.fromkeys(NUMBERS[:3], "increasing")}),
    "with a refit": ("y", "logistic", {"refit": True}),
    '`"terms": "auto"`': ("y", "logistic", {"terms": "auto"}),
}


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, start = Path(name), time.perf_counter()
        with Service(folder / "data", log_level="info") as service:
            fixed = {"From start to ready, on an empty directory": time.perf_counter() - start}
            small, large = (by_size(service, made_up(rows), folder) for rows in SIZES)
            fixed |= whatever_the_size(service) | large_registry(service.client)
    print(f"| work | {SIZES[0]:,} rows, s | {SIZES[1]:,} rows, s | growth |\n|---|--:|--:|--:|")
    for work in small:
        print(f"| {work} | {small[work]:.2f} | {large[work]:.2f} | {large[work] / small[work]:.1f}x |")
    print("\n| work | ms |\n|---|--:|")
    for work, seconds in fixed.items():
        print(f"| {work} | {1000 * seconds:,.1f} |")


def by_size(service, table, folder):
    api, times = service.client, {}
    for format, write in (
        ("CSV", table.write_csv),
        ("JSON", table.write_json),
        ("Parquet", table.write_parquet),
    ):
        write(file := io.BytesIO())
        times[f"Upload {format}"] = best(partial(api.upload, file.getvalue()))
    dataset = api.upload(file.getvalue())
    for name, (target, kind, fields) in JOBS.items():
        times[f"Train: {name}"] = best(partial(api.train, dataset, target, kind, features=INPUTS, **fields))
    model = api.train(dataset, "y", "logistic", features=INPUTS)
    path = api.deploy(model, f"rows{len(table)}")
    evaluation = f"/v1/models/{model['id']}/evaluate", {"dataset": dataset["id"], "by": "plan"}
    for name, (url, body) in (
        ("Evaluate, by level", evaluation),
        ("Batch", (f"{path}/batches", {"dataset": dataset["id"]})),
        ("Calibrate", (f"/v1/models/{model['id']}/calibrate", {"dataset": dataset["id"]})),
    ):
        times[name] = best(partial(finish, api, url, body))
    table.write_csv(csv := folder / "table.csv")
    train = "train", csv, "--target=y", "--kind=logistic", *(f"--features={name}" for name in INPUTS)
    times["`linserve train`"] = best(partial(command, service, *train))
    predict = "predict", f"rows{len(table)}", csv, "--output", folder / "scored.csv"
    times["`linserve predict`"] = best(partial(command, service, *predict))
    return times


def whatever_the_size(service):
    api, name = service.client, f"rows{SIZES[1]}"
    path, table = f"/v1/deployments/{name}", made_up(1000).select(INPUTS)
    export, records = f"/v1/models/{ok(api.get(path))['model']}/export", table.to_dicts()
    tensors = [
        {
            "name": c.name,
            "shape": [len(c)],
            "datatype": "FP64" if c.name in NUMBERS else "BYTES",
            "data": c.to_list(),
        }
        for c in table
    ]
    exported = ok(api.get(export, params={"format": "json"}))
    curved = api.train(made_up(SIZES[0]).write_csv(), "y", "logistic", features=INPUTS, terms="auto")
    curved_path = f"/v1/models/{curved['id']}"
    calls = {
        "Predict 1,000 records": lambda: api.predict(path, records),
        "The same, explained": lambda: api.predict(path, records, explain=True),
        "The same, as a JSON tensor for each column": lambda: ok(
            api.post(f"/v2/models/{name}/infer", json={"inputs": tensors})
        ),
        'Predict 1,000 records with `"auto"`': lambda: api.predict(curved_path, records),
        "One input's effect": lambda: ok(api.get(f"{curved_path}/effects", params={"input": "x0"})),
        "Export as SQL": lambda: api.get(export, params={"format": "sql", "table": "t"}).raise_for_status(),
        "Import": lambda: ok(api.post("/v1/models", json=exported)),
        "`linserve --help`": partial(command, service, "--help"),
        "`linserve threshold --min-recall`": partial(command, service, "threshold", name, "--min-recall=0.9"),
    }
    return {work: best(call) for work, call in calls.items()}


def large_registry(api):
    inputs, random = [f"x{at}" for at in range(5000)], np.random.default_rng(0)
    table = dict(zip(inputs, random.normal(size=(len(inputs), 300)), strict=True))
    dataset = api.upload(table | {"y": table["x0"] > table["x1"]})
    path = f"/v1/models/{api.train(dataset, 'y', 'logistic')['id']}"
    exported = api.get(f"{path}/export").content
    for _ in range(1000):
        ok(
            api.post(
                "/v1/models", json={"kind": "linear", "inputs": ["x"], "coefficients": [1], "intercept": 0}
            )
        )
    calls = {
        "Read a model of 5,000 inputs": lambda: api.get(path).raise_for_status(),
        "Its curve": lambda: api.get(f"{path}/curve").raise_for_status(),
        "Its export as SQL": lambda: api.get(f"{path}/export?format=sql").raise_for_status(),
        "Its import": lambda: api.post(
            "/v1/models", content=exported, headers={"Content-Type": "application/json"}
        ).raise_for_status(),
        "Its evaluation on 300 rows": partial(finish, api, f"{path}/evaluate", {"dataset": dataset["id"]}),
        "List 1,000 models": lambda: api.get("/v1/models?limit=1000").raise_for_status(),
    }
    return {work: best(call) for work, call in calls.items()}


def made_up(rows):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, len(NUMBERS))) + random.normal(size=(rows, 1))
    plan, city = random.integers(0, 4, rows), random.zipf(1.5, rows) % 300
    signal = x @ random.normal(size=(len(NUMBERS), 6)) / 5 + (plan + city % 3)[:, None] / 2 - 1
    noisy = signal + random.gumbel(size=signal.shape)
    return pl.DataFrame(x.round(4), schema=NUMBERS).with_columns(
        plan=np.char.add("plan ", plan.astype(str)),
        city=np.char.add("city ", city.astype(str)),
        amount=noisy[:, 3],
        best=noisy.argmax(axis=1),
        **{name: noisy[:, at] > 1 for at, name in enumerate("yab")},
    )


def finish(api, url, body):
    job = ok(api.post(url, json=body, params={"wait": 250}), 200)
    assert job["status"] == "succeeded", job["error"]


def command(service, *arguments):
    environment = service.environment | {"LINSERVE_URL": service.url}
    subprocess.run([LINSERVE, *arguments], env=environment, check=True, capture_output=True)


def best(work):
    return min(timeit.repeat(work, number=1, repeat=2))
