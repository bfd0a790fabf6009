"""Curves, dates, texts, log links and calibration, from the training form to a prediction."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.service import ok

ROWS = 600


@pytest.fixture(scope="module")
def policies(api):
    random = np.random.default_rng(0)
    hours = random.integers(0, 24 * 30, ROWS)
    age = random.integers(18, 80, ROWS)
    years = random.uniform(0.5, 2, ROWS)
    words = random.choice(["car", "broke", "down", "near", "the", "old", "bridge", "today"], (ROWS, 7))
    claims = random.poisson(years * np.exp((hours % 24 < 6) + ((age - 50) / 30) ** 2 - 1))
    return api.upload(
        {
            "when": [datetime(2024, 3, 1) + timedelta(hours=hour) for hour in hours.tolist()],
            "age": age,
            "note": list(map(" ".join, words)),
            "years": years,
            "claims": claims,
            "claimed": claims > 0,
        }
    )


def test_a_poisson_model_with_auto_terms_is_trained_read_and_tried(console, api, policies):
    console.open(f"train/{policies['id']}")
    console.field("Target").select_option("claims")
    console.field("Kind of model").select_option("poisson")
    console.field("Exposure").select_option("years")
    console.field("Use claimed").uncheck()
    expect(console.field("Use note")).not_to_be_checked()
    console.field("Terms").select_option("auto")
    expect(console.field("Use note")).to_be_checked()
    console.button("Train the model").click()
    console.shows("Deviance explained")
    console.follow("Look at the model")
    console.draws("Residuals")
    path = f"/v1/models/{console.page.url.split('/')[-1]}"
    model = ok(api.get(path))
    assert [each["type"] for each in model["inputs"]] == ["datetime", "number", "text", "number"]
    assert (model["request"]["terms"], model["exposure"]) == ("auto", "years")

    console.follow("Coefficients")
    console.shows("{input}{importance:.4g}".format(**model["importance"][0]))
    console.shows("hour(when)=")

    console.follow("Try it")
    row = {"when": "2024-03-09T03:30", "age": 75, "note": "the old car broke down", "years": 2}
    for name, value in row.items():
        console.field(name).fill(str(value))
    console.button("Predict").click()
    console.shows(f"{api.predict(path, [row])['predictions'][0]:.4g}", within=".verdict")
    console.shows("adds to the logarithm of the prediction")


def test_deviances_are_compared_only_within_one_family(console, api, policies):
    first, alike, unlike = (
        api.train(policies, "claims", "tweedie", features=[feature], power=power)["id"]
        for feature, power in (("age", 1.2), ("years", 1.2), ("age", 1.8))
    )
    console.open()
    for other, count in ((alike, 1), (unlike, 0)):
        console.page.goto(f"{console.server.url}/#/compare/{first}/{other}")
        expect(console.field("Model B")).to_have_value(other)
        console.button("Compare").click()
        console.shows("Mean absolute error")
        expect(console.page.get_by_role("row", name="Deviance explained")).to_have_count(count)


def test_a_calibrated_model_says_where_it_came_from(console, api, policies):
    original = api.train(policies, "claimed", "logistic", features=["age", "years"], name="Claims")
    request = {"dataset": policies["id"]}
    new = ok(api.post(f"/v1/models/{original['id']}/calibrate?wait=60", json=request), 200)["model"]
    console.open(f"models/{new}")
    console.shows("600 rows of the calibration")
    console.draws("Decision boundary")
    console.follow("Fitting")
    slope = ok(api.get(f"/v1/models/{new}"))["fit"]["calibration"]["slope"]
    console.shows(f"Original modelClaimsOutcomes from{policies['id']}Slope{slope:.4g}")
