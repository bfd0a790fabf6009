"""The other servers, each on one core with its logs, metrics and compression off."""

import json
import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np

from benchmarks.peers import environment
from benchmarks.serving.load import ON_SERVER_CORE
from tests.support.postgres import free_port
from tests.support.service import eventually

_FIT = """
import joblib, numpy
from sklearn import linear_model, pipeline, preprocessing
model = pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.LogisticRegression(tol=1e-10))
joblib.dump(model.fit(numpy.load("x.npy"), numpy.load("y.npy")), "model.joblib")
"""


def mlserver(x, y):
    python, port = environment("mlserver", "mlserver", "mlserver-sklearn", "httptools"), free_port()
    settings = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_port(), "metrics_endpoint": None}
    settings |= {"parallel_workers": 0, "debug": False, "gzip_enabled": False}
    model = {
        "name": "m",
        "implementation": "mlserver_sklearn.SKLearnModel",
        "parameters": {"uri": "model.joblib"},
    }
    files = {"settings.json": json.dumps(settings), "model-settings.json": json.dumps(model)}
    command = [python.with_name("mlserver"), "start", "."]
    return _running(python, command, files, x, y, port, "/v2/models/m/ready")


def by_hand(x, y):
    python, port = environment("by-hand", "fastapi", "uvicorn[standard]", "scikit-learn"), free_port()
    files = {"by_hand.py": Path(__file__).with_name("by_hand.py").read_text()}
    command = [
        python,
        "-m",
        "uvicorn",
        "by_hand:app",
        "--host=127.0.0.1",
        f"--port={port}",
        "--no-access-log",
    ]
    return _running(python, command, files, x, y, port, "/openapi.json")


@contextmanager
def _running(python, command, files, x, y, port, probe):
    """Gives the server's address and its process id."""
    url = f"http://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        np.save(Path(folder, "x.npy"), x)
        np.save(Path(folder, "y.npy"), y)
        subprocess.run([python, "-c", _FIT], cwd=folder, check=True)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        variables = {**os.environ, "OMP_NUM_THREADS": "1", "OTEL_SDK_DISABLED": "true"}
        with subprocess.Popen([*ON_SERVER_CORE, *command], cwd=folder, env=variables, **quiet) as server:
            try:
                eventually(lambda: _answers(url + probe), 90)
                yield url, server.pid
            finally:
                server.terminate()


def _answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False
