"""Training that would mislead is refused, or comes with a warning that names a better request."""

import numpy as np
import pytest

from tests.app.training.documents import ALL_ROWS, by_term, codes, customers, warned
from tests.support.service import ok, refused

FEATURES, TARGETS = customers(1500)
FEATURES["income"] = np.log(FEATURES["income"])
RANDOM = np.random.default_rng(0)
KINDS = [("left", "logistic"), ("tier", "softmax"), ("spend", "ridge"), (["left", "called"], "multilabel")]


@pytest.mark.parametrize(("target", "kind"), KINDS)
def test_shuffled_outcomes_show_no_skill(api, target, kind):
    sound = api.train(FEATURES | TARGETS, target, kind, features=list(FEATURES))
    assert sound["warnings"] == []
    shuffled = {
        name: np.random.default_rng(1).permutation(values).tolist() for name, values in TARGETS.items()
    }
    assert "no_skill" in codes(api.train(FEATURES | shuffled, target, kind, like=sound["id"]))


@pytest.mark.parametrize("kind", ["ridge", "poisson"])
def test_a_target_that_is_a_sum_of_inputs_is_leakage(api, kind):
    a, b = RANDOM.poisson(30, (2, 1500))
    model = api.train(FEATURES | {"a": a, "b": b, "total": a + b}, "total", kind)
    assert warned(model, "leakage")["columns"] == ["a", "b"]


def test_the_training_rows_cannot_be_the_test(api):
    id = api.upload(FEATURES | TARGETS)["id"]
    request = {"dataset": id, "test_dataset": id, "target": "left", "kind": "logistic"}
    refused(api.post("/v1/jobs", json=request), 422, "`test_dataset`")


def test_weights_that_sum_to_one_count_as_one_row(api):
    table = FEATURES | {"spend": TARGETS["spend"], "w": np.full(1500, 1 / 1500)}
    model = api.train(table, "spend", "linear", sample_weight="w", **ALL_ROWS)
    assert "one row" in warned(model, "small_weights")["message"]
    assert model["fit"]["df_residual"] == 0 and by_term(model, "std_error")["age"] is None


def test_negative_prices_name_a_log_link(api):
    model = api.train(FEATURES | {"price": np.exp(TARGETS["spend"] / 40)}, "price", "ridge")
    assert '"gamma"' in warned(model, "negative_predictions")["message"]


def test_a_rare_class_names_a_rule(api):
    model = api.train(FEATURES | {"fraud": TARGETS["spend"] > 185}, "fraud", "logistic")
    assert "min_recall" in warned(model, "low_recall")["message"]


def test_a_postcode_names_categorical(api):
    table = FEATURES | {"Zip Code": RANDOM.choice([10115, 80331, 20095], 1500), "left": TARGETS["left"]}
    assert warned(api.train(table, "left", "logistic"), "code_as_number")["columns"] == ["Zip Code"]
    assert "code_as_number" not in codes(api.train(table, "left", "logistic", categorical=["Zip Code"]))


def test_l1_ratio_alone_chooses_the_penalty_and_dropped_inputs_have_no_importance(api):
    dataset = api.upload(FEATURES | {"left": TARGETS["left"]})
    spelt = api.train(dataset, "left", "logistic", C=0.005, l1_ratio=1)
    assert (
        spelt["coefficients"] == api.train(dataset, "left", "logistic", C=0.005, penalty="l1")["coefficients"]
    )
    importance = {each["input"]: each["importance"] for each in spelt["importance"]}
    assert importance["plan"] == importance["noise"] == 0 < importance["age"]


def test_a_linear_models_effects_are_its_lines_levels_and_products(api):
    model = api.train(
        FEATURES | TARGETS, "spend", "linear", features=list(FEATURES), interactions=[["age", "plan"]]
    )
    path = f"/v1/models/{model['id']}/effects"
    (income,) = ok(api.get(path, params={"input": "income"}))["effects"]
    x, y, rows = np.array([[*p["at"], *p["contributions"], p["rows"]] for p in income["points"]]).T
    np.testing.assert_allclose(np.diff(y) / np.diff(x), by_term(model)["income"])
    assert rows.sum() == pytest.approx(1200, abs=0.1)
    (plan,) = ok(api.get(path, params={"input": "plan"}))["effects"]
    assert [point["at"] for point in plan["points"]] == [["basic"], ["plus"], ["pro"]]
    (grid,) = ok(api.get(path, params={"input": ["age", "plan"]}))["effects"]
    assert len(grid["points"]) == 33
