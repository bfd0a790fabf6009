"""The tables that the servers learn, and the requests that they are sent."""

import numpy as np
import orjson

from benchmarks.serving.load import Call
from tests.support.service import ok


def table(width):
    random = np.random.default_rng(0)
    x = random.normal(size=(5000, width)).round(6)
    return x, (x @ random.normal(size=width) + random.logistic(size=len(x)) > 0).astype(int)


def records(rows):
    return [{f"x{at}": value for at, value in enumerate(row)} for row in rows.tolist()]


def json_tensor(rows):
    tensor = {"name": "x", "shape": rows.shape, "datatype": "FP64", "data": rows.ravel().tolist()}
    return orjson.dumps({"inputs": [tensor], "outputs": [{"name": "predict_proba"}]})


class Caller:
    """An application with a `predict` key."""

    def __init__(self, service):
        self.api, self._url = service.client, service.url
        key = ok(self.api.post("/v1/keys", json={"name": "benchmark", "role": "predict"}))["key"]
        self._headers = {"Authorization": f"Bearer {key}"}

    def deploy(self, name, x, y, kind="logistic"):
        """Gives the model."""
        columns = {f"x{at}": column for at, column in enumerate(x.T)}
        model = self.api.train(columns | {"y": y}, "y", kind, test_size=0)
        self.api.deploy(model, name)
        return model

    def predict(self, name, instances, collection="deployments", **fields):
        body = orjson.dumps({"instances": instances, **fields})
        return Call(f"{self._url}/v1/{collection}/{name}/predict", body, self._headers)

    def infer(self, name, body):
        return Call(f"{self._url}/v2/models/{name}/infer", body, self._headers)

    def infer_binary(self, name, rows):
        size = {"binary_data_size": rows.nbytes}
        tensor = {"name": "x", "shape": rows.shape, "datatype": "FP64", "parameters": size}
        head = orjson.dumps({"inputs": [tensor], "parameters": {"binary_data_output": True}})
        headers = {**self._headers, "Inference-Header-Content-Length": len(head)}
        return Call(f"{self._url}/v2/models/{name}/infer", head + rows.tobytes(), headers)
