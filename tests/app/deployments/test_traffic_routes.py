"""Traffic, shadows, the id log and feedback."""

import time
from collections import Counter

import numpy as np
import pytest
from sklearn import metrics

from tests.support.loans import Lender, loans, records
from tests.support.service import Client, eventually, ok, refused

ROW = {"debt": 0.5, "age": 40, "plan": "plus"}


def traffic(api, path, **window):
    return ok(api.get(f"{path}/traffic", params=window))


def report(api, path, ids, labels):
    return ok(api.post(f"{path}/feedback", json={"ids": ids, "labels": labels}))


def attention(api, path):
    [listed] = [one for one in ok(api.get("/v1/deployments"))["items"] if path.endswith(f"/{one['name']}")]
    assert listed == ok(api.get(path))
    return {notice["code"]: notice["columns"] for notice in listed["recent"]["attention"]}


def test_traffic_counts_what_was_answered_by_revision_and_by_time(api, lender):
    path, rows = lender.deploy(), records(loans(900, seed=2))
    first = api.predict(path, rows[:600])
    ok(api.patch(path, json={"threshold": 0.2}))
    middle = time.time()
    second = api.predict(path, rows[600:])
    seen, flags = traffic(api, path), [answer["predictions"].count("yes") for answer in (second, first)]
    assert (seen["rows"], seen["requests"], seen["flag_rate"]) == (900, 2, sum(flags) / 900)
    assert [(one["revision"], one["flagged"]) for one in seen["revisions"]] == [(2, flags[0]), (1, flags[1])]
    assert sum(period["rows"] for period in seen["series"]) == 900
    scores = np.array(first["probabilities"] + second["probabilities"])[:, 1]
    assert seen["histograms"][0]["counts"] == np.histogram(scores, 50, (0, 1))[0].tolist()
    windows = [{"revision": 1}, {"until": middle}, {"since": middle}, {"since": "2999-01-01"}]
    assert [traffic(api, path, **window)["rows"] for window in windows] == [600, 600, 300, 0]
    assert attention(api, path) == {}


def test_each_input_has_its_drift_and_its_faults(api, lender):
    path, rows = lender.deploy(on_missing="impute"), records(loans(500, seed=3))
    rows = [
        row | {"debt": min(max(row["debt"], -1), 1) + 1, "age": min(max(row["age"], 21), 69)} for row in rows
    ]
    api.predict(path, [*rows, ROW | {"age": None}, *[ROW | {"age": 150}] * 2, *[ROW | {"plan": "gold"}] * 7])
    refused(api.post(f"{path}/predict", json={"instances": [ROW | {"age": "old"}]}))
    debt, age, plan = traffic(api, path)["inputs"]
    assert debt["drifted"] and debt["drift"] > 1 > 0.1 > age["drift"]
    assert (age["missing"], age["out_of_range"], age["refused"], plan["unseen"]) == (1, 2, 1, 7)
    assert attention(api, path) == {"refused_requests": ["age"], "drift": ["debt"], "unseen_levels": ["plan"]}


def test_faults_follow_an_inputs_name_from_one_model_to_the_next(api, lender):
    path = lender.deploy()
    api.predict(path, [ROW | {"age": 150, "plan": "gold"}] * 3)
    change = {"model": lender.model(features=["plan", "age"])["id"], "threshold": 0.5, "force": True}
    ok(api.patch(path, json=change))
    api.predict(path, [ROW | {"age": 150}])
    faults = {one["name"]: (one["unseen"], one["out_of_range"]) for one in traffic(api, path)["inputs"]}
    assert faults == {"plan": (3, 0), "age": (0, 4)}
    assert attention(api, path) == {"unseen_levels": ["plan"]}


@pytest.mark.parametrize("fields", [{"C": 0.001}, {"features": ["age", "debt"]}])
def test_a_shadow_is_compared_as_it_would_serve_and_previews_its_promotion(api, lender, fields):
    rule, rows, shadow = {"min_recall": 0.8}, records(loans(400, seed=4)), lender.model(**fields)
    path = lender.deploy(rule=rule, shadow=shadow["id"])
    served = [label for part in (rows[:1], rows[1:]) for label in api.predict(path, part)["predictions"]]
    alone = api.predict(api.deploy(shadow, rule=rule), rows)["predictions"]
    agreement, seen = np.mean(np.array(served) == alone), traffic(api, path)["shadow"]
    assert (seen["rows"], seen["agreement"], seen["flag_rate"]) == (400, agreement, alone.count("yes") / 400)
    assert agreement < 1
    effect = ok(api.patch(f"{path}?dry_run=true", json={"model": shadow["id"], "force": True}))["effect"]
    assert effect["after"]["traffic"]["flip_rate"] == pytest.approx(1 - agreement)


def test_a_shadow_that_lacks_an_input_fails_alone(api, lender):
    path = api.deploy(lender.model(features=["debt", "age"]), shadow=lender.model()["id"])
    api.predict(path, [ROW])
    api.predict(path, [{"debt": 1, "age": 30}] * 3)
    seen = traffic(api, path)
    assert (seen["rows"], seen["shadow"]["rows"], seen["shadow"]["failed"]) == (4, 1, 3)
    assert "shadow_failures" in attention(api, path)


def test_traffic_outlives_a_forced_change_of_kind(api, lender):
    path = lender.deploy()
    for kind, label in (("logistic", "yes"), ("ridge", 1.5), ("multilabel", ["late"]), ("softmax", "a")):
        threshold = None if kind == "ridge" else 0.5
        ok(api.patch(path, json={"model": lender.model(kind)["id"], "threshold": threshold, "force": True}))
        answer = api.predict(path, [ROW], ids=[kind])
        report(api, path, [kind], [label])
        logged = ok(api.get(f"{path}/predictions/{kind}"))
        assert (logged["prediction"], logged["label"]) == (answer["predictions"][0], label)
        assert traffic(api, path)["feedback"]["rows"] == 1
    assert traffic(api, path)["rows"] == 4
    assert ok(api.get(f"{path}/predictions/logistic"))["classes"] == ["no", "yes"]


def test_feedback_judges_each_row_by_the_threshold_of_its_time(api, lender):
    path, live = lender.deploy(), loans(600, seed=5)
    predicted = api.predict(path, records(live)[:300], ids=list(range(300)))["predictions"]
    ok(api.patch(path, json={"threshold": 0.1}))
    predicted += api.predict(path, records(live)[300:], ids=list(range(300, 600)))["predictions"]
    receipt = report(api, path, [*map(str, range(100, 600)), "never"], [*live["default"][100:], "no"])
    assert receipt == {"matched": 500, "unmatched": 1}
    learnt = traffic(api, path)["feedback"]
    assert learnt["confusion"] == metrics.confusion_matrix(live["default"][100:], predicted[100:]).tolist()
    assert learnt["recall"] == metrics.recall_score(live["default"][100:], predicted[100:], pos_label="yes")
    flagged = learnt["coverage"]["flagged"]
    assert (flagged["logged"], flagged["labelled"]) == (predicted.count("yes"), predicted[100:].count("yes"))
    assert traffic(api, path, revision=1)["feedback"]["rows"] == 200


def test_an_outcome_may_come_early_be_corrected_and_stay_with_its_own_prediction(api, lender):
    path, id = lender.deploy(), 'a/b "é" ],'

    def judged():
        return traffic(api, path)["feedback"]["confusion"]

    assert report(api, path, [id], ["YES"])["unmatched"] == 1
    api.predict(path, [ROW | {"debt": -3}], ids=[id])
    assert judged() == [[0, 0], [1, 0]]
    report(api, path, [id], [False])
    assert judged() == [[1, 0], [0, 0]]
    again = api.predict(path, [ROW, ROW | {"debt": 3}], ids=[id, id])
    logged = ok(api.get(f"{path}/predictions/{id}"))
    assert (logged["probabilities"], logged["label"]) == (again["probabilities"][1], None)
    report(api, path, [id], ["yes"])
    assert judged() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("logistic", "no", "maybe"),
        ("logistic", "no", ["no"]),
        ("ridge", 1, "n/a"),
        ("multilabel", [], ["soon"]),
    ],
)
def test_one_bad_label_stores_none(api, lender, kind, good, bad):
    path = lender.deploy(kind)
    api.predict(path, [ROW, ROW], ids=[1, 2])
    refused(api.post(f"{path}/feedback", json={"ids": [1, 2], "labels": [good, bad]}), 422, "Label 1")
    refused(api.post(f"{path}/feedback", json={"ids": [1, 2], "labels": [good]}), 422, "1 labels for 2 ids")
    assert traffic(api, path)["feedback"] is None


def test_a_regression_has_a_histogram_a_shadow_and_errors(api, lender):
    path, live = lender.deploy("ridge", shadow=lender.model("ridge", alpha=9)["id"]), loans(300, seed=6)
    predicted = api.predict(path, records(live), ids=list(range(300)))["predictions"]
    report(api, path, list(range(300)), live["loss"])
    seen = traffic(api, path)
    assert (seen["flag_rate"], sum(seen["histograms"][0]["counts"])) == (None, 300)
    assert seen["mean_prediction"] == pytest.approx(np.mean(predicted))
    assert seen["feedback"]["rmse"] == pytest.approx(metrics.root_mean_squared_error(live["loss"], predicted))
    assert 0 < seen["shadow"]["mean_difference"] < 0.1


def test_traffic_is_summed_over_servers_and_survives_their_stopping(start_service):
    one, other = start_service(), start_service(fit_slots=0, upload_slots=0)
    path, rows = Lender(one.client).deploy(), records(loans(50, seed=7))
    answers = Counter(other.client.predict(path, rows, ids=list(range(50)))["predictions"])
    report(one.client, path, list(range(100)), ["yes"] * 100)
    eventually(lambda: traffic(one.client, path)["feedback"], seconds=5)
    answers.update(other.client.predict(path, rows, ids=list(range(50, 100)))["predictions"])
    other.stop()
    with Client(one.url, one.key) as api:
        seen = traffic(api, path)
    assert (seen["rows"], seen["flagged"]) == (100, answers["yes"])
    assert seen["feedback"]["confusion"] == [[0, 0], [answers["no"], answers["yes"]]]
