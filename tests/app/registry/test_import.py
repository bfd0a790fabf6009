import copy
import json

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler

from tests.support.service import ok, refused

LINE = {"kind": "linear", "inputs": ["area", "age"], "coefficients": [3.2, -1.1], "intercept": 12}
COIN = {
    **LINE,
    "kind": "logistic",
    "coefficients": [[3.2, -1.1]],
    "intercept": [12],
    "classes": ["no", "yes"],
}


def fitted(kind, estimator, load):
    """An import document, the raw rows, and the scaled ones."""
    data = load()
    scaler = StandardScaler().fit(data.data)
    estimator.fit(scaler.transform(data.data), data.target)
    document = {
        "kind": kind,
        "inputs": list(map(str, data.feature_names)),
        "coefficients": estimator.coef_.tolist(),
        "intercept": np.asarray(estimator.intercept_).tolist(),
        "scaler": {"mean": scaler.mean_.tolist(), "scale": scaler.scale_.tolist()},
    }
    if hasattr(estimator, "classes_"):
        document["classes"] = estimator.classes_.tolist()
    return document, data.data.tolist(), scaler.transform(data.data)


def imported(api, document):
    return f"/v1/models/{ok(api.post('/v1/models', json=document), 201)['id']}"


@pytest.mark.parametrize(
    ("kind", "estimator", "load"),
    [
        ("linear", LinearRegression(), load_diabetes),
        ("ridge", Ridge(fit_intercept=False), load_diabetes),
        ("lasso", Lasso(), load_diabetes),
        ("logistic", LogisticRegression(), load_breast_cancer),
        ("softmax", LogisticRegression(), load_breast_cancer),
        ("softmax", LogisticRegression(), load_iris),
    ],
)
def test_an_estimator_answers_as_it_did_in_scikit_learn(api, kind, estimator, load):
    document, rows, scaled = fitted(kind, estimator, load)
    expected = {"predictions": estimator.predict(scaled).tolist()}
    if "classes" in document:
        expected["probabilities"] = estimator.predict_proba(scaled).tolist()
    document["check"] = {"instances": rows, **expected}

    answer = api.predict(imported(api, document), rows)

    for field, values in expected.items():
        np.testing.assert_allclose(answer[field], values, rtol=1e-9, atol=1e-12)
    del document["scaler"]
    assert refused(api.post("/v1/models", json=document), 422, "scaler")["code"] == "check_failed"


def test_one_against_the_rest_is_a_multilabel_model(api):
    rows, species = load_iris(return_X_y=True)
    estimator = OneVsRestClassifier(LogisticRegression()).fit(rows, np.c_[species == 1, species > 0])
    document = {
        "kind": "multilabel",
        "inputs": list("abcd"),
        "classes": ["middle", "large"],
        "coefficients": [each.coef_[0].tolist() for each in estimator.estimators_],
        "intercept": [each.intercept_[0] for each in estimator.estimators_],
        "check": {"instances": rows.tolist(), "predictions": estimator.predict(rows).tolist()},
    }
    answer = api.predict(imported(api, document), rows.tolist())
    np.testing.assert_allclose(answer["probabilities"], estimator.predict_proba(rows), atol=1e-12)


def test_an_imported_model_is_described_and_deployed_like_any_other(api):
    model = ok(api.post("/v1/models", json={**LINE, "name": "rent"}), 201)
    estimates = {row["term"]: row["estimate"] for row in model["coefficients"]}
    assert (model["name"], estimates) == ("rent", {"(intercept)": 12, "area": 3.2, "age": -1.1})
    assert api.predict(api.deploy(model), [{"age": 2, "area": 30}])["predictions"] == [pytest.approx(105.8)]


@pytest.mark.parametrize(
    ("document", "mention"),
    [
        ({**LINE, "coefficients": [1]}, "1 coefficients"),
        ({**LINE, "coefficients": []}, "0 coefficients"),
        ({**LINE, "coefficients": [[1, 2], [3, 4]]}, "not 2"),
        ({**LINE, "coefficients": [1, "2"]}, "coefficients"),
        ({**LINE, "coefficients": [1, float("nan")]}, "not JSON"),
        ({**LINE, "coefficients": [1, 1e300]}, "too large"),
        ({**LINE, "intercept": [1, 2]}, "2 intercepts"),
        ({**LINE, "inputs": ["a", "a"]}, "'a' appears 2 times"),
        ({**LINE, "inputs": [], "coefficients": []}, "inputs"),
        ({**LINE, "classes": [0, 1]}, "no `classes`"),
        ({**LINE, "scaler": {"mean": [0], "scale": [1, 1]}}, "1 means"),
        ({**LINE, "scaler": {"mean": [], "scale": [1, 1]}}, "0 means"),
        ({**LINE, "scaler": {"mean": None, "scale": [1, 0]}}, "'age' is 0.0"),
        ({**LINE, "scaler": {"mean": None, "scale": [1, 1e-320]}}, "too large"),
        ({**LINE, "pickle": "gASV"}, "no such field"),
        ({**LINE, "check": {"instances": [[30, 2]]}}, "`predictions`"),
        ({**LINE, "check": {"instances": [[30, 2]], "predictions": [105.81]}}, "105.81"),
        ({**LINE, "check": {"instances": [[30, 2]], "predictions": [1, 2]}}, "shape"),
        ({**LINE, "check": {"instances": [[30, "old"]], "predictions": [1]}}, "'age' is 'old'"),
        ({**LINE, "check": {"instances": [[30, 10**400]], "predictions": [1]}}, "not JSON"),
        ({**LINE, "check": {"instances": [[30]], "predictions": [1]}}, "has 1 values"),
        ({**COIN, "classes": [1, 2, 3]}, "softmax"),
        ({**COIN, "classes": [1, 1.0]}, "appears 2 times"),
        ({**COIN, "classes": [1, "a"]}, "all text"),
        ({**COIN, "classes": [1, 2**63]}, "too large"),
        ({**COIN, "classes": ["a", "\ud800"]}, "not JSON"),
        ({**COIN, "class_weights": [1, 0]}, "positive"),
        ({**COIN, "check": {"instances": [[30, 2]], "predictions": ["no"]}}, "'yes' here"),
        ({**COIN, "check": {"instances": [[30, 2]], "probabilities": [0.9]}}, "0.9"),
        ([LINE], "The body"),
    ],
)
def test_an_unsound_document_is_refused(api, document, mention):
    refused(api.post("/v1/models", content=json.dumps(document)), 422, mention)


def test_a_pickle_is_refused(api):
    refused(
        api.post("/v1/models", content=b"\x80\x04\x95\x05\x00\x00\x00\x00\x00\x00\x00K\x01."), 422, "JSON"
    )


@pytest.fixture(scope="module")
def records():
    random = np.random.default_rng(0)
    return [
        {
            "x": None if row % 9 == 0 else random.lognormal(),
            "plan": [None, "basic", "plus"][row % 3],
            "y": bool(random.random() < 0.4),
        }
        for row in range(90)
    ]


@pytest.fixture(scope="module")
def original(api, records):
    options = {"transforms": {"x": "log"}, "interactions": [["x", "plan"]], "class_weight": "balanced"}
    return f"/v1/models/{api.train(json.dumps(records), 'y', 'logistic', link='probit', **options)['id']}"


def test_an_export_imports_to_the_same_bits(api, original, records):
    document = ok(api.get(f"{original}/export", params={"format": "json"}))
    twin = imported(api, document)
    rows = [*records, {"x": 2, "plan": "new"}]
    before, after = (api.predict(path, rows, explain=True) for path in (original, twin))
    assert {**before, "model": None} == {**after, "model": None}
    assert ok(api.get(f"{twin}/export")) == document


def places(value, path=()):
    yield path
    parts = value.items() if isinstance(value, dict) else enumerate(value[:2]) if type(value) is list else ()
    for key, part in parts:
        yield from places(part, (*path, key))


def test_no_edit_of_an_export_is_taken_and_then_fails(api, original, records):
    document = ok(api.get(f"{original}/export"))
    values = [None, -1, 0, 7, 1e308, "", "x", [], [0.5], True]
    random, statuses = np.random.default_rng(0), []
    for *path, last in list(places(document["model"], ("model",))):
        for choice in random.choice(len(values), 3, replace=False):
            part = edited = copy.deepcopy(document)
            for key in path:
                part = part[key]
            part[last] = values[choice]
            answer = api.post("/v1/models", json=edited)
            statuses.append(answer.status_code)
            if answer.is_success:
                model = f"/v1/models/{answer.json()['id']}"
                used = api.post(f"{model}/predict", json={"instances": records[:4], "explain": True})
                assert used.status_code in (200, 422), (path, last, values[choice])
                ok(api.get(f"{model}/export", params={"format": "json"}))
                assert api.get(f"{model}/export", params={"format": "sql"}).is_success
    assert set(statuses) == {201, 422}
