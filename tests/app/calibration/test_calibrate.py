"""Calibration on a dataset and on feedback, checked against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.metrics import log_loss

from models.families.links import LINKS
from tests.support.loans import loans, records
from tests.support.service import ok, refused

ORACLE_LINKS = {
    "logit": sm.families.links.Logit,
    "probit": sm.families.links.Probit,
    "cloglog": sm.families.links.CLogLog,
    "gompertz": sm.families.links.LogLog,
}
NEW = loans(800, seed=7)
DEFAULTED = np.array(NEW["default"]) == "yes"


@pytest.fixture(scope="module")
def new_rows(api):
    return api.upload(NEW)["id"]


def start(api, model, **request):
    return api.post(f"/v1/models/{model['id']}/calibrate?wait=60", json=request)


def calibrate(api, model, **request):
    job = ok(start(api, model, **request), 200)
    assert job["status"] == "succeeded", job["error"]
    return ok(api.get(f"/v1/models/{job['model']}"))


def error_of(api, model, **request):
    return ok(start(api, model, **request), 200)["error"]


def chances(api, model, rows):
    return np.array(api.predict(f"/v1/models/{model['id']}", rows)["probabilities"])[:, 1]


def scores_of(api, model, rows):
    explained = api.predict(f"/v1/models/{model['id']}", rows, explain=True)["explanations"]
    return np.array([one["base"] + sum(one["contributions"].values()) for [one] in explained])


def oracle(scores, outcomes, link="logit", weights=None):
    family = sm.families.Binomial(ORACLE_LINKS[link]())
    return sm.GLM(outcomes * 1.0, sm.add_constant(scores), family, var_weights=weights).fit(tol=1e-12)


def line_of(model):
    return [model["fit"]["calibration"][name] for name in ("intercept", "slope")]


def imported(api, slope, **fields):
    """The model's score is `slope` times its one input, x."""
    plain = {"kind": "logistic", "inputs": ["x"], "coefficients": [slope], "intercept": 0, "classes": [0, 1]}
    return ok(api.post("/v1/models", json=plain | fields))


def answered(api, model, rows, labels, labelled=None):
    """The name of a new deployment that has answered the rows, and has had feedback on some."""
    path = api.deploy(model)
    api.predict(path, rows, ids=list(range(len(rows))))
    ids = list(range(len(rows))) if labelled is None else np.flatnonzero(labelled).tolist()
    ok(api.post(f"{path}/feedback", json={"ids": ids, "labels": [labels[id] for id in ids]}))
    return path.split("/")[-1]


@pytest.mark.parametrize("link", LINKS)
def test_a_dataset_and_feedback_both_give_the_maximum_likelihood_line(api, lender, new_rows, link):
    model = lender.model(link=link, class_weight="balanced")
    rows = records(NEW)
    expected = oracle(scores_of(api, model, rows), DEFAULTED, link)
    assert chances(api, model, rows) != pytest.approx(expected.fittedvalues, abs=0.1)
    for source in ({"dataset": new_rows}, {"deployment": answered(api, model, rows, NEW["default"])}):
        new = calibrate(api, model, **source)
        assert new["fit"]["calibration"].items() >= {"model": model["id"], **source}.items()
        assert line_of(new) == pytest.approx(expected.params, rel=1e-5)
        assert chances(api, new, rows) == pytest.approx(expected.fittedvalues, abs=1e-6)
        assert new["warnings"] == []


def test_the_new_model_reads_like_the_original_and_can_be_trained_like(api, lender, new_rows):
    model = lender.model(penalty="none", standardize=False, name="Loans")
    new = calibrate(api, model, dataset=new_rows)
    intercept, slope = line_of(new)
    assert (new["name"], new["request"]) == ("Loans, calibrated", model["request"])
    for before, after in zip(model["coefficients"], new["coefficients"], strict=True):
        shift = intercept if before["term"] == "(intercept)" else 0
        assert (after["term"], after["std_error"]) == (before["term"], None)
        for name, odds in (("estimate", "odds_ratio"), ("standardized", "standardized_odds_ratio")):
            assert after[name] == pytest.approx(slope * before[name] + shift)
            assert after[odds] == pytest.approx(np.exp(after[name]))
    assert len(model["importance"]) == 3
    assert new["importance"] == [
        each | {"importance": pytest.approx(slope * each["importance"])} for each in model["importance"]
    ]
    again = api.train(lender.train_set, "default", "logistic", like=new["id"], test_size=0)
    assert [each["estimate"] for each in again["coefficients"]] == pytest.approx(
        [each["estimate"] for each in model["coefficients"]]
    )


def test_metrics_rules_and_charts_use_the_new_rows(api, lender, new_rows):
    new = calibrate(api, lender.model(class_weight="balanced", features=["debt", "age"]), dataset=new_rows)
    served = chances(api, new, records(NEW))
    train, cv = new["metrics"]["train"], new["metrics"]["cv"]
    assert train["log_loss"] == pytest.approx(log_loss(DEFAULTED, served))
    assert train["log_loss"] < cv["log_loss"] < 1.05 * train["log_loss"]
    for chart in ("curve", "calibration", "boundary", "effects?input=debt"):
        assert ok(api.get(f"/v1/models/{new['id']}/{chart}"))

    path = api.deploy(new, rule={"min_recall": 0.8})
    assert (served[DEFAULTED] >= ok(api.get(path))["threshold"]).mean() == pytest.approx(0.8, abs=0.02)
    # With class weights, a rule would shift this threshold to allow for them.
    costs = {"false_positive": 1, "false_negative": 3}
    assert ok(api.patch(path, json={"rule": {"costs": costs}}))["threshold"] == pytest.approx(1 / (1 + 3))


def test_a_model_with_curves_is_calibrated_alike(api, lender, new_rows):
    model = lender.model(terms="auto")
    expected = oracle(scores_of(api, model, records(NEW)), DEFAULTED)
    new = calibrate(api, model, dataset=new_rows)
    assert chances(api, new, records(NEW)) == pytest.approx(expected.fittedvalues, abs=1e-6)
    assert new["pairs"] == model["pairs"]


def test_a_threshold_on_tied_scores_flags_those_rows_when_they_are_served(api):
    random = np.random.default_rng(0)
    x = np.repeat(np.arange(10) / 7, 30)
    dataset = api.upload({"x": x, "y": (random.random(300) < x / 1.5).astype(int)})
    new = calibrate(api, imported(api, 0.37, intercept=0.11), dataset=dataset["id"])
    for groups in range(1, 10):
        path = api.deploy(new, rule={"max_flag_rate": groups / 10 + 0.01})
        assert sum(api.predict(path, x[:, None].tolist())["predictions"]) == 30 * groups


def test_rows_take_the_weights_that_training_took(api):
    weights = np.where(DEFAULTED, 1.0, np.arange(800) % 4)
    table = NEW | {"weight": weights}
    earlier = loans(500, seed=8) | {"weight": np.ones(500)}
    model = api.train(earlier, "default", "logistic", features=["debt"], sample_weight="weight")
    scores = scores_of(api, model, records(NEW))
    new = calibrate(api, model, dataset=api.upload(table)["id"])
    assert line_of(new) == pytest.approx(oracle(scores, DEFAULTED, weights=weights).params, rel=1e-6)
    assert line_of(new) != pytest.approx(oracle(scores, DEFAULTED).params, rel=0.1)


def test_feedback_is_weighted_by_coverage_and_is_of_this_model_alone(api, lender):
    model = lender.model()
    rows = records(NEW)
    flagged = chances(api, model, rows) >= 0.5
    labelled = flagged | (np.arange(800) % 3 == 0)
    name = answered(api, model, rows, NEW["default"], labelled)
    path = f"/v1/deployments/{name}"
    ok(api.patch(path, json={"model": lender.model(link="probit")["id"], "threshold": 0.5}))
    ids = list(range(1000, 1200))
    api.predict(path, rows[:200], ids=ids)
    ok(api.post(f"{path}/feedback", json={"ids": ids, "labels": ["yes"] * 200}))

    weights = np.where(flagged, 1, (~flagged).sum() / (labelled & ~flagged).sum())
    expected = oracle(scores_of(api, model, rows)[labelled], DEFAULTED[labelled], weights=weights[labelled])
    new = calibrate(api, model, deployment=name)
    assert new["metrics"]["train"]["rows"] == labelled.sum()
    assert line_of(new) == pytest.approx(expected.params, rel=1e-6)


@pytest.mark.parametrize(("source", "slope"), [("dataset", 5000), ("deployment", 100)])
def test_an_overconfident_model_is_mended_although_its_probabilities_are_1(api, source, slope):
    model = imported(api, slope)
    x, y = np.array(NEW["debt"]), DEFAULTED.astype(int)
    rows = x[:, None].tolist()
    assert (chances(api, model, rows) == 1).mean() > 0.2
    if source == "dataset":
        new = calibrate(api, model, dataset=api.upload({"x": x, "y": y, "z": x})["id"], target="y")
    else:
        new = calibrate(api, model, deployment=answered(api, model, rows, y.tolist()))
    assert chances(api, new, rows) == pytest.approx(oracle(x, y).fittedvalues, abs=1e-6)


def test_an_imported_softmax_with_a_score_for_each_of_two_classes(api):
    model = imported(api, None, kind="softmax", coefficients=[[-1], [2]], intercept=[0.5, 0])
    x, y = np.array(NEW["debt"]), DEFAULTED.astype(int)
    new = calibrate(api, model, dataset=api.upload({"x": x, "y": y})["id"])
    expected = oracle(x, y)
    assert chances(api, new, x[:, None].tolist()) == pytest.approx(expected.fittedvalues, abs=1e-6)
    assert [each["estimate"] for each in new["coefficients"]] == pytest.approx(expected.params)


def test_separated_rows_get_platts_smoothed_outcomes(api):
    x = np.linspace(-1, 2, 45)
    y = (x > 0.01).astype(int)
    new = calibrate(api, imported(api, 1), dataset=api.upload({"x": x, "y": y})["id"])
    smoothed = np.where(y, (y.sum() + 1) / (y.sum() + 2), 1 / ((1 - y).sum() + 2))
    assert line_of(new) == pytest.approx(oracle(x, smoothed).params, rel=1e-6)
    assert new["converged"] and [each["code"] for each in new["warnings"]] == ["separated_outcomes"]


def test_a_fold_that_alone_keeps_the_classes_from_separating_has_sound_scores(api):
    x = np.linspace(-2, 2, 60)
    y = (x > 0).astype(int)
    y[20] = 1
    new = calibrate(api, imported(api, 1), dataset=api.upload({"x": x, "y": y})["id"])
    assert line_of(new) == pytest.approx(oracle(x, y).params, rel=1e-6)
    assert new["metrics"]["cv"]["log_loss"] < 2 * new["metrics"]["train"]["log_loss"]


def test_calibrating_on_the_training_rows_is_warned_of(api, lender):
    new = calibrate(api, lender.model(), dataset=lender.train_set["id"])
    assert [each["code"] for each in new["warnings"]] == ["calibrated_on_training_rows"]


@pytest.mark.parametrize(
    ("x", "y", "code", "mention"),
    [
        (range(40), [1] * 40, "one_class", "0 of 0 and 40 of 1"),
        (range(40), [0, 0, 0, 0, 1] * 8, "too_few_rows", "32 of 0 and 8 of 1"),
        (range(40), [1, 1, 1, 0] * 5 + [0, 0, 0, 1] * 5, "slope_not_positive", "right way round"),
        (range(40), [1] * 20 + [0] * 20, "slope_not_positive", "right way round"),
        ([3] * 40, [0, 1] * 20, "slope_not_positive", "the slope is 0"),
    ],
)
def test_rows_that_cannot_calibrate_fail_the_job(api, x, y, code, mention):
    dataset = api.upload({"x": [value / 10 for value in x], "y": y})
    error = error_of(api, imported(api, 1), dataset=dataset["id"], target="y")
    assert error["code"] == code and mention in error["detail"]


def test_feedback_that_is_absent_or_one_sided_fails_the_job(api, lender):
    model = lender.model()
    rows = records(NEW)
    name = answered(api, model, rows, NEW["default"], chances(api, model, rows) < 0.5)
    error = error_of(api, model, deployment=name)
    assert error["code"] == "one_sided_feedback" and "calibrate on a `dataset`" in error["detail"]
    assert "has feedback yet" in error_of(api, lender.model(link="probit"), deployment=name)["detail"]


def test_a_request_that_cannot_work_is_refused_at_once(api, lender, new_rows):
    for kind, mention in {"ridge": "a ridge", "softmax": "3 classes", "multilabel": "a multilabel"}.items():
        refused(start(api, lender.model(kind), dataset=new_rows), 422, "two classes", mention)
    model = lender.model()
    refused(start(api, model), 422, "`dataset` or a `deployment`")
    refused(start(api, model, dataset=new_rows, deployment="both"), 422, "either")
    refused(start(api, model, deployment="any", target="default"), 422, "`target`")
    refused(start(api, model, dataset=api.upload({"debt": [1, 2]})["id"]), 422, "'age'")
    refused(start(api, model, deployment="absent"), 404, "absent")
    refused(start(api, model, dataset="absent"), 404, "absent")
    refused(start(api, {"id": "absent"}, dataset=new_rows), 404, "absent")
