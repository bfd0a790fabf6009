"""From a file to a rollback, and the ways in which a threshold is chosen."""

import json
import os
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.service import eventually, ok, refused

COLUMN = "<img src=x onerror=alert(1)>"
CLASS = "<b>gone</b> & <a href='x'>O'Brien</a>"


def customers():
    random = np.random.default_rng(0)
    spend, age = random.normal(size=(2, 600))
    left = 2 * spend + random.logistic(size=600) > 1
    rows = (f"{a:.3f};{b:.3f};{CLASS if c else 'stayed'}" for a, b, c in zip(spend, age, left, strict=True))
    return "\n".join([f"{COLUMN};age;fate", *rows]).encode()


def catches(answer):
    recall = answer["effect"]["after"]["test"]["recall"]
    return f"Catches {round(recall * 100, 1 if recall > 0.95 else 0):g} of 100 real cases"


def test_from_a_file_to_a_rollback(console, api):
    page, path = console.page, "/v1/deployments/journey"
    console.refusals = {412}
    console.open("train")

    page.locator("[type=file]").set_input_files(
        {"name": "c.csv", "mimeType": "text/csv", "buffer": customers()}
    )
    console.shows("Semicolon")
    console.shows(COLUMN)
    dataset = ok(api.get(f"/v1/datasets/{page.url.split('/')[-1]}"))
    assert (dataset["name"], dataset["rows"]) == ("c.csv", 600)

    console.field("Target").select_option("fate")
    console.field("Outcome to flag").select_option(CLASS)
    console.button("Train the model").click()
    console.shows("The model is ready")
    model = ok(api.get(f"/v1/models/{ok(api.get('/v1/jobs/' + page.url.split('/')[-1]))['model']}"))
    assert (model["dataset"], model["classes"]) == (dataset["id"], ["stayed", CLASS])

    console.button("Deploy…").click()
    console.field("Deployment name").fill("journey")
    page.keyboard.press("Enter")
    console.draws(f"Scores: Really “{CLASS}”")
    assert ok(api.get(path))["model"] == model["id"]

    console.field("Threshold slider").focus()
    for _ in range(20):
        page.keyboard.press("ArrowLeft")
    preview = ok(api.patch(path, json={"threshold": 0.3}, params={"dry_run": True}))
    assert catches(preview) != catches(ok(api.get(path, params={"effect": True})))
    console.shows(catches(preview))
    assert ok(api.get(path))["revision"] == 1
    console.button("Review change…").click()
    console.shows("Threshold0.50.3", within="dialog")
    console.confirm("<i>More</i> offers")
    assert ok(api.get(path)).items() >= {"threshold": 0.3, "reason": "<i>More</i> offers"}.items()

    console.shows("revision 2")
    console.field("Threshold").fill("0.2")
    console.button("Review change…").click()
    console.field("Reason").fill("Mine")
    ok(api.patch(path, json={"threshold": 0.6, "reason": "Theirs"}))
    console.button("Apply now").click()
    console.shows("Someone else changed this meanwhile", within="dialog")
    console.shows("Theirs", within="dialog")
    assert ok(api.get(path))["threshold"] == 0.6
    console.button("Review mine against revision 3").click()
    console.shows("Threshold0.60.2", within="dialog")
    console.confirm("Mine after all")
    assert ok(api.get(path))["threshold"] == 0.2

    console.follow("History")
    console.shows("<i>More</i> offers")
    console.button("Roll back to revision 2").click()
    console.button("Roll back now").click()
    console.shows("restores revision 2")
    assert ok(api.get(path)).items() >= {"threshold": 0.3, "revision": 5, "restores": 2}.items()

    console.follow("Try it")
    page.get_by_label("What to ask").select_option("deployments/journey")
    console.field(COLUMN).fill("3")
    console.button("Predict").click()
    expect(page.locator(".verdict")).to_have_text(CLASS)
    assert api.predict(path, [{COLUMN: 3, "age": 0}])["predictions"] == [CLASS]

    page.goto(f"{console.server.url}/#/models/{model['id']}")
    console.draws("Decision boundary")
    boundary = page.get_by_role("img", name="Decision boundary")
    boundary.scroll_into_view_if_needed()
    boundary.locator(".trace").last.locator(".point").first.hover(force=True)
    expect(boundary.locator(".hovertext")).to_contain_text(CLASS)
    assert page.locator("main img, main b, main svg a").count() == 0


def test_a_rule_is_previewed_and_applied(console, api, cancer_model):
    path = api.deploy(cancer_model)
    console.refusals = {422}
    console.open(path)
    console.field("A miss costs").fill("3")
    console.button("Preview this rule").click()
    expect(console.field("Threshold")).to_have_value("0.25")

    console.field("Aim").select_option("min_recall")
    console.field("Catch at least (%)").fill("99.9")
    console.field("On new rows").select_option("0.99")
    console.button("Preview this rule").click()
    rule = {"min_recall": 0.999, "confidence": 0.99}
    console.shows(refused(api.patch(path, json={"rule": rule}))["detail"])
    expect(console.button("Review change…")).to_be_disabled()

    console.field("Catch at least (%)").fill("57")
    console.button("Preview this rule").click()
    console.button("Review change…").click()
    console.button("Apply now").click()  # Not without a reason.
    assert ok(api.get(path))["revision"] == 1
    console.confirm("Agreed with the clinic")
    assert ok(api.get(path))["rule"] == {"min_recall": 0.57, "confidence": 0.99}


def test_a_late_answer_is_never_shown(console, api, cancer_model):
    path = api.deploy(cancer_model)
    console.open(path)
    held = []
    console.page.route("**/*dry_run=true*", lambda route: held.append(route))
    lead = console.page.locator(".lead")
    at_first = lead.text_content()

    def asked(times):
        return eventually(lambda: console.page.evaluate("1") and len(held) == times)

    console.field("Threshold").fill("0.9999")
    asked(1)
    console.field("Threshold").fill("0.001")
    held[0].continue_()
    asked(2)
    assert lead.text_content() == at_first
    expect(console.button("Review change…")).to_be_disabled()
    held[1].continue_()
    expect(console.button("Review change…")).to_be_enabled()
    console.shows(catches(ok(api.patch(path, json={"threshold": 0.001}, params={"dry_run": True}))))
    assert lead.text_content() != at_first


def test_the_copied_command_gives_the_same_answer(console, api):
    table = {"who's $HOME": ["O'Brien `id`", "Smith"] * 10, "spend": [1.0, 5.0] * 10}
    console.open(f"try/models/{api.train(table, 'spend', 'linear')['id']}")
    console.button("Predict").click()
    expect(console.page.locator(".verdict")).to_have_text("1")
    console.button("Copy as curl").click()
    console.shows("Copied", within=".toasts")
    command = console.page.evaluate("navigator.clipboard.readText()")
    assert console.server.key not in command
    environment = {"PATH": os.environ["PATH"], "KEY": console.server.key}
    printed = subprocess.run(["sh", "-c", command], env=environment, capture_output=True, check=True).stdout
    answer = json.loads(printed)
    assert (answer["predictions"], answer["warnings"]) == ([pytest.approx(1)], [])
