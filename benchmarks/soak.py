"""Predictions, threshold changes and training, with a random kill or restore every few seconds.

python -m benchmarks.soak [minutes] [postgres]
"""

import itertools
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext, suppress
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import psutil

from tests.support.faults import await_deaths, ended, family, insist, is_dead, kill, new_order, scratch
from tests.support.postgres import Postgres, free_port
from tests.support.restores import restored_afterwards
from tests.support.service import Client, Service, eventually, ok

SECONDS_BETWEEN_KILLS = 2, 6
VICTIMS = {"worker": 8, "runner": 6, "trainer": 4, "supervisor": 1}
SHARE_OF_RESTORES = 0.15
ROWS = [[x] for x in np.linspace(-3, 3, 7).tolist()]


class Soak:
    """The clients, and all that the service has acknowledged to them."""

    def __init__(self, service, survivor):
        self.service, self.survivor = service, survivor
        self.order = new_order(service.client)
        self.path = service.client.deploy({"id": self._finish(service.client, "first")["model"]})
        self.thresholds, self.latest = {1: 0.5}, 1
        self.datasets, self.jobs, self.seen = [], [], set()
        self.answers, self.statuses, self.memory = [], [], []
        self.done = threading.Event()
        self.writers = {self.change: threading.Lock(), self.train: threading.Lock()}
        self.doomed = {}
        """Each threshold that a restore is meant to lose, with the last lasting revision before it."""

    def repeat(self, step, server):
        with Client(server.url, server.key) as client:
            client.event_hooks["response"] = [lambda response: self.statuses.append(response.status_code)]
            for count in itertools.takewhile(lambda _: not self.done.is_set(), itertools.count()):
                with self.writers.get(step, nullcontext()):
                    step(client, count)
                time.sleep(0.002)  # This lets a restore take the writer's lock.

    def predict(self, client, count):
        body = {"instances": ROWS, "ids": [f"{count}-{row}" for row in range(len(ROWS))]}
        floor = self.latest
        answer = ok(insist(lambda: client.post(f"{self.path}/predict", json=body)))
        decided = [int(p >= answer["threshold"]) for _, p in answer["probabilities"]]
        # A doomed threshold is stale once a lasting one has been acknowledged after it.
        is_doomed = answer["threshold"] in self.doomed
        is_fresh = self.doomed[answer["threshold"]] >= floor if is_doomed else answer["revision"] >= floor
        self.answers.append(is_fresh and answer["predictions"] == decided)
        if not is_doomed:
            self.seen.add((answer["revision"], answer["threshold"]))

    def restore(self):
        """Loses some changes that every worker has served. Other acknowledged writes are made to wait."""
        with ExitStack() as waiting:
            for lock in self.writers.values():
                waiting.enter_context(lock)
            with restored_afterwards(self.survivor):
                for _ in range(random.randint(1, 20)):
                    self.doomed[threshold := random.uniform(0.6, 0.7)] = self.latest
                    ok(insist(partial(self.survivor.client.patch, self.path, json={"threshold": threshold})))
                    time.sleep(0.02)

    def change(self, client, _):
        change = {"threshold": random.uniform(0.49, 0.51)}
        revision = ok(insist(lambda: client.patch(self.path, json=change)))["revision"]
        self.thresholds[revision], self.latest = change["threshold"], revision
        time.sleep(0.1)

    def train(self, client, count):
        upload = insist(lambda: client.post("/v1/datasets", content="x,y\n" + "1,2\n3,4\n" * 5000))
        if upload.is_success:  # Three kills in a row make the service give up, and say so.
            self.datasets.append(upload.json()["id"])
        self.jobs.append(self._finish(client, str(count))["id"])

    def weigh(self, *_):
        """A process that is killed often has no time to leak, so this weighs one that never is."""
        self.memory.append(self.survivor.children("worker")[0].memory_info().rss / 1e6)
        time.sleep(1)

    def _finish(self, client, key):
        request = {"json": self.order, "headers": {"Idempotency-Key": key}, "params": {"wait": 60}}
        return ok(insist(lambda: client.post("/v1/jobs", **request)))


def strike(service, known):
    """Kills one process, and gives its role. `known` gathers every process that there has been."""
    with suppress(psutil.NoSuchProcess):
        known |= set(processes := family(service))
    [role] = random.choices(list(VICTIMS), list(VICTIMS.values()))
    if role == "supervisor":
        kill(processes[:1])
        await_deaths(processes)
        service.stop()
        service.start()
    elif candidates := service.children(role):
        kill([random.choice(candidates)])
    else:
        return None
    return role


def everything(client, path):
    items, query = [], {"limit": 1000}
    while True:
        page = ok(client.get(path, params=query))
        items += page["items"]
        if not page["next"]:
            return items
        query["cursor"] = page["next"]


def audit(soak):
    """Counts of what must never happen."""
    api, data_dir = soak.survivor.client, soak.service.data_dir
    for job in everything(api, "/v1/jobs") + ok(api.get("/v1/jobs?type=upload"))["items"]:
        ended(api, job)
    stored = {row["revision"]: row["threshold"] for row in everything(api, f"{soak.path}/revisions")}
    jobs = {job["id"]: job for job in everything(api, "/v1/jobs")}
    datasets, models = (
        {row["id"] for row in everything(api, f"/v1/{name}")} for name in ("datasets", "models")
    )

    def litter():
        folders = {path.name for shelf in ("datasets", "models") for path in data_dir.glob(f"{shelf}/*")}
        return len(folders ^ (datasets | models)) + len(scratch(soak.service))

    with suppress(AssertionError):
        eventually(lambda: not litter())
    lost = len(soak.thresholds.items() - stored.items()) + len(
        {*soak.datasets, *soak.jobs} - {*datasets, *jobs}
    )
    return {
        "Stale answers": soak.answers.count(False) + len(soak.seen - stored.items()),
        "Lost writes": lost,
        "Answers with status 500": soak.statuses.count(500),
        "Jobs left running": sum(job["finished_at"] is None for job in jobs.values()),
        "Models missing or made twice": len(models ^ {job["model"] for job in jobs.values()} - {None}),
        "Folders orphaned or missing": litter(),
    }, jobs.values()


def main(minutes=10, database="sqlite"):
    kills, known = Counter(), set()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        url = running.enter_context(Postgres()).new_database() if database == "postgres" else None
        settings = {
            "data_dir": Path(folder, "data"),
            "database_url": url,
            "log_level": "info",
            "lease_seconds": 3,
        }
        with (
            Service(**settings, port=free_port(), workers=2) as service,
            Service(**settings, fit_slots=0, upload_slots=0) as survivor,
        ):
            soak, deadline = Soak(service, survivor), time.monotonic() + 60 * float(minutes)
            steps = [(step, service) for step in (soak.predict, soak.predict, soak.change, soak.train)]
            with ThreadPoolExecutor(6) as pool:
                steps += [(soak.predict, survivor), (soak.weigh, survivor)]
                clients = [pool.submit(soak.repeat, *step) for step in steps]
                try:
                    while time.monotonic() < deadline and not any(client.done() for client in clients):
                        time.sleep(random.uniform(*SECONDS_BETWEEN_KILLS))
                        if random.random() < SHARE_OF_RESTORES:
                            soak.restore()
                            kills["restore"] += 1
                        else:
                            kills[strike(service, known)] += 1
                        # On a slow machine, workers could otherwise die faster than they start.
                        ok(insist(lambda: service.client.get("/readyz")))
                finally:
                    soak.done.set()
            for client in clients:
                client.result()
            faults, jobs = audit(soak)
    faults["Processes orphaned"] = sum(not is_dead(process) for process in known)
    fifths = [f"{np.median(part):.0f}" for part in np.array_split(soak.memory, 5)]
    retried, failed = sum(job["attempts"] > 1 for job in jobs), sum(job["status"] == "failed" for job in jobs)
    rows = {
        "Kills": ", ".join(f"{kills[role]} {role}s" for role in VICTIMS),
        "Restores of the database": kills["restore"],
        "Predictions answered": f"{len(soak.answers):,}",
        "Threshold changes acknowledged": f"{len(soak.thresholds) - 1:,}",
        "Uploads acknowledged": len(soak.datasets),
        "Fits": f"{len(jobs)}, of which {retried} were tried again and {failed} given up",
        "Answers with status 503": soak.statuses.count(httpx.codes.SERVICE_UNAVAILABLE),
        **faults,
        "Memory of a worker that is never killed, in each fifth of the run": f"{', '.join(fifths)} MB",
    }
    print(f"| In {float(minutes):g} minutes | |", "|---|---|", sep="\n")
    print(*(f"| {name} | {value} |" for name, value in rows.items()), sep="\n")
    if any(faults.values()):
        sys.exit("The soak found a fault.")


if __name__ == "__main__":
    main(*sys.argv[1:])
