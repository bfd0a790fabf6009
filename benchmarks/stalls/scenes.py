"""Large models and long logs to put a load on."""

import numpy as np

from tests.support.faults import new_deployment
from tests.support.service import eventually, ok

_ROWS_A_REQUEST = 50_000


def linear_model(inputs, classes=2):
    outputs = 1 if classes == 2 else classes
    return {
        "kind": "logistic" if classes == 2 else "softmax",
        "inputs": [f"x{at}" for at in range(inputs)],
        "coefficients": np.random.default_rng(0).normal(size=(outputs, inputs)).tolist(),
        "intercept": [0.0] * outputs,
        "classes": list(range(classes)),
    }


def with_labels(service, rows):
    """The path of a new deployment that has answered so many ids through HTTP, and has a label for each."""
    path = new_deployment(service.client)
    add_labels(service, path, range(rows))
    return path


def add_labels(service, path, numbers):
    api = service.client
    rng = np.random.default_rng(numbers.start)
    for start in numbers[::_ROWS_A_REQUEST]:
        ids = [f"{at:012}" for at in range(start, min(start + _ROWS_A_REQUEST, numbers.stop))]
        x = rng.normal(0, 2, len(ids))
        api.predict(path, x[:, None].round(4).tolist(), ids=ids)
        labels = (rng.logistic(size=len(ids)) < x).astype(int).tolist()
        ok(api.post(f"{path}/feedback", json={"ids": ids, "labels": labels}))
    eventually(lambda: ok(api.get(f"{path}/traffic"))["feedback"]["rows"] == numbers.stop, 120)
