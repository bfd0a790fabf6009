"""Requests a second beside MLServer and a hand-written FastAPI service."""

import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import orjson

from benchmarks.serving import rivals
from benchmarks.serving.load import ON_SERVER_CORE, Call, median_rates, megabytes, p99, rate
from benchmarks.serving.requests import Caller, json_tensor, records, table
from tests.support.postgres import Postgres
from tests.support.service import Service, eventually, ok

SECONDS = 3
TELCO = Path(__file__).parents[3] / "shared/data/uploads/Telco-Customer-Churn.csv"


def main():
    x, y = table(30)
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))

        def start(name, **settings):
            return running.enter_context(Service(folder / name, ON_SERVER_CORE, log_level="info", **settings))

        ours = start("sqlite")
        on_postgres = start("postgres", database_url=running.enter_context(Postgres()).new_database())
        mlserver, mlserver_pid = running.enter_context(rivals.mlserver(x, y))
        by_hand, _ = running.enter_context(rivals.by_hand(x, y))
        calls = _our_calls(ours, x, y) | _rival_calls(mlserver, by_hand, x)
        calls["postgres"] = _our_calls(on_postgres, x, y)["one"]
        _check_agreement(ours.client, calls)
        pids = ours.children("worker")[0].pid, mlserver_pid
        for name in ("one", "mlserver"):
            rate(calls[name], SECONDS)
        after_one_row = list(map(megabytes, pids))
        _report_rates(median_rates(calls, SECONDS, rounds=5))
        changing = {name: _change_under(ours, calls[name]) for name in ("one", "ids", "unmonitored")}
        bare = "a bare model under load"
        _report_costs(
            ("A worker's memory after one-row load", "MB", after_one_row, "MLServer", 0.6),
            ("The same after all the loads above", "MB", list(map(megabytes, pids)), "MLServer", 0.6),
            ("p99 at 1,000 requests a second during a fit", "ms", _latencies(ours, calls["one"]), "idle", 3),
            ("A threshold change under full load", "ms", (changing["one"], changing["unmonitored"]), bare, 1),
            ("The same with `ids`", "ms", (changing["ids"], changing["unmonitored"]), bare, 1),
        )


def _our_calls(service, x, y):
    ours, record = Caller(service), records(x[:1])
    model = ours.deploy("m", x, y)
    ours.deploy("softmax", x, x[:, :10].argmax(axis=1), "softmax")
    calls = {
        "one": ours.predict("m", record),
        "unmonitored": ours.predict(model["id"], record, "models"),
        "ids": ours.predict("m", record, ids=["@ID@"]),
        "softmax": ours.predict("softmax", record),
        "arrays": ours.predict("m", x[:1000].tolist()),
        "binary": ours.infer_binary("m", x[:1000]),
    }
    if TELCO.exists():
        header, first = (line.split(",") for line in TELCO.read_text().splitlines()[:2])
        ours.api.deploy(ours.api.train(TELCO, "Churn", "logistic"), "churn")
        calls["telco"] = ours.predict("churn", [dict(zip(header, first, strict=True))])
    return calls


def _rival_calls(mlserver, by_hand, x):
    return {
        "mlserver": Call(f"{mlserver}/v2/models/m/infer", json_tensor(x[:1])),
        "mlserver arrays": Call(f"{mlserver}/v2/models/m/infer", json_tensor(x[:1000])),
        "by hand": Call(f"{by_hand}/predict", orjson.dumps({"instances": records(x[:1])})),
    }


def _check_agreement(api, calls):
    """All three serve the same model."""
    json = {"Content-Type": "application/json"}
    ours, mlserver, by_hand = (
        ok(api.post(calls[name].url, content=calls[name].body, headers=json))
        for name in ("one", "mlserver", "by hand")
    )
    for theirs in (mlserver["outputs"][0]["data"], by_hand["probabilities"][0]):
        np.testing.assert_allclose(ours["probabilities"][0], theirs, atol=1e-5)


def _latencies(service, call):
    """While a fit shares the worker's one core, and idle: the median of three turns."""
    api, random = service.client, np.random.default_rng(1)
    columns = {f"x{at}": random.normal(size=200_000) for at in range(30)}
    dataset = api.upload(columns | {"y": random.integers(0, 2, 200_000)})
    endless = {"solver": "gradient_descent", "learning_rate": 1e-9, "max_iter": 1_000_000}
    request = {"dataset": dataset["id"], "target": "y", "kind": "logistic", **endless}

    def during_a_fit():
        job = f"/v1/jobs/{ok(api.post('/v1/jobs', json=request))['id']}"
        eventually(lambda: ok(api.get(job))["progress"])
        latency = p99(call, 1000, 5)
        if ok(api.post(f"{job}/cancel"))["status"] != "cancelled":
            raise RuntimeError("the fit ended before the measurement did")
        return latency

    idle = [p99(call, 1000, 5) for _ in range(3)]
    return np.median([during_a_fit() for _ in range(3)]), np.median(idle)


def _change_under(service, call):
    """The median milliseconds of a PATCH while the one worker is saturated."""
    times = []
    with ThreadPoolExecutor(1) as pool:
        load = pool.submit(rate, call, SECONDS)
        while not wait([load], 0.1).done:
            answer = service.client.patch("/v1/deployments/m", json={"threshold": 0.25 + len(times) % 2 / 2})
            ok(answer)
            times.append(answer.elapsed.total_seconds())
        load.result()
    return 1000 * np.median(times)


def _report_rates(rates):
    ours = "our own one-row rate"
    comparisons = [
        ("One row, as a keyed record", "one", "MLServer", "mlserver", 10),
        ("One row, as a keyed record", "one", "FastAPI by hand", "by hand", 7),
        ("1,000 rows, JSON arrays", "arrays", "MLServer", "mlserver arrays", 2),
        ("1,000 rows, binary tensor", "binary", "MLServer, JSON", "mlserver arrays", 10),
        ("One raw Telco record", "telco", ours, "one", 0.5),
        ("One row, softmax of 10 classes", "softmax", ours, "one", 0.5),
        ("One row, with `ids`", "ids", ours, "one", 0.5),
        ("One row, on PostgreSQL", "postgres", ours, "one", 0.5),
        ("One row, monitored", "one", "a bare model, not monitored", "unmonitored", 0.9),
    ]
    print("| work | requests a second | beside | its rate | ratio | goal |\n|---|--:|---|--:|--:|--:|")
    for work, name, beside, other, goal in comparisons:
        if name in rates:
            ratio = rates[name] / rates[other]
            print(
                f"| {work} | {rates[name]:,.0f} | {beside} | {rates[other]:,.0f} | {ratio:.2f}x | {goal}x |"
            )


def _report_costs(*costs):
    print("\n| cost | linserve | beside | ratio | goal |\n|---|--:|--:|--:|--:|")
    for cost, unit, (mine, other), beside, goal in costs:
        figures = f"{mine:.3g} {unit} | {beside}, {other:.3g} {unit} | {mine / other:.2f}x"
        print(f"| {cost} | {figures} | at most {goal}x |")
