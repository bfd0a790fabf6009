"""Making, changing, listing, undoing and deleting."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.faults import MODEL
from tests.support.loans import records
from tests.support.service import ok, refused

STATE = ("model", "threshold", "rule", "shadow", "on_missing", "on_unseen")
COSTS = {"costs": {"false_positive": 1, "false_negative": 5}}


def state(revision):
    return {name: revision[name] for name in STATE}


def history(api, path):
    return ok(api.get(f"{path}/revisions"))["items"]


def test_two_deployments_of_one_model_have_their_own_thresholds(api, lender):
    strict, lax = lender.deploy(), lender.deploy()
    row = records(lender.test)[:1]
    p = api.predict(strict, row)["probabilities"][0][1]
    ok(api.patch(strict, json={"threshold": p * (1 + 1e-15)}))
    ok(api.patch(lax, json={"threshold": p}))
    assert [api.predict(path, row)["predictions"] for path in (strict, lax)] == [["no"], ["yes"]]


def test_a_name_is_taken_once_and_is_safe_in_a_path(api, lender):
    body = {"model": lender.model()["id"]}
    assert refused(api.put(lender.deploy(), json=body), 409)["code"] == "deployment_exists"
    refused(api.put("/v1/deployments/a b", json=body), 422, "name")
    refused(api.put("/v1/deployments/orphan", json={"model": "mdl_none"}), 404, "mdl_none")
    assert (
        ok(api.put("/v1/deployments/tried?dry_run=true", json=body))["effect"]["after"]["test"]["rows"]
        == 1000
    )
    refused(api.get("/v1/deployments/tried"), 404)


@pytest.mark.parametrize(
    "threshold", ["NaN", '"NaN"', "1e999", "true", "-0.1", "1.01", '"0.3"', "null", '{"yes": 0.3}']
)
def test_a_bad_threshold_changes_nothing(api, lender, threshold):
    path = lender.deploy()
    body = f'{{"threshold": {threshold}}}'
    refused(api.patch(path, content=body, headers={"Content-Type": "application/json"}), 422)
    assert [revision["threshold"] for revision in history(api, path)] == [0.5]


def test_a_change_must_change_something_that_the_model_has(api, lender):
    refused(api.patch(lender.deploy(), json={"reason": "none"}), 422, "threshold")
    refused(api.patch(lender.deploy(), json={"threshold": 0.2, "rule": COSTS}), 422, "not both")
    regression = lender.deploy("ridge")
    refused(api.patch(regression, json={"threshold": 0.2}), 422, "regression")
    assert (
        ok(api.patch(regression, json={"model": lender.model("ridge", alpha=9)["id"]}))["threshold"] is None
    )


def test_history_says_who_why_and_what(api, service, lender):
    path = lender.deploy(rule=COSTS)
    with service.client_with(
        ok(api.post("/v1/keys", json={"name": "night", "role": "operate"}))["key"]
    ) as ops:
        ok(ops.patch(path, json={"threshold": 0.4, "reason": "Too many alerts"}))
    latest, first = history(api, path)
    assert (latest["created_by"], latest["reason"], first["rule"]) == ("night", "Too many alerts", COSTS)
    assert latest["changes"] == [
        {"field": "threshold", "before": 1 / 6, "after": 0.4},
        {"field": "rule", "before": COSTS, "after": None},
    ]
    assert ok(api.get(f"{path}/revisions?limit=1&cursor=2"))["items"] == [first]


def test_a_dry_run_gives_the_same_answer_and_changes_nothing(api, lender):
    path, change = lender.deploy(), {"rule": {"maximize": "f1"}}
    tried = api.patch(f"{path}?dry_run=true", json=change)
    refused(api.patch(f"{path}?dry-run=true", json=change), 422, "dry-run")
    ok(api.delete(f"{path}?dry_run=true"), 204)
    assert len(history(api, path)) == 1
    made = ok(api.patch(path, json=change, headers={"If-Match": tried.headers["ETag"]}))
    assert {name for name, value in ok(tried).items() if made[name] != value} == {"etag", "created_at"}


def test_of_many_editors_of_one_revision_one_wins_and_the_rest_learn_what_changed(api, lender):
    path = lender.deploy()
    seen = {"If-Match": api.get(path).headers["ETag"]}
    with ThreadPoolExecutor(8) as pool:
        answers = list(
            pool.map(lambda n: api.patch(path, json={"threshold": n / 20}, headers=seen), range(1, 9))
        )
    [won] = [answer.json() for answer in answers if answer.is_success]
    for answer in filter(lambda answer: not answer.is_success, answers):
        problem = refused(answer, 412, f"threshold went from 0.5 to {won['threshold']}", "admin")
        assert problem["current"]["etag"] == won["etag"]
    refused(api.delete(path, headers=seen), 412)
    refused(api.post(f"{path}/rollback", json={"revision": 1}, headers=seen), 412)


def test_editors_with_no_etag_all_get_a_revision_and_undo_nothing_of_each_other(api, lender):
    path = lender.deploy()
    changes = [{"on_missing": "impute"}, {"on_unseen": "reject"}, *[{"threshold": 0.2}] * 8]
    with ThreadPoolExecutor(10) as pool:
        made = list(pool.map(lambda change: ok(api.patch(path, json=change))["revision"], changes))
    assert sorted(made) == list(range(2, 12))
    assert (
        ok(api.get(path)).items() >= {"on_missing": "impute", "on_unseen": "reject", "threshold": 0.2}.items()
    )


def test_rollback_restores_a_revision_exactly_and_is_safe_to_repeat(api, lender):
    path = lender.deploy(rule={"min_recall": 0.9}, shadow=lender.model(C=0.001)["id"], on_unseen="reject")
    rows = records(lender.test)
    answered = api.predict(path, rows)
    ok(api.patch(path, json={"model": lender.model(C=0.001)["id"], "threshold": 0.3, "on_unseen": "average"}))
    assert api.predict(path, rows)["predictions"] != answered["predictions"]
    for _ in range(2):
        ok(api.post(f"{path}/rollback", json={"revision": 1}))
    fourth, third, _, first = history(api, path)
    assert state(fourth) == state(third) == state(first)
    assert (fourth["restores"], fourth["changes"]) == (1, [])
    assert api.predict(path, rows) == answered | {"revision": 4}
    refused(api.post(f"{path}/rollback", json={"revision": 10**30}), 404, "1 to 4")


def test_a_deployment_made_again_has_nothing_of_the_old_one(api, lender):
    path = lender.deploy(threshold=0.9)
    api.predict(path, records(lender.test)[:1], ids=["old"])
    etag = api.get(path).headers["ETag"]
    ok(api.delete(path), 204)
    ok(api.put(path, json={"model": lender.model()["id"]}), 201)
    refused(api.patch(path, json={"threshold": 0.1}, headers={"If-Match": etag}), 412, "made again")
    refused(api.get(f"{path}/predictions/old"), 404)
    assert ok(api.get(f"{path}/traffic"))["rows"] == 0
    assert api.predict(path, records(lender.test)[:1])["threshold"] == 0.5


def test_a_new_model_needs_a_threshold_or_works_the_rule_out_again(api, lender):
    other, rule = lender.model(C=0.001), {"min_recall": 0.9}
    assert refused(api.patch(lender.deploy(), json={"model": other["id"]}))["code"] == "threshold_required"
    path = lender.deploy(rule=rule, shadow=other["id"])
    refused(api.patch(path, json={"model": other["id"], "rule": None}), 422, "threshold")
    swapped = ok(api.patch(path, json={"model": other["id"]}))
    assert swapped["threshold"] == ok(api.get(api.deploy(other, rule=rule)))["threshold"]
    assert swapped["threshold"] != swapped["effect"]["before"]["threshold"]
    assert (swapped["rule"], swapped["shadow"]) == (rule, None)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"features": ["debt", "age"]}, "does not take 'plan'"),
        ({"features": ["age", "debt", "plan"]}, "another order"),
        ({"positive_class": "no"}, "classes"),
        ({"solver": "gradient_descent", "max_iter": 1}, "did not converge"),
    ],
)
def test_a_model_that_would_break_callers_takes_force(api, lender, fields, words):
    path, change = lender.deploy(), {"model": lender.model(**fields)["id"], "threshold": 0.5}
    refused(api.patch(path, json=change), 409, words, "force")
    assert ok(api.patch(path, json=change | {"force": True}))["model"] == change["model"]


def test_a_shadow_must_answer_in_the_same_terms(api, lender):
    refused(api.patch(lender.deploy(), json={"shadow": lender.model("softmax")["id"]}), 409, "compared")


@pytest.mark.parametrize(
    ("role", "reads", "changes"), [("predict", 403, 403), ("train", 200, 403), ("operate", 200, 200)]
)
def test_roles(api, service, lender, role, reads, changes):
    path = lender.deploy()
    with service.client_with(ok(api.post("/v1/keys", json={"name": role, "role": role}))["key"]) as client:
        assert (
            client.get(f"{path}/traffic").status_code
            == client.get(f"{path}?effect=true").status_code
            == reads
        )
        assert client.patch(path, json={"threshold": 0.2}).status_code == changes
        ok(client.post(f"{path}/feedback", json={"ids": [1], "labels": ["no"]}))


def test_text_that_breaks_a_pattern_is_told_so_in_words(api, lender):
    refused(
        api.put("/v1/deployments/my name", json={"model": lender.model()["id"]}), 422, "a letter or digit"
    )
    refused(api.patch(lender.deploy(), json={"reason": "a\0"}), 422, "NUL character")
    refused(api.get("/v1/deployments?cursor=-"), 422, "earlier page")


def test_a_shadow_is_held_to_the_classes_that_its_promotion_would_be(api):
    numbers, truths = (
        ok(api.post("/v1/models", json=MODEL | {"classes": c})) for c in ([0, 1], [False, True])
    )
    path = api.deploy(numbers)
    for change in ({"shadow": truths["id"]}, {"model": truths["id"], "threshold": 0.5}):
        assert refused(api.patch(path, json=change), 409)["code"] == "incompatible_model"


def test_no_etag_matches_a_deployment_that_does_not_exist(api):
    creation = {"model": ok(api.post("/v1/models", json=MODEL))["id"]}
    refused(api.put("/v1/deployments/never-made", json=creation, headers={"If-Match": "*"}), 412)
    refused(api.get("/v1/deployments/never-made"), 404)
