"""Each kind of model, each role, and what stands in for content."""

import pytest
from playwright.sync_api import Error, expect

from tests.support.service import eventually, ok

INPUTS = ["height", "width"]


@pytest.fixture(scope="module")
def train(api, plants):
    dataset = api.upload(plants)
    return lambda target, kind, **fields: api.train(dataset, target, kind, **{"features": INPUTS, **fields})


def test_softmax(console, api, train):
    path = api.deploy(train("size", "softmax"))
    console.open(path)
    console.field("Really large, called small").fill("9")
    console.button("Preview this rule").click()
    console.field("Threshold").fill("0.6")
    console.shows("left undecided")
    console.button("Review change…").click()
    console.confirm("Only when sure")
    now = ok(api.get(path))
    assert (now["threshold"], now["rule"]["costs"]["large"]["small"]) == (0.6, 9)


def test_multilabel(console, api, plants):
    console.open(f"train/{api.upload(plants)['id']}")
    console.field("Kind of model").select_option("multilabel")
    for box in ("tall", "broad"):
        console.field(box).check()
    for box in ("Use weight", "Use size"):
        console.field(box).uncheck()
    console.page.get_by_text("More options").click()
    console.field("C (lower is stronger)").fill("0.5")
    console.button("Train the model").click()
    console.shows("The model is ready")
    job = ok(api.get(f"/v1/jobs/{console.page.url.split('/')[-1]}"))
    assert job["request"].items() >= {"target": ["tall", "broad"], "features": INPUTS, "C": 0.5}.items()

    path = api.deploy({"id": job["model"]}, threshold=0.4)
    console.page.goto(f"{console.server.url}/#{path.removeprefix('/v1')}")
    console.field("Label").select_option(label="for broad")
    console.field("Threshold").fill("0.7")
    console.button("Review change…").click()
    console.confirm("Fewer broad ones")
    assert ok(api.get(path))["threshold"] == {"tall": 0.4, "broad": 0.7}


def test_regression_with_a_shadow_feedback_and_drift(console, api, train):
    model, rival = train("weight", "lasso"), train("weight", "linear")
    path = api.deploy(model)
    console.open(path)
    console.shows("No traffic in this period")
    expect(console.page.get_by_role("link", name="Threshold")).to_have_count(0)

    console.follow("Settings")
    console.field("Shadow model").select_option(rival["id"])
    console.page.get_by_role("region", name="Shadow").get_by_role("button").click()
    console.confirm("Try the plain fit")
    assert ok(api.get(path))["shadow"] == rival["id"]

    answer = api.predict(path, [[9 + row / 100, 0] for row in range(300)], ids=list(range(300)))
    ok(
        api.post(
            f"{path}/feedback", json={"ids": [0, 1], "labels": [p + 7 for p in answer["predictions"][:2]]}
        )
    )
    console.follow("Traffic")
    console.draws("Rows over time")
    console.shows("Mean absolute error7")
    console.shows("scored 300 rows")
    expect(console.page.get_by_role("img", name="Rows over time")).to_contain_text("r2")
    console.follow("Inputs")
    expect(console.page.get_by_role("row", name="height drifted")).to_contain_text("300")

    console.follow("Model")
    console.draws("Residuals")
    console.follow("Fitting")
    console.draws("Penalty path")


def test_a_model_with_other_inputs_takes_a_second_yes(console, api, train):
    path, other = api.deploy(train("tall", "logistic")), train("tall", "logistic", features=["height"])
    console.refusals = {409}
    console.open(f"{path}/settings")
    console.field("Serving model").select_option(other["id"])
    console.field("Threshold for the new model").fill("0.45")
    console.page.keyboard.press("Enter")
    console.button("Go on anyway").click()
    console.confirm("Width is no longer measured")
    assert ok(api.get(path)).items() >= {"model": other["id"], "threshold": 0.45}.items()


def test_a_model_is_explained_and_compared(console, api, train):
    good, poor = train("tall", "logistic", penalty="none"), train("tall", "logistic", features=["width"])
    console.open(f"models/{good['id']}")
    for about in ("ROC curve", "Precision-recall curve", "Calibration"):
        console.draws(about)
    console.follow("Coefficients")
    height = next(row for row in good["coefficients"] if row["term"] == "height")
    strongest = console.page.get_by_role("region", name="Coefficients").locator("tbody tr").first
    expect(strongest).to_contain_text("{:.4g} to {:.4g}".format(*height["ci"]))
    for odds in ("odds_ratio", "standardized_odds_ratio"):
        expect(strongest).to_contain_text(
            "{:.4g}{:.4g} to {:.4g}".format(height[odds], *height[f"{odds}_ci"])
        )

    console.follow("Compare")
    console.field("Model B").select_option(poor["id"])
    console.button("Compare").click()
    request = {"dataset": good["dataset"]}
    jobs = [api.post(f"/v1/models/{m['id']}/evaluate?wait=60", json=request) for m in (good, poor)]
    console.shows("ROC AUC{:.3f}{:.3f}A".format(*(ok(job)["metrics"]["roc_auc"] for job in jobs)))


def test_an_imported_model_has_only_traffic_to_go_by(console, api):
    plain = {"kind": "logistic", "inputs": ["x"], "coefficients": [[1]], "intercept": [0], "classes": [0, 1]}
    path = api.deploy(ok(api.post("/v1/models", json=plain)))
    api.predict(path, [[-2], [-1], [1], [2]])
    ok(api.get(f"{path}/traffic"))
    console.open(path)
    console.shows("flags 50% of live traffic")
    console.field("Threshold").fill("0.8")
    console.shows("flags 25% of live traffic")
    ok(api.patch(path, json={"threshold": 0.1, "reason": "From the next desk"}))
    console.shows("From the next desk")
    console.follow("Model")
    console.shows("Not measured yet")


def test_a_threshold_just_below_one_is_not_shown_as_one_and_needs_no_chart_library(
    console, api, cancer_model
):
    asked = []
    console.page.on("request", lambda request: asked.append(request.url))
    console.open(api.deploy(cancer_model, threshold=0.99999))
    expect(console.field("Threshold")).to_have_value("0.99999")
    console.draws("Scores: Really “malignant”")
    console.follow("History")
    console.shows("at threshold 0.99999")
    assert asked and not any("plotly" in url for url in asked)


def test_a_period_never_shows_the_answer_for_the_one_before(console, api, cancer_model):
    console.open(f"{api.deploy(cancer_model)}/traffic")
    console.shows("No traffic in this period")
    held = []
    console.page.route("**/traffic?*", lambda route: held.append(route))
    for period in ("Last hour", "Last year"):
        console.field("Period").select_option(label=period)
    eventually(lambda: console.page.evaluate("1") and len(held) >= 2)
    with console.page.expect_event("requestfinished", lambda request: request == held[0].request):
        held[0].continue_()
    console.page.wait_for_timeout(100)
    expect(console.page.get_by_role("status", name="Loading")).to_be_visible()
    held[1].continue_()
    console.shows("No traffic in this period")


def test_a_page_left_open_keeps_time(console, api, cancer_model):
    console.page.clock.install()
    console.open(f"{api.deploy(cancer_model)}/history")
    console.shows("(just now)")
    console.page.clock.fast_forward("03:00:30")
    console.shows("(3 hours ago)")


def test_keys_get_what_their_role_allows(console, api, cancer_model):
    path = api.deploy(cancer_model)
    console.open(path, role="train")
    console.shows("cannot change deployments")
    expect(console.field("Threshold slider")).to_be_disabled()
    console.button("Sign out").click()

    console.open("train", role="operate")
    console.shows("Not with this key")
    console.button("Sign out").click()

    console.open("", role="predict")
    console.field("Deployment name").fill(path.split("/")[-1])
    console.button("Open").click()
    expect(console.field("mean radius")).to_be_visible()


def test_a_wrong_or_revoked_key_is_asked_for_again(console, api):
    console.refusals = {401}
    key = ok(api.post("/v1/keys", json={"name": "brief", "role": "operate"}))
    console.page.goto(console.server.url)
    console.field("API key").fill("wrong")
    console.button("Sign in").click()
    expect(console.page.get_by_role("alert")).to_be_visible()
    console.field("API key").fill(key["key"])
    console.button("Sign in").click()
    expect(console.page.get_by_role("heading", name="Deployments")).to_be_visible()
    ok(api.delete(f"/v1/keys/{key['id']}"))
    console.follow("Models")
    console.shows("That key is no longer accepted")
    assert console.page.evaluate("sessionStorage.getItem('key')") is None


def test_failures_say_why_and_offer_a_way_on(console):
    console.refusals = {404, 422, 503}
    console.open("deployments/absent")
    console.shows("There is no deployment 'absent'")

    console.page.route(
        "**/v1/models?*", lambda route: route.fulfill(status=503, body="From a proxy"), times=1
    )
    console.follow("Models")
    console.shows("The server answered 503")
    console.button("Try again").click()
    expect(console.page.get_by_role("heading", name="Models", exact=True)).to_be_visible()

    console.follow("Train")
    file = {"name": "twice.csv", "mimeType": "text/csv", "buffer": b"y,age,y\n1,2,3\n4,5,6\n"}
    console.page.locator("[type=file]").set_input_files(file)
    console.shows("twice.csv was not read")
    console.page.get_by_text("Read it another way").click()
    console.field("First row").select_option("true")
    console.field("Column names").fill("y,age,z")
    console.button("Read again").click()
    console.shows("2 rows · 3 columns")


def test_a_new_server_points_to_the_first_step(console):
    console.page.route("**/v1/*?limit=1000", lambda route: route.fulfill(json={"items": [], "next": None}))
    console.open()
    console.shows("Nothing is deployed yet")
    for page, text in {"Models": "No models yet", "Try it": "Nothing to try yet"}.items():
        console.follow(page)
        console.shows(text)
    console.follow("Train a model")
    console.shows("Drop a table here")


def test_the_policy_is_enforced_and_a_breach_would_fail_a_test(console):
    console.open()
    with pytest.raises(Error, match="TrustedHTML"):
        console.page.evaluate("document.body.innerHTML = '<b>markup</b>'")
    console.page.evaluate("document.body.setAttribute('style', 'color: red')")
    eventually(lambda: console.page.evaluate("1") and any("style-src" in c for c in console.complaints))
    console.complaints.clear()


def test_no_page_is_wider_than_a_phone(console, api, cancer_model):
    name = api.deploy(cancer_model, "a" * 100).split("/")[-1]
    console.page.set_viewport_size({"width": 360, "height": 700})
    console.open()
    model = f"models/{cancer_model['id']}"
    pages = {
        "deployments": "Flag rate",
        f"deployments/{name}": "Choose by a rule",
        f"deployments/{name}/history": "Nothing is ever erased",
        f"{model}/coefficients": "Odds ratio",
        f"train/{cancer_model['dataset']}": "What to predict",
        f"try/{model}": "From a terminal",
    }
    for address, text in pages.items():
        console.page.goto(f"{console.server.url}/#/{address}")
        console.shows(text)
        assert console.page.evaluate("document.documentElement.scrollWidth") <= 360, address


def test_the_api_reference_needs_no_internet(console):
    console.page.goto(f"{console.server.url}/docs")
    console.shows("/v1/deployments/{name}/predict", within="body")
