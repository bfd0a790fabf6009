"""Public data with answers that others published, from the file to the model's document."""

import csv
import json
from decimal import Decimal

import numpy as np
import pytest

from tests.app.training.documents import ALL_ROWS, by_term, codes, warned
from tests.support.nist import NIST

NIST_SETS = ["Norris", "Pontius", "NoInt1", "Longley", "Filip", "Wampler1", "Wampler4"]
TEXTBOOK = [
    *("default_table_4_1", "default_table_4_3", "default_table_4_3_R", "advertising_table_3_4_R"),
    *(
        "ucla_logit_R",
        "ucla_probit_R",
        "ucla_cloglog_GLMjl",
        "beetle_logit",
        "beetle_probit",
        "beetle_cloglog",
    ),
]
STATISTICS = {"adj_r2": "adjusted_r2", "f": "f_statistic", "residual_sd": "residual_std_error"} | {
    name: name for name in ("deviance", "null_deviance", "aic", "bic", "log_likelihood", "r2")
}
COLUMNS = {
    "coefficients": "estimate",
    "std_errors": "std_error",
    "p_values": "p_value",
    "odds_ratios": "odds_ratio",
}


@pytest.fixture(scope="module")
def published(shared):
    return json.loads((shared / "textbook" / "published.json").read_text())


def assert_printed_as(found, entry, name, printed=None):
    """To half a unit in the last printed digit, or the entry's own distance from a converged fit."""
    gap = entry["gap_from_a_converged_fit"].get(name, 0)
    for value, text in zip(np.ravel(found), np.ravel(printed or entry[name]), strict=True):
        half_unit = 0.5 * 10.0 ** Decimal(text).as_tuple().exponent
        assert value == pytest.approx(float(text), abs=half_unit, rel=1.1 * gap), name


@pytest.mark.parametrize("name", NIST_SETS)
def test_nist_certified_digits(api, name):
    certified = json.loads((NIST / "certified.json").read_text())[name]
    options = {"degree": certified["degree"], "fit_intercept": certified["intercept"], **ALL_ROWS}
    model = api.train(NIST / f"{name}.csv", "y", "linear", **options)
    tolerance = 1e-7 if name == "Filip" else 1e-9
    np.testing.assert_allclose(
        list(by_term(model).values()), np.array(certified["coefficients"], float), rtol=tolerance
    )
    errors = np.array(certified["std_errors"], float)
    np.testing.assert_allclose(
        list(by_term(model, "std_error").values()), errors, rtol=1e-6, atol=1e-8 * (not errors.any())
    )
    assert model["fit"]["r2"] == pytest.approx(float(certified["r2"]), rel=1e-8)


@pytest.mark.parametrize("name", TEXTBOOK)
def test_textbook_fits(api, shared, published, name):
    entry = published[name]
    terms = [term.replace("intercept", "(intercept)") for term in entry["terms"]]
    features = list(dict.fromkeys(term.split("=")[0] for term in terms[1:]))
    options = {"features": features, "categorical": ["rank"] if "rank" in features else None, **ALL_ROWS}
    if entry["model"] != "ols":
        options |= {"penalty": "none", "link": entry["model"], "positive_class": entry["positive_class"]}
    kind = "linear" if entry["model"] == "ols" else "logistic"
    model = api.train(shared / "textbook" / entry["file"], entry["target"], kind, **options)
    assert list(by_term(model)) == terms
    for theirs in COLUMNS.keys() & entry.keys():
        assert_printed_as(list(by_term(model, COLUMNS[theirs]).values()), entry, theirs)
    for theirs in STATISTICS.keys() & entry.keys():
        assert_printed_as(model["fit"][STATISTICS[theirs]], entry, theirs)
    if "ci_low" in entry:
        low, high = np.transpose(list(by_term(model, "ci").values()))
        assert_printed_as(low, entry, "ci_low")
        assert_printed_as(high, entry, "ci_high")
    assert (model["coefficients"][0]["odds_ratio"] is None) == (entry["model"] != "logit")


def test_gompertz_of_survival_is_cloglog_of_death_negated(api, shared, published):
    entry = published["beetle_cloglog"]
    options = {"penalty": "none", "link": "gompertz", "positive_class": 0, **ALL_ROWS}
    model = api.train(
        shared / "textbook" / entry["file"], "killed", "logistic", features=["LogDos"], **options
    )
    assert model["classes"] == [1, 0]
    assert_printed_as([-value for value in by_term(model).values()], entry, "coefficients")
    assert_printed_as(list(by_term(model, "std_error").values()), entry, "std_errors")


def test_the_published_multinomial_fit(api, shared, published):
    entry = published["anes96_multinomial"]
    assert published.keys() == {*TEXTBOOK, "anes96_multinomial"}
    names, *rows = csv.reader(
        (shared / "textbook" / entry["file"]).read_text().splitlines(), delimiter="\t", quotechar="'"
    )
    table = dict(zip(names, np.array(rows, float).T, strict=True))
    table["logpopul"] = np.log(table["popul"] + 0.1)
    model = api.train(table, "PID", "softmax", features=entry["terms"][:-1], penalty="none", **ALL_ROWS)
    assert model["fit"]["reference"] == {"PID": 0}
    for theirs in ("coefficients", "std_errors"):
        found = [np.roll(list(by_term(model, COLUMNS[theirs], label).values()), -1) for label in range(1, 7)]
        assert_printed_as(found, entry, theirs)
    for name in ("log_likelihood", "aic", "bic"):
        assert_printed_as(model["fit"][name], entry, name)


@pytest.mark.parametrize(
    ("file", "target", "kind", "fields", "listed", "left_out"),
    [
        ("Telco-Customer-Churn.csv", "Churn", "logistic", {}, 0.845, {"customerID"}),
        ("titanic_train.csv", "Survived", "logistic", {}, 0.847, {"PassengerId", "Ticket"}),
        ("bank.csv", "y", "logistic", {}, 0.890, set()),
        ("german.data", -1, "logistic", {"positive_class": 2}, 0.791, set()),
        ("house_prices_train.csv", "SalePrice", "lasso", {}, 0.835, {"Id"}),
    ],
)
def test_uploads_score_about_what_a_plain_pipeline_does(
    api, shared, file, target, kind, fields, listed, left_out
):
    dataset = api.upload(shared / "uploads" / file)
    target = dataset["columns"][target]["name"] if target == -1 else target
    model = api.train(dataset, target, kind, test_size=0, **fields)
    assert model["score"]["on"] == "cv"
    assert model["score"]["value"] == pytest.approx(listed, abs=0.03 if kind == "lasso" else 0.015)
    assert not left_out or left_out <= set(warned(model, "identifier_left_out")["columns"])
    assert not codes(model) & {"dominant_input", "not_converged"}


@pytest.mark.parametrize(
    ("file", "target", "kind", "fields", "least"),
    [
        ("breast_cancer_kaggle.csv", "diagnosis", "logistic", {"positive_class": "M"}, 0.98),
        ("penguins_raw.csv", "Species", "softmax", {}, 0.95),
        ("korean_seoul_crime_cp949.csv", "폭력 검거", "ridge", {}, 0.8),
        ("adult.test", -1, "logistic", {"positive_class": ">50K."}, 0.89),
        ("emotions.csv", slice(-6, None), "multilabel", {}, 0.55),
    ],
)
def test_the_other_uploads_train_with_defaults(api, shared, file, target, kind, fields, least):
    dataset = api.upload(shared / "uploads" / file)
    names = [column["name"] for column in dataset["columns"]]
    model = api.train(dataset, target if isinstance(target, str) else names[target], kind, **fields)
    assert model["converged"]
    assert model["score"]["on"] == "test"
    assert model["score"]["value"] > least


@pytest.mark.parametrize(
    ("file", "target", "kind", "fields", "metric", "least"),
    [
        ("hmeq.csv", "Default", "logistic", {}, "roc_auc", 0.94),
        ("mlc_churn.csv", "churn", "logistic", {}, "roc_auc", 0.91),
        ("bikeshare.csv", "count", "poisson", {"exclude": ["casual", "registered"]}, "r2", 0.94),
    ],
)
def test_auto_scores_about_what_boosting_does(api, shared, file, target, kind, fields, metric, least):
    model = api.train(shared / "accuracy" / file, target, kind, terms="auto", test_size=0, **fields)
    assert model["converged"] and model["metrics"]["cv"][metric] > least
