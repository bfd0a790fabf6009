"""What must change nothing."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.app.training.documents import ALL_ROWS, assert_same_inputs, by_term, customers, served, warned
from tests.support.service import ok

KINDS = pytest.mark.parametrize(
    ("target", "kind", "fields"),
    [
        ("spend", "lasso", {"alpha": [0.1, 1, 10]}),
        ("left", "logistic", {"C": [0.01, 0.1, 1], "class_weight": "balanced"}),
        ("tier", "softmax", {}),
    ],
)


def table_for(target, rows=120, seed=0):
    features, targets = customers(rows, seed)
    features["age"][::7] = np.nan
    return features | {target: targets[target]}


def fitted(model):
    return [model[part] for part in ("inputs", "scaler", "coefficients", "path")], model["metrics"]["cv"]


@KINDS
def test_shifting_and_rescaling_an_input_changes_no_prediction(api, target, kind, fields):
    table = table_for(target)
    moved = table | {"age": table["age"] * -1e6 + 3e9, "noise": table["noise"] * 1e-9}
    first, second = (api.train(rows, target, kind, **fields) for rows in (table, moved))
    asked = customers(20, seed=5)[0]
    asked_moved = asked | {"age": asked["age"] * -1e6 + 3e9, "noise": asked["noise"] * 1e-9}
    np.testing.assert_allclose(served(api, first, asked), served(api, second, asked_moved), rtol=1e-6)
    assert by_term(first)["age"] == pytest.approx(by_term(second)["age"] * -1e6)


@KINDS
def test_a_weight_of_k_is_k_copies(api, target, kind, fields):
    table, weights = table_for(target), np.tile([4, 1, 0, 2], 30)
    table["plan"][2] = "weightless"
    fields = {
        name: value[1] if isinstance(value, list) else value for name, value in fields.items()
    } | ALL_ROWS
    weighed = api.train(table | {"w": weights}, target, kind, sample_weight="w", **fields)
    copied = api.train(
        {name: np.repeat(values, weights) for name, values in table.items()}, target, kind, **fields
    )
    assert by_term(weighed) == pytest.approx(by_term(copied), rel=1e-6, abs=1e-9)
    assert_same_inputs(weighed, copied)
    metrics = [
        {
            name: value
            for name, value in model["metrics"]["train"].items()
            if isinstance(value, float) and value
        }
        for model in (weighed, copied)
    ]
    assert metrics[0] == pytest.approx(metrics[1], rel=1e-6)
    assert by_term(api.train(table, target, kind, **fields)) != pytest.approx(by_term(copied), rel=1e-2)


@KINDS
def test_test_rows_change_nothing_that_is_fitted_or_chosen(api, target, kind, fields):
    table, other = table_for(target), table_for(target, seed=9)
    other |= {"income": other["income"] * 1e6, "plan": ["novel"] * 120, "noise": np.full(120, np.nan)}
    spoilt = {name: np.concatenate([values[:90], other[name][90:]]) for name, values in table.items()}
    order = np.random.default_rng(0).permutation(120)
    models = [
        api.train(
            {name: np.asarray(values)[order] for name, values in rows.items()} | {"day": order},
            *(target, kind),
            **{"split": {"time": "day"}, "test_size": 0.25, **fields},
        )
        for rows in (table, spoilt)
    ]
    assert fitted(models[0]) == fitted(models[1])
    assert models[0]["metrics"]["test"] != models[1]["metrics"]["test"]
    assert models[0]["inputs"][1]["mean"] == pytest.approx(table["income"][:90].mean())


def test_a_test_dataset_does_not_reach_the_scaler(api):
    test = api.upload({"x": [1e6], "y": [0]})
    model = api.train({"x": [1, 2, 3, 4], "y": [2, 4, 6, 8]}, "y", "linear", test_dataset=test["id"])
    assert model["scaler"][0]["mean"] == 2.5
    assert model["metrics"]["test"]["mae"] == pytest.approx(2e6)
    assert model["fit"]["folds"] == 4


def test_a_class_that_only_test_rows_have_is_not_learnt(api):
    table = {"day": np.arange(30) / 2, "x": np.sin(np.arange(30)), "y": ["b", "c", "d"] * 9 + ["a"] * 3}
    model = api.train(table, "y", "softmax", split={"time": "day"})
    assert model["classes"] == ["b", "c", "d"]
    assert [report["support"] for report in model["metrics"]["test"]["per_class"]] == [1, 1, 1]
    assert warned(model, "unknown_class")["message"].startswith("3 test rows")


def test_the_seed_alone_decides_a_random_split(api):
    dataset = api.upload(table_for("left"))
    first, again, other = (api.train(dataset, "left", "logistic", seed=seed) for seed in (1, 1, 2))
    assert fitted(first) == fitted(again) != fitted(other)
    assert (
        first["metrics"]["test"]["per_class"][1]["support"]
        == other["metrics"]["test"]["per_class"][1]["support"]
    )


def test_a_grouped_split_exposes_a_model_that_only_remembers_its_groups(api):
    random = np.random.default_rng(0)
    patient = np.arange(400) % 40
    table = {
        "patient": [f"p{at}" for at in patient],
        "y": random.normal(size=40)[patient],
        "x": random.random(400),
    }
    dataset, fields = api.upload(table), {"alpha": 0.1, "features": ["patient", "x"]}
    leaky, honest = (
        api.train(dataset, "y", "ridge", split=split, **fields) for split in (None, {"group": "patient"})
    )
    assert min(leaky["metrics"][rows]["r2"] for rows in ("cv", "test")) > 0.95
    assert max(honest["metrics"][rows]["r2"] for rows in ("cv", "test")) < 0.05
    assert len(honest["inputs"][0]["levels"]) == 32


def test_rows_without_a_group_are_not_held_out_together(api):
    x, y = np.random.default_rng(0).normal(size=(2, 10))
    table = {"patient": ["a", "b"] * 3 + [None] * 4, "x": x, "y": y}
    model = api.train(table, "y", "linear", split={"group": "patient"}, test_size=0, folds=10)
    assert model["fit"]["folds"] == 6


def test_out_of_fold_scores_come_from_fits_without_the_fold(api):
    x, y = np.random.default_rng(0).normal(size=(2, 12))
    errors = [
        np.polyval(np.polyfit(np.delete(x, at), np.delete(y, at), 1), x[at]) - y[at] for at in range(12)
    ]
    model = api.train({"x": x, "y": y}, "y", "linear", test_size=0, folds=12)
    assert model["metrics"]["cv"]["mse"] == pytest.approx(np.mean(np.square(errors)))
    assert model["metrics"]["cv"]["mse"] > 1.1 * model["metrics"]["train"]["mse"]


def test_the_folds_of_a_time_split_are_scored_by_fits_on_their_past_alone(api):
    random = np.random.default_rng(0)
    day, x = random.permutation(120), random.normal(size=120)
    y = x * day / 40 + random.normal(size=120)

    def mse(fitted_on):
        errors = []
        for span in range(1, 6):
            fitted, held = fitted_on(day // 20, span), day // 20 == span
            errors += list(np.polyval(np.polyfit(x[fitted], y[fitted], 1), x[held]) - y[held])
        return np.mean(np.square(errors))

    model = api.train({"day": day, "x": x, "y": y}, "y", "linear", split={"time": "day"}, test_size=0)
    assert (model["fit"]["folds"], model["metrics"]["cv"]["rows"]) == (5, 100)
    assert model["metrics"]["cv"]["mse"] == pytest.approx(mse(np.less))
    assert mse(np.less) != pytest.approx(mse(np.not_equal), rel=1e-3)


@pytest.mark.parametrize(("target", "kind"), [("spend", "lasso"), ("left", "logistic"), ("tier", "softmax")])
def test_a_time_split_survives_a_past_of_one_outcome_and_two_moments(api, target, kind):
    table = table_for(target)
    day = np.argsort(np.argsort(table[target], kind="stable"))
    alike = np.unique(table[target], return_counts=True)[1][0]
    for days, folds in ((day, 5 - alike // 20), (day // 60 * 2.5, 1 - alike // 60)):
        model = api.train(table | {"day": days}, target, kind, split={"time": "day"}, test_size=0)
        assert model["fit"]["folds"] == folds
        if folds:
            assert model["metrics"]["cv"]["mse" if kind == "lasso" else "log_loss"] > 0


def test_a_rule_is_not_misled_by_a_past_without_positives(api):
    random, day = np.random.default_rng(0), np.arange(1200)
    x = random.normal(size=1200)
    table = {"day": day, "x": x, "y": (3 * x + random.logistic(size=1200) > 3) & (day >= 200)}
    model = api.train(table, "y", "logistic", split={"time": "day"}, test_size=0)
    assert model["fit"]["folds"] == 4 and "few_folds" in [warning["code"] for warning in model["warnings"]]
    assert 0.01 < ok(api.get(api.deploy(model, rule={"min_recall": 0.95})))["threshold"] < 0.5


def test_a_class_that_comes_late_does_not_choose_the_penalty(api):
    random, day = np.random.default_rng(0), np.arange(600)
    x = random.normal(size=(600, 3))
    y = np.where((day >= 400) & (day % 2 == 0), 3, (4 * x + random.gumbel(size=x.shape)).argmax(axis=1))
    table = {"day": day, "y": y, **dict(zip("abc", x.T, strict=True))}
    model = api.train(table, "y", "softmax", C=[0.01, 1], split={"time": "day"}, test_size=0)
    expected = []
    for c in 0.01, 1:
        losses = []
        for span in range(1, 6):
            past, held = day < 100 * span, (day // 100 == span) & ((y < 3) | (span == 5))
            oracle = make_pipeline(StandardScaler(), LogisticRegression(C=c * 6 / span, tol=1e-10))
            chances = oracle.fit(x[past], y[past]).predict_proba(x[held])
            losses.append(-np.log(chances[np.arange(held.sum()), y[held]]).mean())
        expected.append(np.mean(losses))
    assert [step["loss"] for step in model["path"]] == pytest.approx(expected, rel=1e-4)
    assert (model["fit"]["C"], model["metrics"]["cv"]["rows"]) == (1, 450)


def test_a_level_that_only_its_fold_has_scores_as_an_unseen_level_is_served(api):
    shop, y = ["a"] * 2 + ["b"] * 3 + ["c"] * 5, np.array([9.0] * 2 + [1] * 3 + [2] * 5)
    fields = {"features": ["shop"], "split": {"group": "shop"}, "test_size": 0, "folds": 3}
    model = api.train({"shop": shop, "y": y}, "y", "linear", **fields)
    others = [y[np.array(shop) != own].mean() for own in shop]
    assert model["metrics"]["cv"]["mse"] == pytest.approx(np.mean((y - others) ** 2))
