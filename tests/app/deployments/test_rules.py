"""Rules and their effects, against what the same deployment really answers."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from app.core import files
from app.core.errors import Problem
from app.core.settings import Settings
from app.deployments.evidence import ScoreEvidence
from app.registry import scores as stored_scores
from models.evaluation.labelled import Labelled
from tests.support.loans import loans, records
from tests.support.service import ok, refused

COSTS = {"costs": {"false_positive": 1, "false_negative": 5}}


def answers(api, path, table, **fields):
    answer = api.predict(path, records(table), **fields)
    return answer["predictions"], np.array(answer["probabilities"])


def best_f1(truth, scores, weights=None):
    precision, recall, _ = metrics.precision_recall_curve(truth, scores, sample_weight=weights)
    return np.max(2 * precision * recall / np.maximum(precision + recall, 1e-300))


def test_the_effect_is_what_the_test_rows_and_the_traffic_then_get(api, lender):
    path, live = lender.deploy(), loans(700, seed=2)
    before, _ = answers(api, path, live)
    ok(api.get(f"{path}/traffic"))
    effect = ok(api.patch(path, json={"rule": COSTS}))["effect"]
    after, _ = answers(api, path, live)
    traffic = effect["after"]["traffic"]
    assert traffic["flag_rate"] == after.count("yes") / 700 > effect["before"]["traffic"]["flag_rate"]
    assert traffic["flip_rate"] == np.mean(np.array(before) != after)

    predicted, probabilities = answers(api, path, lender.test)
    (_, fp), (fn, tp) = table = metrics.confusion_matrix(lender.test["default"], predicted).tolist()
    test = effect["after"]["test"]
    assert test["confusion"] == table != effect["before"]["test"]["confusion"]
    assert test["cost"] == pytest.approx((fp + 5 * fn) / 1000)
    assert test["cost"] < effect["before"]["test"]["cost"]
    assert test["intervals"]["recall"] == pytest.approx(stats.binomtest(tp, tp + fn).proportion_ci())
    assert test["intervals"]["precision"] == pytest.approx(stats.binomtest(tp, tp + fp).proportion_ci())
    positives = probabilities[np.array(lender.test["default"]) == "yes", 1]
    assert test["histograms"]["positive"] == np.histogram(positives, 50, (0, 1))[0].tolist()

    priced = ok(api.get(f"{path}?effect=true&false_negative_cost=2"))["effect"]["after"]["test"]
    assert priced["cost"] == pytest.approx((fp + 2 * fn) / 1000)


def test_test_rows_take_no_part_in_a_choice(api, lender):
    other = lender.model(test_dataset=api.upload(loans(50, seed=9))["id"])
    for rule in ({"maximize": "mcc"}, {"max_flag_rate": 0.1}):
        one, two = (ok(api.get(api.deploy(model, rule=rule))) for model in (lender.model(), other))
        assert one["threshold"] == two["threshold"]


@pytest.mark.parametrize("link", ["logit", "cloglog"])
def test_costs_decide_alike_with_and_without_balanced_weights(api, lender, link):
    plain, balanced = lender.model(link=link), lender.model(link=link, class_weight="balanced")
    paths = (
        api.deploy(plain, rule=COSTS),
        api.deploy(balanced, rule=COSTS),
        api.deploy(balanced, threshold=1 / 6),
    )
    plainly, weighted, twice = (np.array(answers(api, path, lender.test)[0]) for path in paths)
    assert np.mean(plainly == weighted) > (0.98 if link == "logit" else 0.93)
    assert np.mean(plainly == twice) < 0.85


def test_a_rule_may_choose_on_an_evaluation_of_its_own_model(api, lender):
    table, path = loans(500, seed=3), lender.deploy()
    url = f"/v1/models/{lender.model()['id']}/evaluate?wait=60"
    job = ok(api.post(url, json={"dataset": api.upload(table)["id"]}))
    ok(api.patch(path, json={"rule": {"maximize": "f1", "on": job["id"]}}))
    predicted, probabilities = answers(api, path, table)
    best = best_f1(np.array(table["default"]) == "yes", probabilities[:, 1])
    assert metrics.f1_score(table["default"], predicted, pos_label="yes") == pytest.approx(best)
    refused(api.patch(path, json={"model": lender.model(C=0.001)["id"]}), 422, job["id"], "own model")


def test_a_flag_rate_may_be_chosen_on_traffic(api, lender):
    path, rule = lender.deploy(), {"rule": {"max_flag_rate": 0.05, "on": "traffic"}}
    refused(api.patch(path, json=rule), 422, "no traffic")
    live = loans(1000, seed=4)
    live["debt"] = [debt + 1 for debt in live["debt"]]
    answers(api, path, live)
    ok(api.get(f"{path}/traffic"))
    ok(api.patch(path, json=rule))
    assert answers(api, path, live)[0].count("yes") == 50


def test_feedback_is_refused_while_one_sided_and_weighted_while_uneven(api, lender):
    path, live, rule = lender.deploy(), loans(2000, seed=5), {"rule": {"maximize": "f1", "on": "feedback"}}
    refused(api.patch(path, json=rule), 422, "feedback")
    predicted, probabilities = answers(api, path, live, ids=list(range(2000)))
    truth, declined = np.array(live["default"]), np.array(predicted) == "yes"

    def report(rows):
        ok(api.post(f"{path}/feedback", json={"ids": rows.tolist(), "labels": truth[rows].tolist()}))

    report(np.flatnonzero(~declined))
    assert (
        refused(api.patch(path, json=rule), 422, f"0 of {declined.sum()} flagged")["code"]
        == "one_sided_feedback"
    )
    assert ok(api.get(f"{path}/traffic"))["feedback"]["warnings"][0]["code"] == "one_sided_feedback"

    report(audited := np.flatnonzero(declined)[::6])
    threshold = ok(api.patch(path, json=rule))["threshold"]
    weights = 1.0 * ~declined
    weights[audited] = declined.sum() / len(audited)
    flags = probabilities[:, 1] >= threshold
    for used, is_best in ((weights, True), (1.0 * (weights > 0), False)):
        best = best_f1(truth == "yes", probabilities[:, 1], used)
        assert (metrics.f1_score(truth == "yes", flags, sample_weight=used) == pytest.approx(best)) == is_best


def test_a_model_with_no_folds_says_what_else_to_choose_on(api, lender):
    path = api.deploy(lender.model(folds=0))
    refused(api.patch(path, json={"rule": {"maximize": "f1"}}), 422, "Evaluate")
    assert ok(api.patch(path, json={"rule": COSTS}))["threshold"] == 1 / 6


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({}, "exactly one"),
        ({"min_recall": 0.9, "min_precision": 0.9}, "exactly one"),
        ({"maximize": "f_beta"}, "beta"),
        ({"maximize": "f1", "confidence": 0.9}, "confidence"),
        ({"maximize": "f1", "on": "traffic"}, "no outcomes"),
        ({"maximize": "f1", "on": "last week"}, "last week"),
        ({"min_recall": 95}, "min_recall"),
        ({"min_recall": 0.9999, "confidence": 0.99}, "positive rows"),
        ({"costs": {"false_positive": 0, "false_negative": 0}}, "false_positive"),
        ({"costs": {"yes": {"no": 5}}}, "false_positive"),
        ({"yes": {"maximize": "f1"}}, "multi-label"),
    ],
)
def test_a_bad_rule_is_named(api, lender, rule, words):
    refused(api.patch(lender.deploy(), json={"rule": rule}), 422, words)


def test_a_softmax_declines_to_answer_below_its_confidence(api, lender):
    path = lender.deploy("softmax")
    test = ok(api.patch(path, json={"threshold": 0.6}))["effect"]["after"]["test"]
    predicted, probabilities = answers(api, path, lender.test)
    assert test["undecided"] == predicted.count(None) == (probabilities.max(axis=1) < 0.6).sum() > 0
    right = sum(ours == true for ours, true in zip(predicted, lender.test["grade"], strict=True))
    assert test["accuracy"] == pytest.approx(right / (1000 - test["undecided"]))
    assert ok(api.get(f"{path}/traffic"))["flagged"] == test["undecided"]


def test_a_softmax_with_costs_predicts_the_cheapest_class(api, lender):
    rule, table = {"costs": {"a": {"b": 4, "c": 9}}}, np.array([[0, 4, 9], [1, 0, 1], [1, 1, 0]])
    path = lender.deploy("softmax", rule=rule)
    predicted, probabilities = answers(api, path, lender.test)
    cheapest = (probabilities @ table).argmin(axis=1)
    assert predicted == ["abc"[at] for at in cheapest]
    assert np.mean(cheapest == probabilities.argmax(axis=1)) < 0.8
    cost = table[["abc".index(grade) for grade in lender.test["grade"]], cheapest].mean()
    assert ok(api.get(f"{path}?effect=true"))["effect"]["after"]["test"]["cost"] == pytest.approx(cost)

    balanced = {"model": lender.model("softmax", class_weight={"a": 5})["id"]}
    ok(api.patch(path, json=balanced))
    assert np.mean(np.array(answers(api, path, lender.test)[0]) == predicted) > 0.97
    ok(api.patch(path, json={"rule": rule, "threshold": 0.5}))
    refused(api.patch(path, json={"model": lender.model("softmax")["id"]}), 422, "It is 0.5 now")
    refused(api.patch(path, json={"rule": {"costs": {"z": {"a": 1}}}}), 422, "'z'")
    refused(api.patch(path, json={"rule": {"maximize": "f1"}}), 422, "softmax")


def test_each_label_has_its_own_threshold_or_rule(api, lender):
    path = lender.deploy("multilabel", threshold=0.4)
    assert ok(api.patch(path, json={"threshold": {"late": 0.7}}))["threshold"] == {"late": 0.7, "costs": 0.4}
    changed = ok(api.patch(path, json={"rule": {"costs": COSTS}}))
    assert changed["threshold"] == {"late": 0.7, "costs": 1 / 6}
    predicted, _ = answers(api, path, lender.test)
    for outcomes in changed["effect"]["after"]["test"]["labels"]:
        given = [outcomes["label"] in labels for labels in predicted]
        assert (
            outcomes["confusion"] == metrics.confusion_matrix(lender.test[outcomes["label"]], given).tolist()
        )

    swap = {"model": lender.model("multilabel", C=0.01)["id"]}
    refused(api.patch(path, json=swap), 422, "every label")
    assert ok(api.patch(path, json={"rule": COSTS}))["threshold"] == {"late": 1 / 6, "costs": 1 / 6}
    recalls = ok(api.patch(path, json=swap | {"rule": {"min_recall": 0.9}}))["effect"]["after"]["test"][
        "labels"
    ]
    assert [outcomes["recall"] for outcomes in recalls] == pytest.approx([0.9, 0.9], abs=0.05)
    refused(api.patch(path, json={"threshold": {"lte": 0.2}}), 422, "'lte'", "'late'")
    refused(api.patch(path, json={"rule": {"min_recall": 1, "confidence": 0.9}}), 422, "'late'")


def test_the_previewer_remembers_a_million_scores_but_not_any_number_nor_their_absence(tmp_path):
    settings = Settings(data_dir=tmp_path)

    def request(model):
        return ScoreEvidence(None, settings, "dep_1").to_choose_on(model, None, needs_outcomes=True)

    for model, rows, remembered in ("mdl_1", 10**6, True), ("mdl_2", 3 * 10**6, False):
        with pytest.raises(Problem, match="no_scores"):
            request(model)
        (folder := files.folder(settings, "models", model)).mkdir(parents=True)
        stored_scores.save(folder, "cv", Labelled(np.zeros((rows, 2)), np.zeros(rows, int)))
        assert len(request(model).scores.actual) == rows
        assert (request(model) is request(model)) == remembered


def test_a_change_to_one_label_leaves_the_other_labels_rules(api, lender):
    recall, f1 = {"min_recall": 0.9}, {"maximize": "f1"}
    path = lender.deploy("multilabel", rule=recall, shadow=lender.model("multilabel", C=0.01)["id"])
    first = ok(api.get(path))["threshold"]
    second = ok(api.patch(path, json={"rule": {"late": f1}}))
    assert second["rule"] == {"late": f1, "costs": recall}
    assert second["threshold"]["costs"] == first["costs"] and second["threshold"]["late"] != first["late"]
    third = ok(api.patch(path, json={"threshold": {"costs": 0.2}}))
    assert (third["rule"], third["threshold"]) == ({"late": f1}, second["threshold"] | {"costs": 0.2})

    swap = {"model": lender.model("multilabel", C=0.01)["id"], "threshold": {"costs": 0.3}}
    promoted = ok(api.patch(path, json=swap))
    afresh = ok(api.get(api.deploy(lender.model("multilabel", C=0.01), rule=f1)))["threshold"]
    assert (promoted["rule"], promoted["threshold"]) == ({"late": f1}, afresh | {"costs": 0.3})
    assert ok(api.patch(path, json={"threshold": 0.5}))["rule"] is None
