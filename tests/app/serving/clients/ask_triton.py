"""Asks with tritonclient.http. Reads the question as JSON, and writes what came back as JSON."""

import asyncio
import json
import sys

import numpy as np
import tritonclient.http as triton
import tritonclient.http.aio as triton_aio
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

asked = json.load(sys.stdin)
address = asked["url"].removeprefix("http://")


def headers():
    """New each time, as the client writes a binary request's length into them."""
    return {"Authorization": f"Bearer {asked['key']}"}


def tensor(name, array, **options):
    given = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return given.set_data_from_numpy(array, **options)


def read(result):
    labels = [label.decode() if isinstance(label, bytes) else label for label in result.as_numpy("predict")]
    probabilities = result.as_numpy("predict_proba").tolist()
    return {"predictions": labels, "probabilities": probabilities, **result.get_response()["parameters"]}


async def ask_asynchronously(inputs, outputs=None):
    async with triton_aio.InferenceServerClient(address) as client:
        return await client.infer(asked["numbers"], inputs, outputs=outputs, headers=headers())


with triton.InferenceServerClient(address) as client:

    def infer(name, inputs, **options):
        return read(client.infer(name, inputs, headers=headers(), **options))

    matrix = [tensor("input-0", np.array(asked["matrix"]))]
    plain = [tensor("input-0", np.array(asked["matrix"]), binary_data=False)]
    as_json = [triton.InferRequestedOutput(name, binary_data=False) for name in ("predict", "predict_proba")]
    zipped = {"request_compression_algorithm": "gzip", "response_compression_algorithm": "gzip"}
    types = {"age": float, "plan": object, "member": bool}
    columns = [tensor(name, np.array([row[name] for row in asked["records"]], types[name])) for name in types]
    try:
        refusal = infer(asked["mixed"], matrix)
    except InferenceServerException as error:
        refusal = str(error)
    answer = {
        "healthy": [client.is_server_live(), client.is_server_ready()],
        "ready": [client.is_model_ready(name, headers=headers()) for name in (asked["numbers"], "absent")],
        "server": client.get_server_metadata(headers=headers()),
        "metadata": client.get_model_metadata(asked["mixed"], headers=headers()),
        "matrix": {
            "defaults": infer(asked["numbers"], matrix),
            "json": infer(asked["numbers"], plain, outputs=as_json),
            "gzip": infer(asked["numbers"], matrix, **zipped),
            "deflate": infer(asked["numbers"], matrix, request_compression_algorithm="deflate"),
            "asyncio": read(asyncio.run(ask_asynchronously(matrix))),
            "asyncio json": read(asyncio.run(ask_asynchronously(plain, as_json))),
        },
        "columns": infer(asked["mixed"], columns),
        "refusal": refusal,
    }
json.dump(answer, sys.stdout)
