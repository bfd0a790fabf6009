"""A number with gaps has a term for them."""

import numpy as np
import pytest
import statsmodels.api as sm

from tests.app.training.documents import ALL_ROWS, by_term, codes, served

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=400)
Y = (X + RANDOM.logistic(size=400) > 0).astype(int)


def with_gaps(gaps):
    return {"x": [None if gap else x for gap, x in zip(gaps, X, strict=True)], "y": Y}


@pytest.mark.parametrize("terms", ["linear", "auto"])
def test_a_gap_that_tells_the_class_is_used(api, terms):
    table = "x,y\n" + "1,0\n2,0\n3,0\n4,0\n" * 25 + ",1\n" * 100
    model = api.train(table, "y", "logistic", terms=terms)
    assert model["metrics"]["test"]["roc_auc"] == 1 and by_term(model)["x=(missing)"] > 2
    assert "curves_would_help" not in codes(model)


def test_the_fit_is_statsmodels_with_an_indicator(api):
    gaps = RANDOM.random(400) < 0.1 + 0.3 * Y
    model = api.train(with_gaps(gaps), "y", "logistic", penalty="none", **ALL_ROWS)
    matrix = np.column_stack((np.ones(400), np.where(gaps, X[~gaps].mean(), X), gaps))
    expected = sm.Logit(Y, matrix).fit(disp=False, tol=1e-12)
    assert list(by_term(model)) == ["(intercept)", "x", "x=(missing)"]
    assert list(by_term(model).values()) == pytest.approx(expected.params)
    np.testing.assert_allclose(list(by_term(model, "odds_ratio_ci").values()), np.exp(expected.conf_int()))
    deviation = matrix[:, 1].std()
    assert by_term(model, "standardized_odds_ratio")["x"] == pytest.approx(
        np.exp(expected.params[1] * deviation)
    )
    assert by_term(model, "standardized_odds_ratio_ci")["x"] == pytest.approx(
        np.exp(expected.conf_int()[1] * deviation)
    )
    np.testing.assert_allclose(served(api, model, with_gaps(gaps))[:, 1], expected.predict())


def test_a_few_gaps_of_one_class_do_not_break_an_unpenalised_fit(api):
    few = with_gaps((Y == 1) & (np.cumsum(Y) <= 3))
    model = api.train(few, "y", "logistic", penalty="none", **ALL_ROWS)
    assert model["converged"] and list(by_term(model)) == ["(intercept)", "x"]
    assert "x=(missing)" in by_term(api.train(few, "y", "logistic", **ALL_ROWS))
    many = with_gaps((Y == 1) & (np.cumsum(Y) <= 60))
    assert "separation" in codes(api.train(many, "y", "logistic", penalty="none"))


def test_columns_that_are_missing_together_raise_no_warning(api):
    table = with_gaps(np.arange(400) % 5 == 0)
    table["z"] = [None if x is None else RANDOM.normal() for x in table["x"]]
    assert "collinear" not in codes(api.train(table, "y", "logistic"))
