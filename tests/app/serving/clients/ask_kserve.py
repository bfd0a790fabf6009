"""Asks with KServe's REST client in v2 mode. Reads the question as JSON, and writes the answers as JSON."""

import asyncio
import json
import sys

import httpx
import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig


async def ask(url, key, numbers, mixed, matrix, records):
    client, headers = InferenceRESTClient(RESTConfig(protocol="v2")), {"Authorization": f"Bearer {key}"}

    async def infer(name, inputs, **options):
        # The client writes a binary request's length into the headers that it is given.
        answer = await client.infer(url, InferRequest(name, inputs, **options), name, dict(headers))
        labels, probabilities = (output.as_numpy().tolist() for output in answer.outputs)
        labels = [label.decode() if isinstance(label, bytes) else label for label in labels]
        return {"predictions": labels, "probabilities": probabilities, **answer.parameters}

    shape = [len(matrix), len(matrix[0])]
    binary = InferInput("input-0", shape, "FP64")
    binary.set_data_from_numpy(np.array(matrix))
    types = {"age": "FP64", "plan": "BYTES", "member": "BOOL"}
    columns = [
        InferInput(name, [len(records)], types[name], [row[name] for row in records]) for name in types
    ]
    try:
        refusal = await infer(mixed, [InferInput("input-0", shape, "FP64", matrix)])
    except httpx.HTTPStatusError as error:
        refusal = str(error)
    return {
        "refusal": refusal,
        "healthy": [await client.is_server_live(url), await client.is_server_ready(url)],
        "ready": [await client.is_model_ready(url, name, headers) for name in (numbers, "absent")],
        "matrix": {
            "nested": await infer(numbers, [InferInput("input-0", shape, "FP64", matrix)]),
            "binary": await infer(numbers, [binary], parameters={"binary_data_output": True}),
        },
        "columns": await infer(mixed, columns),
    }


json.dump(asyncio.run(ask(**json.load(sys.stdin))), sys.stdout)
