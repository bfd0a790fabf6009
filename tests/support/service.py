"""A real `linserve serve` on a free loopback port, and a client that speaks in whole steps."""

import io
import os
import re
import secrets
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import polars as pl
import psutil

LINSERVE = Path(sys.executable).with_name("linserve")

PATIENCE_SECONDS = 60
"""A test waits this long for what must happen, so that a busy machine does not fail it."""


def ok(response, status=None):
    """The JSON of an answer that must have succeeded."""
    assert response.status_code == status if status else response.is_success, response.text
    return response.json() if response.content else None


def refused(response, status=422, *mentions):
    """The problem document of an answer that must have been refused, naming each of `mentions`."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    for mention in mentions:
        assert mention in problem["detail"]
    return problem


def eventually(check, seconds=PATIENCE_SECONDS):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)
    return result


class Client(httpx.Client):
    def __init__(self, url, key, transport=None):
        headers = {} if key is None else {"Authorization": f"Bearer {key}"}
        super().__init__(base_url=url, headers=headers, timeout=300, trust_env=False, transport=transport)

    def upload(self, table, **options):
        """A path, bytes, CSV text, or a dict of columns (sent as Parquet, so that no digit is lost)."""
        if isinstance(table, dict):
            pl.DataFrame(table, strict=False).write_parquet(buffer := io.BytesIO())
            table = buffer.getvalue()
        content = table.read_bytes() if isinstance(table, Path) else table
        return ok(self.post("/v1/datasets", content=content, params=options), 201)

    def job(self, table, target, kind, **fields):
        """The ended job. `table` is a dataset, or anything that `upload` takes."""
        dataset = table if isinstance(table, dict) and "read_as" in table else self.upload(table)
        request = {"dataset": dataset["id"], "target": target, "kind": kind, **fields}
        return ok(self.post("/v1/jobs", json=request, params={"wait": 280}), 200)

    def train(self, table, target, kind, **fields):
        """The model's document."""
        job = self.job(table, target, kind, **fields)
        assert job["status"] == "succeeded", job["error"]
        return ok(self.get(f"/v1/models/{job['model']}"))

    def deploy(self, model, name=None, **fields):
        """The new deployment's path."""
        path = f"/v1/deployments/{name or 'd' + secrets.token_hex(4)}"
        ok(self.put(path, json={"model": model["id"], **fields}), 201)
        return path

    def predict(self, path, instances, **fields):
        return ok(self.post(f"{path}/predict", json={"instances": instances, **fields}), 200)


class Service:
    """Keyword arguments are settings: `Service(folder, workers=2)` sets LINSERVE_WORKERS."""

    def __init__(self, data_dir, prefix=(), **settings):
        self.data_dir = Path(data_dir)
        self.settings = {"data_dir": data_dir, "port": 0, "workers": 1, "log_level": "debug", **settings}
        self.log = self.data_dir.with_name(f"{self.data_dir.name}-{secrets.token_hex(3)}.log")
        self._prefix = prefix

    @property
    def environment(self):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("LINSERVE_")}
        return inherited | {
            f"LINSERVE_{k.upper()}": str(v) for k, v in self.settings.items() if v is not None
        }

    def launch(self, command="serve"):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*self._prefix, LINSERVE, command],
                env=self.environment,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        return self

    def await_ready(self):
        found = re.search(r"http://\S+", self.process.stdout.readline())
        assert found, self.log.read_text()
        self.url = found[0]
        self.key = self.settings.get("admin_key") or (self.data_dir / "admin.key").read_text().strip()
        self.client = self.client_with(self.key)
        try:
            ok(self.client.get("/readyz", timeout=60))
        except httpx.TimeoutException:
            self.stop()
            raise AssertionError(self.log.read_text()[-3000:]) from None
        return self

    def start(self):
        return self.launch().await_ready()

    def client_with(self, key):
        """A new client that sends this key, or no key if it is None."""
        return Client(self.url, key)

    def children(self, role):
        """The live processes that are a "worker", a "trainer" or a job's "runner"."""
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                if f"app.runtime.{role}" in child.cmdline():
                    found.append(child)
        return found

    def stop(self):
        if hasattr(self, "client"):
            self.client.close()
        with self.process:
            self.process.terminate()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
