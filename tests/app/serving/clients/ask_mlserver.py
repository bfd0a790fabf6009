"""Asks with MLServer's codecs. Reads the question as JSON, and writes what came back as JSON."""

import json
import sys

import httpx
import pandas as pd
from mlserver.codecs import NumpyCodec, PandasCodec, StringCodec
from mlserver.types import InferenceResponse

asked = json.load(sys.stdin)
request = PandasCodec.encode_request(pd.DataFrame(asked["records"]), use_bytes=False)
sent = httpx.post(
    f"{asked['url']}/v2/models/{asked['mixed']}/infer",
    content=request.model_dump_json(),
    headers={"Authorization": f"Bearer {asked['key']}"},
    trust_env=False,
)
response = InferenceResponse.model_validate_json(sent.raise_for_status().content)
labels, probabilities = response.outputs
answer = {
    "predictions": StringCodec.decode_output(labels),
    "probabilities": NumpyCodec.decode_output(probabilities).tolist(),
    **response.parameters.model_dump(),
}
json.dump({"columns": answer}, sys.stdout)
