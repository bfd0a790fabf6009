"""Work that must not grow with a log or a model, and a fit's share of a machine that predictions saturate.

python -m benchmarks.stalls.growth [sqlite | postgres] [labels | width | share]
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from statistics import median

import numpy as np

from benchmarks.stalls.measure import DATABASES, fresh_service
from benchmarks.stalls.scenes import linear_model, with_labels
from tests.support.faults import ONE_ROW, new_deployment
from tests.support.service import ok

LABELS = 2_500_000


def milliseconds(request, repeats):
    responses = [request() for _ in range(repeats)]
    for response in responses:
        ok(response)
    return 1000 * median(response.elapsed.total_seconds() for response in responses)


def labels(service):
    for rows in (LABELS, 10 * LABELS):
        read = partial(service.client.get, f"{with_labels(service, rows)}/traffic")
        yield f"`traffic` over {rows:,} labels, ms", milliseconds(read, 21)


def width(service):
    api = service.client
    for inputs in (2, 20_000):
        path = api.deploy(ok(api.post("/v1/models", json=linear_model(inputs))))
        api.predict(path, [[0] * inputs], ids=["a"])
        label = {"ids": ["a"], "labels": [1]}
        yield (
            f"One label for a model of {inputs:,} inputs, ms",
            milliseconds(lambda path=path, label=label: api.post(f"{path}/feedback", json=label), 201),
        )


def share(service):
    """The service has a worker for each core, and wrk keeps them all busy."""
    api = service.client
    x = np.random.default_rng(0).normal(size=(200_000, 30))
    dataset = api.upload({f"x{at}": column for at, column in enumerate(x.T[1:])} | {"y": x[:, 0] > x[:, 1]})
    order = {"dataset": dataset["id"], "target": "y", "kind": "logistic"}

    def fit():
        response = api.post("/v1/jobs?wait=280", json=order)
        assert ok(response)["status"] == "succeeded"
        return response

    yield "A job on 200,000 × 29, quiet, ms", milliseconds(fit, 5)
    with tempfile.NamedTemporaryFile("w") as script:
        print(f"wrk.method = 'POST'; wrk.body = '{json.dumps(ONE_ROW)}'", file=script, flush=True)
        url = f"{service.url}{new_deployment(api)}/predict"
        command = [
            "wrk",
            "-t2",
            "-c64",
            "-d600s",
            "-s",
            script.name,
            f"-HAuthorization: Bearer {service.key}",
            url,
        ]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as load:
            try:
                yield "The same while predictions saturate every core, ms", milliseconds(fit, 5)
            finally:
                load.kill()
        assert ok(api.get(url.replace("/predict", "/traffic")))["rows"] > 1000


def main(*names):
    databases = [name for name in DATABASES if name in names] or list(DATABASES)
    parts = labels, width, share
    print(f"| work | {' | '.join(map(DATABASES.get, databases))} |\n|---|{'--:|' * len(databases)}")
    for part in [part for part in parts if part.__name__ in names] or parts:
        columns = []
        for database in databases:
            with fresh_service(database, workers=None if part is share else 1) as service:
                columns.append(dict(part(service)))
        for work in columns[0]:
            print(f"| {work} | {' | '.join(f'{column[work]:.1f}' for column in columns)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
