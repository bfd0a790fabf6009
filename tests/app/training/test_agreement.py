"""With default solver settings, every kind agrees with a tightly converged scikit-learn."""

import numpy as np
import pytest
from sklearn import linear_model as oracle
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from tests.app.training.documents import ALL_ROWS, by_term, codes, customers, served

FEATURES, TARGETS = customers()
WEIGHTS = np.random.default_rng(1).uniform(0.2, 3, size=300)
NUMBERS = np.column_stack([FEATURES[name] for name in ("age", "income", "noise")])
INDICATORS = np.column_stack([FEATURES["member"], np.equal.outer(FEATURES["plan"], ["basic", "plus", "pro"])])
TIGHT = {"tol": 1e-12, "max_iter": 100_000}


def design(weights=None):
    return np.hstack([StandardScaler().fit(NUMBERS, sample_weight=weights).transform(NUMBERS), INDICATORS])


def logistic(**options):
    return oracle.LogisticRegression(
        solver="saga" if options.get("l1_ratio") else "newton-cg", **TIGHT, **options
    )


@pytest.fixture(scope="module")
def train(api):
    dataset = api.upload(FEATURES | TARGETS | {"w": WEIGHTS})
    return lambda target, kind, **fields: api.train(
        dataset, target, kind, **{"features": list(FEATURES), **ALL_ROWS, **fields}
    )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("kind", "fields", "peer"),
    [
        ("linear", {}, oracle.LinearRegression()),
        ("ridge", {"alpha": 30}, oracle.Ridge(30)),
        ("lasso", {"alpha": 2}, oracle.Lasso(2, **TIGHT)),
        ("elasticnet", {"alpha": 0.5, "l1_ratio": 0.3}, oracle.ElasticNet(0.5, l1_ratio=0.3, **TIGHT)),
    ],
)
def test_regressions(api, train, kind, fields, peer, weighted):
    weights = WEIGHTS if weighted else None
    model = train("spend", kind, sample_weight="w" if weighted else None, **fields)
    expected = peer.fit(design(weights), TARGETS["spend"], sample_weight=weights).predict(design(weights))
    np.testing.assert_allclose(served(api, model, FEATURES), expected, rtol=1e-6)
    assert model["metrics"]["train"]["r2"] == pytest.approx(
        peer.score(design(weights), TARGETS["spend"], weights)
    )
    other = oracle.Ridge(3).fit(design(), TARGETS["spend"]).predict(design())
    assert not np.allclose(other, expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("target", "kind", "fields", "peer"),
    [
        ("left", "logistic", {}, logistic()),
        ("left", "softmax", {"C": 0.1}, logistic(C=0.1)),
        ("left", "logistic", {"penalty": "none"}, logistic(C=np.inf)),
        ("left", "logistic", {"penalty": "l1", "C": 0.1}, logistic(C=0.1, l1_ratio=1)),
        ("left", "logistic", {"penalty": "elasticnet", "C": 0.1}, logistic(C=0.1, l1_ratio=0.5)),
        ("left", "logistic", {"class_weight": {"1": 4}}, logistic(class_weight={1: 4})),
        (
            "left",
            "logistic",
            {"class_weight": "balanced", "sample_weight": "w"},
            logistic(class_weight="balanced"),
        ),
        ("tier", "softmax", {}, logistic()),
        ("tier", "softmax", {"penalty": "none"}, logistic(C=np.inf)),
        ("tier", "softmax", {"penalty": "l1", "C": 0.2}, logistic(C=0.2, l1_ratio=1)),
        ("tier", "softmax", {"class_weight": {"top": 3}}, logistic(class_weight={"top": 3})),
    ],
)
def test_classifiers(api, train, target, kind, fields, peer):
    weights, y = WEIGHTS if "sample_weight" in fields else None, TARGETS[target]
    model = train(target, kind, **fields)
    expected = peer.fit(design(weights), y, sample_weight=weights).predict_proba(design(weights))
    np.testing.assert_allclose(served(api, model, FEATURES), expected, atol=1e-6)
    assert model["classes"] == peer.classes_.tolist()
    assert model["metrics"]["train"]["log_loss"] == pytest.approx(
        log_loss(y, expected, sample_weight=weights)
    )
    assert ("reweighted_probabilities" in codes(model)) == ("class_weight" in fields)
    assert not np.allclose(logistic(C=0.9).fit(design(), y).predict_proba(design()), expected, atol=1e-4)


def test_multilabel_is_a_logistic_for_each_label(api, train):
    model = train(["left", "called"], "multilabel", folds=3)
    actual = np.column_stack([TARGETS["left"], TARGETS["called"]])
    expected = np.column_stack([logistic().fit(design(), y).predict_proba(design())[:, 1] for y in actual.T])
    np.testing.assert_allclose(served(api, model, FEATURES), expected, atol=1e-6)
    assert model["classes"] == model["target"] == ["left", "called"]
    assert model["metrics"]["cv"]["roc_auc"] < model["metrics"]["train"]["roc_auc"]
    assert model["metrics"]["train"]["roc_auc"] == pytest.approx(roc_auc_score(actual, expected))


def test_powers_and_transforms_are_made_by_the_server(api, train):
    model = train(
        "spend", "ridge", alpha=5, features=["age", "income"], degree=2, transforms={"income": "log"}
    )
    raw = PolynomialFeatures(2, include_bias=False).fit_transform(
        np.column_stack([NUMBERS[:, 0], np.log(NUMBERS[:, 1])])
    )
    scaler = StandardScaler().fit(raw)
    peer = oracle.Ridge(5).fit(scaler.transform(raw), TARGETS["spend"])
    terms = ["age", "log(income)", "age^2", "age*log(income)", "log(income)^2"]
    np.testing.assert_allclose(served(api, model, FEATURES), peer.predict(scaler.transform(raw)), rtol=1e-6)
    assert [by_term(model)[term] for term in terms] == pytest.approx(peer.coef_ / scaler.scale_)
    assert [by_term(model, "standardized")[term] for term in terms] == pytest.approx(peer.coef_)
    assert [entry["scale"] for entry in model["scaler"]] == pytest.approx(scaler.scale_)


def test_without_scaling_the_penalty_sees_the_users_units(train):
    model = train("spend", "ridge", alpha=5, features=["age", "income", "noise"], standardize=False)
    slopes = oracle.Ridge(5, solver="svd").fit(NUMBERS, TARGETS["spend"]).coef_
    assert list(by_term(model).values())[1:] == pytest.approx(slopes)
    assert list(by_term(model, "standardized").values())[1:] == pytest.approx(slopes * NUMBERS.std(axis=0))


def test_an_unpenalised_interaction_is_measured_from_the_reference_level(train):
    model = train(
        "spend", "linear", features=["age", "plan"], interactions=[["age", "plan"]], reference={"plan": "pro"}
    )
    age, levels = NUMBERS[:, :1], INDICATORS[:, 1:3]
    peer = oracle.LinearRegression().fit(np.hstack([age, age * levels, levels]), TARGETS["spend"])
    terms = ["(intercept)", "age", "age*plan=basic", "age*plan=plus", "plan=basic", "plan=plus"]
    assert by_term(model) == pytest.approx(dict(zip(terms, [peer.intercept_, *peer.coef_], strict=True)))
    assert model["fit"]["reference"] == {"plan": "pro"}


def test_without_an_intercept_a_category_keeps_every_level(train):
    model = train("spend", "linear", features=["plan"], fit_intercept=False)
    means = {
        f"plan={plan}": TARGETS["spend"][np.equal(FEATURES["plan"], plan)].mean() for plan in FEATURES["plan"]
    }
    assert by_term(model) == pytest.approx(means)
    assert model["fit"]["reference"] == {}


@pytest.mark.parametrize(
    ("target", "kind", "field"), [("spend", "lasso", "alpha"), ("left", "logistic", "C")]
)
def test_a_chosen_penalty_is_the_best_of_its_path_and_gives_the_same_fit_again(train, target, kind, field):
    model = train(target, kind, folds=5, **{field: "auto"})
    (chosen,) = (step for step in model["path"] if step["chosen"])
    assert chosen["strength"] == model["fit"][field]
    assert chosen["loss"] == min(step["loss"] for step in model["path"]) < model["path"][0]["loss"]
    again = train(target, kind, **{field: chosen["strength"]})
    assert by_term(again) == pytest.approx(by_term(model), rel=1e-5, abs=1e-7)
    assert again["path"] is None


def test_lasso_says_which_terms_it_dropped(train):
    model = train("spend", "lasso", alpha=5)
    assert model["fit"]["dropped"] == [term for term, estimate in by_term(model).items() if estimate == 0]
    assert "noise" in model["fit"]["dropped"]
    assert "age" not in model["fit"]["dropped"]
