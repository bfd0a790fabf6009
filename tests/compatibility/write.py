"""Stores a data directory, and what it answers: python -m tests.compatibility.write

Run it once for each release. What earlier releases stored stays as it is, and must go on working.
"""

import json
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np

from app.core.backup import backup
from tests.compatibility.stored import RELEASES
from tests.support.faults import MODEL, ended, settings_of
from tests.support.service import Service, eventually, ok

FEATURES = ["size", "age", "city", "member"]
ROWS = [[1.5, 30, "Lugo", True], [0.2, None, "Málaga", False], [7, 64, "nowhere", True], [3, 41, None, False]]
MODELS = {
    "linear": ("price", "linear", {"degree": 2, "interactions": [["size", "city"]]}),
    "ridge": ("price", "ridge", {"transforms": {"size": "log"}}),
    "lasso": ("price", "lasso", {"alpha": 0.05, "standardize": False}),
    "elasticnet": ("price", "elasticnet", {"alpha": 0.05, "fit_intercept": False}),
    "logistic": ("churn", "logistic", {"class_weight": "balanced"}),
    "probit": ("churn", "logistic", {"link": "probit", "penalty": "none"}),
    "gompertz": ("churn", "logistic", {"link": "gompertz"}),
    "cloglog": ("churn", "logistic", {"link": "cloglog", "penalty": "l1"}),
    "softmax": ("plan", "softmax", {}),
    "multilabel": (["late", "large"], "multilabel", {}),
}
CHANGES = {
    "logistic": [{"threshold": 0.3, "reason": "More reviewers"}, {"rule": {"maximize": "f1"}}],
    "softmax": [{"threshold": 0.5}, {"rule": {"costs": {"plus": {"basic": 4}}}}],
    "multilabel": [{"threshold": {"late": 0.2, "large": 0.7}}],
}


def table(rows=200):
    random = np.random.default_rng(0)
    size, age = random.lognormal(size=rows).round(2) + 0.1, random.integers(18, 80, rows)
    city, member = random.integers(0, 4, rows), random.random(rows) < 0.4
    score = np.log(size) + (age - 50) / 30 + city / 2 - member
    noisy = score + random.logistic(size=(4, rows))
    return {
        "size": size,
        "age": [None if row % 17 == 0 else years for row, years in enumerate(age.tolist())],
        "city": [["Lugo", "Málaga", "Vigo", None][code] for code in city],
        "member": member,
        "price": (10 * score + noisy[0]).round(2),
        "churn": ["yes" if value > 1 else "no" for value in noisy[1]],
        "plan": [["basic", "plus", "pro"][code] for code in np.digitize(noisy[2], [-0.5, 1.5])],
        "late": noisy[3] > 0,
        "large": noisy[0] > 1,
    }


def fill(api):
    """Gives each deployment's answer, and the pages that hold history."""
    dataset = api.upload(table(), name="customers")
    requests, models = {}, {}
    for name, (target, kind, fields) in MODELS.items():
        models[name] = api.train(dataset, target, kind, features=FEATURES, **fields)
        path = api.deploy(models[name], name)
        requests[path] = ROWS
        for change in CHANGES.get(name, ()):
            ok(api.patch(path, json=change))
    requests[api.deploy(ok(api.post("/v1/models", json=MODEL)), "imported")] = [[-1], [2]]

    churn = "/v1/deployments/logistic"
    ok(api.post(f"{churn}/rollback", json={"revision": 2}))
    ok(api.patch(churn, json={"shadow": models["probit"]["id"]}))
    api.predict(churn, ROWS, ids=["a", "b", "c", "d"])
    eventually(lambda: api.get(f"{churn}/predictions/d").is_success)
    ok(api.post(f"{churn}/feedback", json={"ids": ["a", "b"], "labels": ["yes", "no"]}))
    jobs = [
        ended(api, ok(api.post(path, json={"dataset": dataset["id"]})))
        for path in (f"{churn}/batches", f"/v1/models/{models['logistic']['id']}/evaluate")
    ]
    pages = [f"{path}/revisions" for path in requests]
    pages += [
        f"{churn}/predictions/a",
        f"/v1/datasets/{dataset['id']}",
        f"/v1/models/{models['probit']['id']}",
    ]
    pages += [f"/v1/jobs/{job['id']}" for job in jobs]
    return {
        "predictions": {
            path: {"instances": rows, "answer": api.predict(path, rows)} for path, rows in requests.items()
        },
        "pages": {page: ok(api.get(page)) for page in pages},
    }


def main():
    release = RELEASES / version("linserve")
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder, "data"), admin_key="not-stored") as service,
    ):
        expected = fill(service.client)
        shutil.rmtree(release, ignore_errors=True)
        backup(settings_of(service), release / "data")
    for lock in release.glob("data/*.lock"):
        lock.unlink()
    (release / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
