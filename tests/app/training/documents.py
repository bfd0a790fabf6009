"""Ways of reading a model's document, and a table with something of everything."""

import numpy as np
import pytest

ALL_ROWS = {"test_size": 0, "folds": 0}


def by_term(model, field="estimate", output=None):
    return {c["term"]: c[field] for c in model["coefficients"] if output is None or c["output"] == output}


def assert_same_inputs(model, expected):
    for mine, theirs in zip(*(each["inputs"] + each["scaler"] for each in (model, expected)), strict=True):
        assert mine == {
            name: pytest.approx(x, rel=1e-10) if isinstance(x, float) else x for name, x in theirs.items()
        }


def warned(model, code):
    """The one warning with that code."""
    (warning,) = (warning for warning in model["warnings"] if warning["code"] == code)
    return warning


def codes(model):
    return {warning["code"] for warning in model["warnings"]}


def served(api, model, table):
    """Probabilities, or a regression's predictions, for a dict of columns."""
    columns = [np.array(table[input["name"]], object).tolist() for input in model["inputs"]]
    answer = api.predict(f"/v1/models/{model['id']}", list(zip(*columns, strict=True)))
    return np.array(answer.get("probabilities") or answer["predictions"])


def customers(rows=300, seed=0):
    """Correlated numbers on unlike scales, a category and a boolean; then a target of each sort."""
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, rows)) + 0.6 * random.normal(size=rows)
    plan, member = random.integers(3, size=rows), random.random(rows) < 0.4
    score = a - 0.7 * b + 0.5 * plan - 0.6 * member + random.logistic(size=rows)
    features = {
        "age": 40 + 10 * a,
        "income": np.exp(10 + b / 2),
        "noise": c / 1000,
        "plan": np.array(["basic", "plus", "pro"])[plan].tolist(),
        "member": member,
    }
    targets = {
        "spend": 100 + 20 * score,
        "left": (score > 0.8).astype(int),
        "tier": np.array(["low", "mid", "top"])[np.digitize(score, [-0.5, 1.5])].tolist(),
        "called": b + random.logistic(size=rows) > 0,
    }
    return features, targets
