import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, r2_score, roc_auc_score

from tests.app.training.documents import customers, served, warned
from tests.support.service import ok, refused

FEATURES, TARGETS = customers(seed=1)


@pytest.fixture(scope="module")
def later(api):
    return api.upload(FEATURES | TARGETS)


@pytest.fixture(scope="module")
def train(api):
    features, targets = customers()
    dataset = api.upload(features | targets)
    return lambda target, kind: api.train(dataset, target, kind, features=list(features))


def post(api, model, dataset, **fields):
    return api.post(f"/v1/models/{model['id']}/evaluate?wait=60", json={"dataset": dataset["id"], **fields})


def test_metrics_are_those_of_the_served_probabilities_overall_and_by_level(api, train, later):
    model = train("left", "logistic")
    job = ok(post(api, model, later, threshold=0.3, by="plan"), 200)
    y, p = TARGETS["left"], served(api, model, FEATURES)[:, 1]
    assert (
        job["metrics"]["confusion"]
        == confusion_matrix(y, p >= 0.3).tolist()
        != confusion_matrix(y, p >= 0.5).tolist()
    )
    assert [part["level"] for part in job["by"]] == ["basic", "plus", "pro"]
    for part in job["by"]:
        rows = np.equal(FEATURES["plan"], part["level"])
        assert part["metrics"]["roc_auc"] == pytest.approx(roc_auc_score(y[rows], p[rows]))
    by_outcome = ok(post(api, model, later, by="left"))["by"]
    assert [(part["level"], part["metrics"]["roc_auc"]) for part in by_outcome] == [(0, None), (1, None)]


def test_a_regression(api, train, later):
    model = train("spend", "linear")
    expected = r2_score(TARGETS["spend"], served(api, model, FEATURES))
    assert ok(post(api, model, later))["metrics"]["r2"] == pytest.approx(expected)
    refused(post(api, model, later, threshold=0.5), 422, "regression")
    refused(post(api, model, later, by="plna"), 422, "'plan'")
    refused(post(api, model, api.upload(TARGETS)), 422, "'age'")
    refused(post(api, model, api.upload(FEATURES)), 422, "'spend'")


def test_each_label_may_have_a_threshold(api, train, later):
    model = train(["left", "called"], "multilabel")
    left, called = ok(post(api, model, later, threshold={"called": 0}))["metrics"]["per_class"]
    assert left["recall"] < called["recall"] == 1
    refused(post(api, model, later, threshold={"caled": 0}), 422, "'called'")


def test_rows_without_a_known_class_are_left_out_and_counted(api, train):
    table = FEATURES | {"tier": [None, "gold", "gold", "TOP", *TARGETS["tier"][4:]]}
    job = ok(post(api, train("tier", "softmax"), api.upload(table), threshold=0.6))
    assert job["metrics"]["rows"] == 297 == np.sum(job["metrics"]["confusion"]) + job["metrics"]["undecided"]
    assert job["metrics"]["undecided"] > 0
    assert "'gold'" in warned(job, "unknown_class")["message"]
    assert warned(job, "missing_target")["message"].startswith("1 row was")


def test_what_an_upload_reads_alike_is_read_alike_afterwards(api):
    rows = ["Dr,>50K"] * 20 + ["Mr,<=50K"] * 20 + ["Dr.,>50K.", "Mr,>50K", "Dr,<=50K"]
    model = api.train(api.upload("\n".join(["title,pay", *rows])), "pay", "logistic", positive_class=">50K")
    answer = api.predict(f"/v1/models/{model['id']}", [["Dr"], ["Dr."], ["ＤＲ"]])
    assert answer["probabilities"][1:] == answer["probabilities"][:1] * 2 and not answer.get("warnings")
    job = ok(post(api, model, api.upload("title,pay\n" + "Dr.,>50K.\nMr.,<=50K.\n" * 5)))
    assert (job["metrics"]["confusion"], job["warnings"]) == ([[5, 0], [0, 5]], [])


def test_other_rows_must_be_in_the_units_of_training(api):
    kg, lb = (api.upload("load,y\n" + "".join(f"{n} {u},{n % 7}\n" for n in range(40))) for u in ("kg", "lb"))
    model = api.train(kg, "y", "linear")
    refused(post(api, model, lb), 422, "'load' is in lb")
    tested = {"dataset": kg["id"], "target": "y", "kind": "linear", "test_dataset": lb["id"]}
    for request in tested, {"dataset": lb["id"], "like": model["id"]}:
        refused(api.post("/v1/jobs", json=request), 422, "'load' is in lb")


def test_an_imported_model_takes_the_only_spare_column_for_its_target(api):
    coin = {"kind": "logistic", "inputs": ["x"], "coefficients": [1], "intercept": 0, "classes": [0, 1]}
    path = f"/v1/models/{ok(api.post('/v1/models', json=coin))['id']}/evaluate?wait=60"
    job = ok(api.post(path, json={"dataset": api.upload("x,y\n0,1\n")["id"]}))
    assert job["metrics"]["log_loss"] == pytest.approx(np.log(2))
    refused(api.post(path, json={"dataset": api.upload("x,y,z\n0,1,0\n")["id"]}), 422, "`target`")
