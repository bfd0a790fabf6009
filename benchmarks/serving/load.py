"""Load for a server on this machine. The server gets one core, and the load another."""

import os
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil

SERVER_CORE, LOAD_CORE = sorted(os.sched_getaffinity(0))[:2]
ON_SERVER_CORE = ("taskset", "-c", str(SERVER_CORE))

_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open("{body}", "rb"):read("*a")
"""
# Each request gets an id of its own, in place of the body's @ID@.
_FRESH_IDS = """
local before, after = wrk.body:match("(.*)@ID@(.*)")
local count = 0
request = function()
  count = count + 1
  return wrk.format(nil, nil, nil, before .. math.random(1e9) .. "-" .. count .. after)
end
"""
# The requests take turns among the paths that have 0 to 999 in place of @N@.
_MANY_PATHS = """
local requests, count = {}, 0
init = function()
  for at = 0, 999 do requests[at] = wrk.format(nil, (wrk.path:gsub("@N@", at))) end
end
request = function()
  count = count + 1
  return requests[count % 1000]
end
"""


@dataclass(frozen=True)
class Call:
    url: str
    body: bytes
    headers: dict = field(default_factory=dict)
    connections: int = 16


def rate(call, seconds):
    """Requests a second under wrk. Any answer but a 2xx voids the run."""
    with tempfile.TemporaryDirectory() as folder:
        body, script = Path(folder, "body"), Path(folder, "post.lua")
        body.write_bytes(call.body)
        varied = _FRESH_IDS if b"@ID@" in call.body else _MANY_PATHS if "@N@" in call.url else ""
        script.write_text(_SCRIPT.format(body=body) + varied)
        headers = {"Content-Type": "application/json", **call.headers}
        command = ["taskset", "-c", str(LOAD_CORE), "wrk", "-t1", f"-c{call.connections}", f"-d{seconds}s"]
        command += ["-s", script]
        command += [f"-H{name}: {value}" for name, value in headers.items()]
        report = subprocess.run([*command, call.url], capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(report)
    return float(re.search(r"Requests/sec:\s*([\d.]+)", report)[1])


def median_rates(calls, seconds, rounds=3):
    """The calls take turns, so that a slow spell of the machine falls on all of them alike."""
    for call in calls.values():
        rate(call, 1)
    rates = np.median([[rate(call, seconds) for call in calls.values()] for _ in range(rounds)], axis=0)
    return dict(zip(calls, rates.tolist(), strict=True))


def p99(call, per_second, seconds):
    """In milliseconds from when each request was due, so that a stall also counts for those it holds up."""
    url = urlsplit(call.url)
    connection = HTTPConnection(url.netloc)
    waits, free_at, cores = [], 0.0, os.sched_getaffinity(0)
    os.sched_setaffinity(0, {LOAD_CORE})
    for due in time.perf_counter() + np.arange(per_second * seconds) / per_second:
        time.sleep(max(due - time.perf_counter(), 0))
        sent = time.perf_counter()
        connection.request("POST", url.path, call.body, call.headers)
        response = connection.getresponse()
        if response.status != 200 or not response.read():
            raise RuntimeError(f"{call.url} answered {response.status}")
        # Our own oversleeping is not the server's doing.
        start = due if free_at > due else sent
        free_at = time.perf_counter()
        waits.append(free_at - start)
    os.sched_setaffinity(0, cores)
    connection.close()
    return 1000 * np.quantile(waits, 0.99)


def megabytes(pid):
    return psutil.Process(pid).memory_info().rss / 1e6
