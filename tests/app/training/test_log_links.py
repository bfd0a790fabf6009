"""Poisson, Gamma and Tweedie models, beside statsmodels and scikit-learn."""

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import d2_tweedie_score, mean_tweedie_deviance
from sklearn.preprocessing import scale

from tests.app.training.documents import ALL_ROWS, by_term, codes, served
from tests.support.service import ok, refused

ROWS = 600
RANDOM = np.random.default_rng(0)
INPUTS = {
    "age": RANDOM.uniform(18, 80, ROWS),
    "power": RANDOM.normal(100, 20, ROWS),
    "zone": RANDOM.choice(["a", "b", "c"], ROWS).tolist(),
}
YEARS = RANDOM.uniform(0.1, 3, ROWS)
MEAN = YEARS * np.exp(
    0.5 - 0.02 * INPUTS["age"] + 0.01 * INPUTS["power"] + 0.4 * np.equal(INPUTS["zone"], "b")
)
CLAIMS = RANDOM.poisson(MEAN)
TABLE = INPUTS | {
    "years": YEARS,
    "copies": RANDOM.integers(1, 4, ROWS),
    "poisson": CLAIMS,
    "gamma": RANDOM.gamma(3, 1000 * MEAN),
    "tweedie": RANDOM.gamma(2 * CLAIMS, 300.0),
}
MATRIX = np.column_stack(
    [np.ones(ROWS), INPUTS["age"], INPUTS["power"], *(np.equal(INPUTS["zone"], z) for z in "bc")]
)
KINDS = [("poisson", 1.0), ("gamma", 2.0), ("tweedie", 1.5), ("tweedie", 1.2)]


@pytest.fixture(scope="module")
def dataset(api):
    return api.upload(TABLE)


def train(api, dataset, kind, power, **fields):
    fields |= {"power": power} if kind == "tweedie" and power != 1.5 else {}
    return api.train(dataset, kind, kind, **{"features": list(INPUTS), **fields})


@pytest.mark.parametrize(("kind", "power"), KINDS)
@pytest.mark.parametrize(
    "options", [{}, {"exposure": "years"}, {"exposure": "years", "sample_weight": "copies"}]
)
def test_estimates_and_errors_are_statsmodels(api, dataset, kind, power, options):
    model = train(api, dataset, kind, power, alpha=0, **options, **ALL_ROWS)
    family = sm.families.Poisson() if power == 1 else sm.families.Tweedie(var_power=power)
    exposure = YEARS if options else None
    weights = TABLE["copies"] if "sample_weight" in options else None
    expected = sm.GLM(TABLE[kind], MATRIX, family, exposure=exposure, freq_weights=weights).fit(tol=1e-14)
    assert list(by_term(model)) == ["(intercept)", "age", "power", "zone=b", "zone=c"]
    for field, oracle in {"estimate": "params", "std_error": "bse", "p_value": "pvalues"}.items():
        assert list(by_term(model, field).values()) == pytest.approx(
            getattr(expected, oracle), rel=1e-5, abs=1e-12
        )
    for field, oracle in {
        "deviance": "deviance",
        "null_deviance": "null_deviance",
        "dispersion": "scale",
    }.items():
        assert model["fit"][field] == pytest.approx(getattr(expected, oracle), rel=1e-6)
    assert model["fit"].get("aic") == (pytest.approx(expected.aic) if power == 1 else None)
    np.testing.assert_allclose(served(api, model, TABLE), expected.fittedvalues, rtol=1e-6)
    assert model["metrics"]["train"]["d2"] == pytest.approx(1 - expected.deviance / expected.null_deviance)


@pytest.mark.parametrize(("kind", "power"), KINDS)
def test_alpha_and_the_metrics_are_scikit_learns(api, dataset, kind, power):
    model = train(api, dataset, kind, power, alpha=0.7, features=["age", "power"], **ALL_ROWS)
    scaled = scale(MATRIX[:, 1:3])
    oracle = TweedieRegressor(power=power, alpha=0.7, link="log", solver="newton-cholesky", tol=1e-12)
    expected = oracle.fit(scaled, TABLE[kind]).predict(scaled)
    np.testing.assert_allclose(served(api, model, TABLE), expected, rtol=1e-7)
    metrics = model["metrics"]["train"]
    assert metrics["deviance"] == pytest.approx(mean_tweedie_deviance(TABLE[kind], expected, power=power))
    assert metrics["d2"] == pytest.approx(d2_tweedie_score(TABLE[kind], expected, power=power))
    assert model["score"] == {"metric": "d2", "on": "train", "value": metrics["d2"]}


@pytest.mark.parametrize("terms", ["linear", "auto"])
def test_the_exposure_is_the_last_input_and_multiplies_the_mean(api, dataset, terms):
    model = train(api, dataset, "poisson", 1, features=["years", *INPUTS], exposure="years", terms=terms)
    assert [input["name"] for input in model["inputs"]] == [*INPUTS, "years"]
    assert not any("years" in term for term in by_term(model))
    path = f"/v1/models/{model['id']}"
    answer = api.predict(path, [[40, 90, "a", 1], [40, 90, "a", 2.5]], explain=True)
    assert answer["predictions"][1] == pytest.approx(2.5 * answer["predictions"][0], rel=1e-12)
    (explanation,) = answer["explanations"][1]
    score = explanation["base"] + sum(explanation["contributions"].values())
    assert np.exp(score) == pytest.approx(answer["predictions"][1])
    refused(api.post(f"{path}/predict", json={"instances": [[40, 90, "a", 0]]}), 422, "'years'")
    again = api.train(dataset, "poisson", "poisson", like=model["id"])
    assert (again["exposure"], again["coefficients"]) == ("years", model["coefficients"])
    job = ok(api.post(f"{path}/evaluate?wait=60", json={"dataset": dataset["id"]}))
    expected = d2_tweedie_score(
        CLAIMS / YEARS, served(api, model, TABLE) / YEARS, sample_weight=YEARS, power=1
    )
    assert job["metrics"]["d2"] == pytest.approx(expected)


def test_a_mean_too_large_to_write_is_refused(api, dataset):
    path = f"/v1/models/{train(api, dataset, 'gamma', 2)['id']}/predict"
    refused(api.post(path, json={"instances": [[500, 1e6, "a"]]}), 422, "'power'")


def test_an_evaluation_says_why_it_has_no_deviance(api, dataset):
    path = f"/v1/models/{train(api, dataset, 'poisson', 1)['id']}/evaluate?wait=60"
    job = ok(api.post(path, json={"dataset": api.upload(TABLE | {"poisson": CLAIMS - 1})["id"]}))
    assert (job["metrics"]["deviance"], codes(job)) == (None, {"outside_domain"})


def test_the_chosen_penalty_does_not_depend_on_the_targets_unit(api):
    models = [api.train(INPUTS | {"y": CLAIMS * unit}, "y", "poisson") for unit in (1e-6, 1e9)]
    assert by_term(models[0])["age"] == pytest.approx(by_term(models[1])["age"], rel=1e-5)
    assert by_term(models[0])["age"] == pytest.approx(-0.02, abs=0.005)


def test_a_level_without_claims_has_no_unpenalised_estimate(api):
    table = INPUTS | {"y": CLAIMS * np.not_equal(INPUTS["zone"], "c")}
    assert "separation" in codes(api.train(table, "y", "poisson", alpha=0))


@pytest.mark.parametrize(
    ("fields", "mention"),
    [
        ({"kind": "gamma"}, "above 0"),
        ({"kind": "tweedie", "power": 2.5}, "above 0"),
        ({"kind": "tweedie", "power": 0.5}, "power"),
        ({"target": "signed"}, "0 or more"),
        ({"power": 1.5}, "tweedie"),
        ({"exposure": "signed"}, "'signed' goes down to -1"),
        ({"exposure": "gapped"}, "'gapped' is missing"),
        ({"exposure": "n"}, "both the target"),
        ({"kind": "ridge", "exposure": "x"}, "poisson"),
        ({"solver": "gradient_descent"}, "learning rate"),
    ],
)
def test_what_a_log_link_cannot_fit_is_refused(api, fields, mention):
    dataset = api.upload("x,n,signed,gapped\n1,0,-1,\n2,3,1,2\n3,2,4,5\n")
    request = {"dataset": dataset["id"], "target": "n", "kind": "poisson"} | fields
    refused(api.post("/v1/jobs", json=request), 422, mention)
