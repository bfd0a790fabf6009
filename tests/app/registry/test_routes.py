import numpy as np
import pytest

from tests.app.training.documents import ALL_ROWS, customers, served
from tests.support.service import ok, refused

FEATURES, TARGETS = customers()


@pytest.fixture(scope="module")
def train(api):
    dataset = api.upload(FEATURES | TARGETS)
    return lambda target, kind, **fields: api.train(
        dataset, target, kind, **{"features": ["age", "income"], **fields}
    )


def chart(api, model, name, **query):
    return api.get(f"/v1/models/{model['id']}/{name}", params=query)


def test_the_list_is_newest_first_and_pages(api, train):
    older, newer = train("spend", "linear"), train("left", "logistic", name="March")
    first = ok(api.get("/v1/models?limit=1"))
    assert first["items"] == [{name: newer[name] for name in first["items"][0]}]
    assert first["items"][0]["name"] == "March"
    assert first["items"][0]["score"] == {
        "metric": "roc_auc",
        "on": "test",
        "value": newer["metrics"]["test"]["roc_auc"],
    }
    assert (
        ok(api.get("/v1/models", params={"limit": 1, "cursor": first["next"]}))["items"][0]["id"]
        == older["id"]
    )


def test_the_curve_is_of_the_out_of_fold_scores_unless_told_otherwise(api, train):
    model = train("left", "logistic")
    for rows, query in ("cv", {}), ("test", {"on": "test"}), ("train", {"on": "train"}):
        curve = ok(chart(api, model, "curve", **query))
        recall, false_alarms = (
            [point[name] for point in curve["points"]] for name in ("recall", "false_positive_rate")
        )
        assert (curve["on"], curve["label"]) == (rows, 1)
        assert -np.trapezoid(recall, false_alarms) == pytest.approx(model["metrics"][rows]["roc_auc"])
        at_half = next(point for point in curve["points"] if point["threshold"] >= 0.5)
        assert at_half["f1"] == pytest.approx(model["metrics"][rows]["f1"])
    assert len(ok(chart(api, model, "curve", points=10))["points"]) <= 10
    assert sum(bin["rows"] for bin in ok(chart(api, model, "calibration"))["bins"]) == 240
    refused(chart(api, model, "residuals"), 422, "calibration")


def test_training_scores_are_the_served_ones_to_the_last_bit(api, train):
    model = train("left", "logistic", features=list(FEATURES), **ALL_ROWS)
    thresholds = [point["threshold"] for point in ok(chart(api, model, "curve"))["points"]]
    assert thresholds[:-1] == sorted(served(api, model, FEATURES)[:, 1])


def test_a_class_or_a_label_may_be_charted_against_the_rest(api, train):
    for model, label in (
        (train("tier", "softmax"), "top"),
        (train(["left", "called"], "multilabel"), "called"),
    ):
        support = model["metrics"]["cv"]["per_class"][-1]["support"]
        assert ok(chart(api, model, "curve", label=label))["points"][0]["precision"] == pytest.approx(
            support / 240
        )
        assert ok(chart(api, model, "calibration"))["label"] is None
        assert len(ok(chart(api, model, "boundary"))["surfaces"]) == len(model["classes"])
        refused(chart(api, model, "curve", label="other"), 422, repr(label))


def test_residuals(api, train):
    model = train("spend", "linear", **ALL_ROWS)
    residuals = ok(chart(api, model, "residuals"))
    assert residuals["on"] == "train"
    expected = TARGETS["spend"] - served(api, model, FEATURES)
    assert [point["residual"] for point in residuals["points"]] == pytest.approx(expected)
    refused(chart(api, model, "residuals", on="cv"), 422, "without folds")
    refused(chart(api, model, "curve"), 422, "regression")


def test_the_boundary_is_what_the_model_would_serve(api, train):
    model = train("left", "logistic", degree=2)
    boundary = ok(chart(api, model, "boundary"))
    corner = {"age": [boundary["x"][-1]], "income": [boundary["y"][3]]}
    assert boundary["surfaces"][1][3][-1] == served(api, model, corner)[0, 1]
    rows = set(zip(FEATURES["age"], FEATURES["income"], TARGETS["left"], strict=True))
    assert len({tuple(point.values()) for point in boundary["points"]} & rows) == 240
    refused(chart(api, train("left", "logistic", features=["age", "plan"]), "boundary"), 422, "two number")


def test_a_model_is_kept_while_a_deployment_can_roll_back_to_it(api, service, train):
    old, new = train("left", "logistic"), train("left", "logistic")
    deployment, path = api.deploy(old), f"/v1/models/{old['id']}"
    ok(api.patch(deployment, json={"model": new["id"], "threshold": 0.5}))
    api.predict(path, [[40, 20_000]])
    refused(api.delete(path), 409, deployment.rsplit("/")[-1])

    ok(api.delete(deployment))
    assert (service.data_dir / "models" / old["id"]).exists()
    ok(api.delete(path), 204)
    assert not (service.data_dir / "models" / old["id"]).exists()
    for answer in api.get(path), api.delete(path), api.post(f"{path}/predict", json={"instances": [[40, 1]]}):
        refused(answer, 404, old["id"])
