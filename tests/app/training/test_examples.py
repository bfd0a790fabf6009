"""Small tables whose right answers are known, and the awkward ones that a fit must survive."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from tests.app.training.documents import ALL_ROWS, by_term, codes, customers, served, warned

DESCENT = {"solver": "gradient_descent", "fit_intercept": False, "standardize": False, **ALL_ROWS}


def test_gradient_descent_step_by_step(api):
    point = api.upload({"x": [2], "y": [6]})
    for steps, weight in enumerate([0.24, 0.4608, 0.6639, 0.8508], 1):
        model = api.train(point, "y", "linear", learning_rate=0.01, max_iter=steps, **DESCENT)
        assert by_term(model) == pytest.approx({"x": weight}, abs=5e-5)
    assert not model["fit"]["converged"]
    assert "max_iter" in warned(model, "not_converged")["message"]
    assert model["fit"]["history"] == sorted(model["fit"]["history"], reverse=True) != []

    error = api.job(point, "y", "linear", learning_rate=0.3, **DESCENT)["error"]
    assert error["code"] == "diverged"
    assert "lower" in error["detail"].lower()


def test_a_parabola(api):
    table = {"x": range(1, 9), "y": [1.2, 5.1, 9.8, 17.0, 25.1, 36.2, 49.0, 64.1]}
    model = api.train(table, "y", "linear", degree=2, test_size=0)
    assert model["metrics"]["train"]["r2"] == pytest.approx(0.9998, abs=5e-5)
    assert model["metrics"]["test"] is None


def test_how_many_terms_a_degree_makes(api):
    dataset = api.upload(
        dict(zip("abcdefghijy", np.random.default_rng(0).normal(size=(11, 40)), strict=True))
    )
    for degree, terms in (2, 65), (3, 285):
        assert len(api.train(dataset, "y", "ridge", alpha=1, degree=degree, **ALL_ROWS)["scaler"]) == terms


def test_xor_needs_the_product(api):
    dataset = api.upload({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 0]})
    plain, crossed = (
        api.train(dataset, "y", "logistic", C=1000, interactions=i, **ALL_ROWS) for i in ([], [["a", "b"]])
    )
    assert plain["metrics"]["train"]["accuracy"] < 1 == crossed["metrics"]["train"]["accuracy"]
    assert by_term(crossed, "odds_ratio")["a*b"] == pytest.approx(np.exp(by_term(crossed)["a*b"]))


def test_breast_cancer_with_scikit_learns_own_split(api):
    data = load_breast_cancer()
    columns = dict(zip([*data.feature_names.tolist(), "y"], [*data.data.T, data.target], strict=True))
    halves = train_test_split(np.arange(569), test_size=0.2, random_state=42)
    train, test = (api.upload({name: values[rows] for name, values in columns.items()}) for rows in halves)
    for c, right in (0.01, 112), (0.1, 112), (1, 112), (10, 110):
        model = api.train(
            train, "y", "logistic", C=c, class_weight="balanced", test_dataset=test["id"], folds=0
        )
        assert np.trace(model["metrics"]["test"]["confusion"]) == right
        assert (model["fit"]["rows"], model["fit"]["test_rows"]) == (455, 114)
        assert "dominant_input" not in codes(model)


@pytest.mark.parametrize(
    "table", [{"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]}, {"x": [0, 0, 0, 1, 1], "y": [0, 1, 0, 1, 1]}]
)
def test_separation(api, table):
    assert api.train(table, "y", "logistic")["fit"]["converged"]
    model = api.train(table, "y", "logistic", penalty="none", test_size=0)
    assert not model["fit"]["converged"]
    assert warned(model, "separation")["columns"] == ["x"]


def test_one_temperature_in_two_units(api):
    celsius = np.array([3.5, 11.0, 17.25, 8.0, 25.5, 30.0])
    model = api.train(
        {"celsius": celsius, "kelvin": celsius + 273.15, "y": 2 * celsius + 1}, "y", "linear", **ALL_ROWS
    )
    assert warned(model, "collinear")["columns"] == ["celsius", "kelvin"]
    assert [by_term(model)[name] for name in ("celsius", "kelvin")] == pytest.approx([1, 1])
    assert served(api, model, {"celsius": [20], "kelvin": [293.16]}) == pytest.approx([41], abs=0.02)


def test_a_constant_weighs_nothing_and_a_tiny_number_is_no_constant(api):
    model = api.train(
        {"fee": [0.1] * 3, "dose": [1e-12, 2e-12, 3e-12], "y": [1, 2, 3]}, "y", "linear", **ALL_ROWS
    )
    assert (by_term(model)["fee"], by_term(model)["dose"]) == (0, pytest.approx(1e12))
    assert warned(model, "constant")["columns"] == ["fee"]


def test_a_huge_offset_costs_no_digits(api):
    table = {"t": 1.7e12 + np.arange(4), "y": [5, 7, 9, 11]}
    model = api.train(table, "y", "linear", **ALL_ROWS)
    assert by_term(model)["t"] == pytest.approx(2, abs=1e-9)
    assert served(api, model, table) == pytest.approx(table["y"], abs=1e-6)


def test_powers_of_a_year_are_nearly_collinear(api):
    year = np.tile(np.arange(2000, 2021), 2)
    warning = warned(
        api.train({"year": year, "y": (year - 2010.0) ** 2}, "y", "ridge", alpha=1, degree=2), "collinear"
    )
    assert warning["columns"] == ["year"]
    assert "'year^2'" in warning["message"]
    assert "Subtract" in warning["message"]


@pytest.mark.parametrize("fields", [{}, {"penalty": "none"}, {"C": "auto", "class_weight": "balanced"}])
def test_a_class_of_one_row_is_named_and_breaks_no_fold(api, fields):
    table = {"x": np.random.default_rng(0).normal(size=13), "pet": ["cat"] * 6 + ["dog"] * 6 + ["dgo"]}
    model = api.train(table, "pet", "softmax", **fields)
    message = warned(model, "rare_class")["message"]
    assert "'dgo'" in message
    assert "'dog'" not in message
    assert model["metrics"]["cv"]["per_class"][1]["recall"] == 0


def test_a_single_positive_row_breaks_no_fold(api):
    model = api.train({"x": np.sin(np.arange(20)), "y": [1] + [0] * 19}, "y", "logistic")
    assert "1 (1)" in warned(model, "rare_class")["message"]
    assert model["metrics"]["test"]["roc_auc"] is None


def test_rows_without_a_target_are_counted(api):
    model = api.train("x,y\n1,2\n5,\n3,6\n2,4\n9,\n", "y", "linear", **ALL_ROWS)
    assert warned(model, "missing_target")["message"].startswith("2 rows")
    assert (model["fit"]["rows"], model["scaler"][0]["mean"]) == (3, 2)


def test_a_gap_or_a_level_that_only_a_test_row_or_a_fold_has_is_scored(api):
    table = {
        "day": np.arange(10) * 1.5,
        "x": [1, 4, 2, 8, 5, 7, 3, 9, 6, None],
        "shop": ["once", "a", "b", "a", "b", "a", "b", "a", "new", None],
        "y": np.sin(np.arange(10)),
    }
    for kind in ("linear", "ridge"):
        model = api.train(table, "y", kind, features=["x", "shop"], split={"time": "day"})
        assert (model["metrics"]["cv"]["rows"], model["metrics"]["test"]["rows"]) == (6, 2)
        assert model["inputs"][1]["levels"] == ["a", "b", "once"]
        assert not any(input["had_missing"] for input in model["inputs"])
        assert warned(model, "unseen_level")["columns"] == ["shop"]


@pytest.mark.parametrize(("target", "kind"), [("spend", "ridge"), ("left", "logistic"), ("tier", "softmax")])
def test_a_copy_of_the_target_is_named(api, target, kind):
    features, targets = customers()
    dataset = api.upload(features | {"copy": targets[target], target: targets[target]})
    assert warned(api.train(dataset, target, kind), "dominant_input")["columns"] == ["copy"]
    assert api.train(dataset, target, kind, exclude=["copy"])["warnings"] == []
    assert "dominant_input" in codes(api.train(dataset, target, kind, features=["copy"]))
    assert "dominant_input" not in codes(api.train(dataset, target, kind, features=["age"]))


def test_identifiers_and_dates_are_left_out_and_named(api):
    x = np.random.default_rng(0).normal(size=50_000)
    table = {
        "order_ref": [f"R{at * 7919:09}" for at in range(50_000)],
        "on": ["2024-03-01", "2024-03-02"] * 25_000,
    }
    model = api.train(table | {"x": x, "y": x + np.roll(x, 1)}, "y", "linear")
    assert [input["name"] for input in model["inputs"]] == ["x"]
    assert warned(model, "identifier_left_out")["columns"] == ["order_ref"]
    assert warned(model, "date_left_out")["columns"] == ["on"]


def test_r2_of_a_constant_target_is_null(api):
    model = api.train({"x": np.sin(np.arange(20)), "y": [0.1] * 20}, "y", "lasso")
    assert [metrics["r2"] for metrics in model["metrics"].values()] == [None] * 3
    assert served(api, model, {"x": [5]}) == pytest.approx([0.1])


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([1, 0], [0, 1]),
        ([True, False], [False, True]),
        (["Yes", "no"], ["no", "Yes"]),
        ([2.5, 1, 10], [1, 2.5, 10]),
    ],
)
def test_labels_keep_their_type(api, labels, classes):
    table = {"x": np.sin(np.arange(12)), "y": [*labels] * (12 // len(labels))}
    model = api.train(table, "y", "logistic" if len(labels) == 2 else "softmax")
    assert [(type(label), label) for label in model["classes"]] == [(type(label), label) for label in classes]
    assert model["coefficients"][-1]["output"] == classes[-1]
