"""`make demo`: start linserve, train, deploy, flip a prediction by moving the threshold, and stay up."""

import os
import random
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import polars as pl
from sklearn.datasets import load_breast_cancer

from app.core.settings import Settings
from app.keys.store import admin_key

LINSERVE = Path(sys.executable).with_name("linserve")
TABLE = Path("cancer.csv")
NAME = "demo"
DEPLOYMENT = f"/v1/deployments/{NAME}"


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    quiet = {"LINSERVE_LOG_LEVEL": "warning", **os.environ}
    with subprocess.Popen([LINSERVE, "serve"], env=quiet, stdout=subprocess.PIPE, text=True) as service:
        try:
            if not (address := re.search(r"http://\S+", service.stdout.readline())):
                sys.exit("linserve did not start. For another port: LINSERVE_PORT=8001 make demo")
            with suppress(KeyboardInterrupt):
                demonstrate(address[0], admin_key(Settings()))
        finally:
            service.terminate()


def demonstrate(url, key):
    os.environ.update(LINSERVE_URL=url, LINSERVE_KEY=key)
    api = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=60, trust_env=False)
    patients = write_table()

    goal = "--target diagnosis --kind logistic --positive-class malignant"
    run(f"train {TABLE} {goal} --deploy {NAME} --threshold 0.5")
    chances = [pair[1] for pair in predict(api, patients)["probabilities"]]
    borderline = min(range(len(patients)), key=lambda row: abs(chances[row] - 0.4))
    show_prediction(api, patients, borderline)
    for _ in range(30):
        send_traffic(api, patients)
    time.sleep(1.5)  # Traffic is counted in batches.

    run(f"threshold {NAME} 0.3")
    show_prediction(api, patients, borderline)
    print(farewell(url), flush=True)
    while True:
        send_traffic(api, patients)
        time.sleep(2)


def write_table():
    data = load_breast_cancer()
    table = pl.DataFrame(data.data, schema=data.feature_names.tolist(), orient="row")
    table = table.with_columns(diagnosis=pl.Series(data.target_names[data.target].tolist()))
    table.write_csv(TABLE)
    return table.to_dicts()


def run(command):
    print(f"\n$ linserve {command}", flush=True)
    if status := subprocess.run([LINSERVE, *command.split()]).returncode:
        sys.exit(status)


def predict(api, patients):
    return api.post(f"{DEPLOYMENT}/predict", json={"instances": patients}).raise_for_status().json()


def show_prediction(api, patients, row):
    answer = predict(api, [patients[row]])
    [[_, chance]], [verdict] = answer["probabilities"], answer["predictions"]
    print(
        f"\nRow {row} is malignant with probability {chance:.3f}. "
        f"At the threshold {answer['threshold']}, the prediction is: {verdict}",
        flush=True,
    )


def send_traffic(api, patients):
    """Rows of the same table, as an application would send them, and then the outcomes of some."""
    rows = random.sample(patients, 20)
    ids = [f"{random.getrandbits(48):x}" for _ in rows]
    labels = [row["diagnosis"] for row in rows]
    # A refusal is let pass, as the user is free to change or delete the deployment.
    api.post(f"{DEPLOYMENT}/predict", json={"instances": rows, "ids": ids})
    api.post(f"{DEPLOYMENT}/feedback", json={"ids": ids[:8], "labels": labels[:8]})


def farewell(url):
    settings = Settings()
    key = '"$LINSERVE_ADMIN_KEY"' if settings.admin_key else f"$(cat '{settings.admin_key_file}')"
    return f"""
linserve is running, with a trickle of sample traffic. Ctrl-C stops it.

  The console  {url}/#/deployments/{NAME}
  The API      {url}/docs

In another terminal, in this folder:

  export URL={url} KEY={key}
  export LINSERVE_URL=$URL LINSERVE_KEY=$KEY PATH='{LINSERVE.parent}':$PATH
  echo $KEY                # to sign in to the console
  linserve status {NAME}
  linserve rollback {NAME}
"""


if __name__ == "__main__":
    main()
