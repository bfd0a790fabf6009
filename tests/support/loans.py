"""A made-up table with a target for every kind of model, and what a deployment answers for its rows."""

import numpy as np
from scipy.special import expit

INPUTS = ["debt", "age", "plan"]


def loans(rows, seed):
    rng = np.random.default_rng(seed)
    debt, age, plan = rng.normal(size=rows), rng.uniform(20, 70, rows), rng.choice(["basic", "plus"], rows)
    risk = 1.8 * debt - 0.03 * (age - 45) + 0.6 * (plan == "basic") - 1.8
    merits = np.column_stack([1.5 * debt - 1, np.zeros(rows), (age - 50) / 10]) + rng.gumbel(size=(rows, 3))
    return {
        "debt": debt.tolist(),
        "age": age.tolist(),
        "plan": plan.tolist(),
        "default": np.where(rng.random(rows) < expit(risk), "yes", "no").tolist(),
        "grade": np.array(["a", "b", "c"])[merits.argmax(axis=1)].tolist(),
        "loss": (3 * debt + rng.normal(size=rows)).tolist(),
        "late": (rng.random(rows) < expit(2 * debt)).tolist(),
        "costs": (rng.random(rows) < expit((age - 55) / 6)).tolist(),
    }


def records(table):
    return [
        dict(zip(INPUTS, row, strict=True)) for row in zip(*(table[name] for name in INPUTS), strict=True)
    ]


class Lender:
    """Trains each model once, on one table, with `test` as its test rows."""

    TARGETS = (
        ("logistic", "default"),
        ("softmax", "grade"),
        ("ridge", "loss"),
        ("multilabel", ["late", "costs"]),
    )

    def __init__(self, api):
        self.api, self.test = api, loans(1000, seed=1)
        self.train_set, self.test_set = api.upload(loans(3000, seed=0)), api.upload(self.test)
        self._models = {}

    def model(self, kind="logistic", **fields):
        if (key := repr((kind, fields))) not in self._models:
            fields = {"features": INPUTS, "test_dataset": self.test_set["id"], **fields}
            self._models[key] = self.api.train(self.train_set, dict(self.TARGETS)[kind], kind, **fields)
        return self._models[key]

    def deploy(self, kind="logistic", **fields):
        return self.api.deploy(self.model(kind), **fields)
