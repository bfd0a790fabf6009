"""The protocol's real clients get what linserve's own protocol answers. `make clients` installs them."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

PYTHON = Path(__file__).parents[3] / ".venv-clients" / "bin" / "python"
RECORDS = [
    {"age": 21.5, "plan": "básico", "member": True},
    {"age": None, "plan": "plus", "member": False},
    {"age": 80.0, "plan": "plus", "member": False},
]


@pytest.fixture(scope="module")
def api(server):
    return server.client


@pytest.fixture(scope="module")
def question(server, api, cancer, cancer_model):
    if not PYTHON.exists():
        pytest.skip("the inference protocol's clients are not installed: make clients")
    people = [
        {**row, "churn": "yes" if at % 3 or at % 5 == 0 else "no"} for at, row in enumerate(RECORDS * 20)
    ]
    mixed = api.train(json.dumps(people), "churn", "logistic")
    return {
        "url": server.url,
        "key": server.key,
        "numbers": api.deploy(cancer_model, threshold=0.3).rpartition("/")[2],
        "mixed": api.deploy(mixed, threshold=0.6).rpartition("/")[2],
        "matrix": np.array([cancer[input["name"]][15:25] for input in cancer_model["inputs"]]).T.tolist(),
        "records": RECORDS,
    }


def ask(client, question):
    # One process each: KServe and MLServer cannot be imported together.
    script = Path(__file__).with_name("clients") / f"ask_{client}.py"
    environment = os.environ | {"no_proxy": "127.0.0.1", "OTEL_SDK_DISABLED": "true"}
    ran = subprocess.run(
        [PYTHON, script], input=json.dumps(question), env=environment, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr[-3000:]
    return json.loads(ran.stdout)


def assert_as_native(api, answer, deployment, rows):
    native = api.predict(f"/v1/deployments/{deployment}", rows)
    assert len(set(native["predictions"])) == 2
    for field in ("predictions", "probabilities", "threshold", "revision"):
        assert answer[field] == native[field]


def assert_served(api, answers, question):
    assert (answers["healthy"], answers["ready"]) == ([True, True], [True, False])
    assert "422" in answers["refusal"] and "[rows, 3]" in answers["refusal"]
    for answer in answers["matrix"].values():
        assert_as_native(api, answer, question["numbers"], question["matrix"])
    assert_as_native(api, answers["columns"], question["mixed"], RECORDS)


def test_triton(api, question):
    answers = ask("triton", question)
    assert_served(api, answers, question)
    assert "binary_tensor_data" in answers["server"]["extensions"]
    types = {input["name"]: input["datatype"] for input in answers["metadata"]["inputs"]}
    assert types == {"age": "FP64", "plan": "BYTES", "member": "BOOL"}


def test_kserve(api, question):
    assert_served(api, ask("kserve", question), question)


def test_mlserver_pandas_codec(api, question):
    assert_as_native(api, ask("mlserver", question)["columns"], question["mixed"], RECORDS)
