"""A request that cannot work is refused at once, in words that say what to change."""

import json

import numpy as np
import pytest

from tests.app.training.documents import by_term, customers, warned
from tests.support.service import ok, refused


@pytest.fixture(scope="module")
def dataset(api):
    features, targets = customers()
    extras = {"verdict": ["fraud", "ok"] * 150, "same": ["a"] * 300, "on": ["2024-01-05", "2024-02-01"] * 150}
    return api.upload(features | targets | extras | {"huge": features["age"] * 1e80})


def post(api, dataset, **fields):
    return api.post(
        "/v1/jobs", json={"dataset": dataset["id"], "target": "left", "kind": "logistic", **fields}
    )


@pytest.mark.parametrize(
    ("fields", "code", "mentions"),
    [
        ({"target": "Lefft"}, "unknown_column", ["'Lefft'", "Did you mean 'left'"]),
        ({"features": ["age", "icnome"]}, "unknown_column", ["`features`", "'income'"]),
        ({"exclude": ["zzz"]}, "unknown_column", ["'zzz'", "'age'"]),
        ({"split": {"group": "plans"}}, "unknown_column", ["'plan'"]),
        ({"kind": None}, "invalid_request", ["`kind`"]),
        ({"target": "verdict"}, "positive_class_required", ["`positive_class`", "'fraud' and 'ok'"]),
        ({"target": "verdict", "positive_class": "bad"}, "unknown_label", ["'bad'", "'fraud'"]),
        ({"target": "same"}, "one_class", ["'same'", "'a'"]),
        ({"target": "tier"}, "invalid_target", ["'mid'", "softmax"]),
        ({"target": "tier", "kind": "ridge"}, "invalid_target", ["'tier'", "softmax"]),
        ({"target": "spend", "kind": "softmax"}, "too_many_classes", ["'spend'", "linear"]),
        ({"target": ["left", "called"]}, "invalid_target", ["multilabel"]),
        ({"target": ["left", "tier"], "kind": "multilabel"}, "invalid_target", ["'tier'", "0/1"]),
        ({"features": ["age", "left"]}, "target_as_feature", ["'left'"]),
        ({"features": []}, "no_features", []),
        ({"features": ["on"], "transforms": {"on": "log"}}, "not_a_number", ["'on'"]),
        ({"alpha": 1}, "inapplicable_field", ["`alpha`", "`C`"]),
        ({"kind": "ridge", "alpha": [0, 1]}, "invalid_request", ["cannot take 0", "1e-8"]),
        ({"target": "tier", "kind": "softmax", "positive_class": "top"}, "inapplicable_field", ["has 3"]),
        (
            {"kind": "softmax", "positive_class": 1, "reference": {"left": 1}},
            "invalid_request",
            ["`reference`", "`positive_class`"],
        ),
        ({"learning_rate": 0.1, "solver": "newton"}, "inapplicable_field", ["gradient_descent"]),
        ({"l1_ratio": 0.2, "penalty": "l2"}, "inapplicable_field", ["`l1_ratio`"]),
        ({"C": "auto", "folds": 0}, "needs_folds", ["`C`"]),
        ({"folds": 1}, "invalid_split", ["`folds`"]),
        ({"split": {"time": "plan"}}, "invalid_split", ["'plan'"]),
        ({"class_weight": {"2": 3}}, "unknown_label", ["`class_weight`", "0 and 1"]),
        ({"sample_weight": "plan"}, "not_a_number", ["'plan'"]),
        ({"transforms": {"noise": "log"}}, "outside_domain", ["'noise'", "log"]),
        ({"transforms": {"plan": "sqrt"}}, "not_a_number", ["'plan'"]),
        ({"reference": {"plan": "gold"}, "penalty": "none"}, "unknown_label", ["'gold'", "'basic'"]),
        ({"reference": {"age": 30}}, "not_a_category", ["`categorical`"]),
        ({"exclude": ["age"], "interactions": [["age", "plan"]]}, "not_a_feature", ["'age'"]),
        ({"degree": 2}, "too_large", ["'huge'", "degree 2"]),
        (
            {"categorical": ["age", "income", "noise"], "interactions": [["age", "income", "noise"]]},
            "too_many_terms",
            ["'income'", "27,000,000"],
        ),
    ],
)
def test_refusals(api, dataset, fields, code, mentions):
    assert refused(post(api, dataset, **fields), 422, *mentions)["code"] == code


@pytest.mark.parametrize(
    "fields", [{"C": 0}, {"C": True}, {"test_size": 1}, {"degree": 0}, {"alpah": 1}, {"C": []}]
)
def test_malformed_fields_are_named(api, dataset, fields):
    refused(post(api, dataset, **fields), 422, *fields)


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "ridge", "penalty": "l2"},
        {"kind": "lasso", "l1_ratio": 1},
        {"kind": "linear", "penalty": "none", "alpha": 0},
        {"penalty": "none", "C": 1},
        {"degree": None, "seed": None},
    ],
)
def test_fields_that_restate_the_fit_are_accepted(api, dataset, fields):
    ok(post(api, dataset, features=["age"], **fields), 202)


def test_refusals_give_a_remedy_that_can_be_read(api, dataset):
    refused(post(api, dataset, kind="ridge", penalty="l1"), 422, "`penalty`")
    refused(post(api, dataset, C=0), 422, "should be greater than 0,")
    refused(post(api, api.upload("x,left\n1,male\n2,female\n3,NA\n")), 422, "`na=NA`")


def test_what_does_not_exist_is_a_404(api, dataset):
    for fields in {"dataset": "ds_none"}, {"test_dataset": "ds_none"}, {"like": "mdl_none"}:
        refused(
            api.post(
                "/v1/jobs", json={"dataset": dataset["id"], "target": "left", "kind": "logistic"} | fields
            ),
            404,
            "_none",
        )


def test_terms_and_memory_are_limited_before_anything_is_made(api):
    wide = api.upload(
        {f"x{at}": np.sin(np.arange(300) * (at + 1)) for at in range(300)} | {"y": np.arange(300) % 100}
    )
    deep, broad = (post(api, wide, target="y", kind="softmax", degree=degree) for degree in (4, 2))
    assert refused(deep, 422, "300 number columns at degree 4")["code"] == "too_many_terms"
    assert refused(broad, 422, "45,450 terms", "100 classes of 'y'", "GiB")["code"] == "too_large"


def test_a_column_of_numbers_with_a_slip_is_never_a_category_or_dropped(api):
    dataset = api.upload(
        "price,x,left\n" + "".join(f"{at / 8},{at % 7},{at % 2}\n" for at in range(999)) + "12..5,1,0\n"
    )
    assert (
        refused(post(api, dataset), 422, "'price'", "line 1001", "'12..5'", "`exclude`")["code"]
        == "stray_value"
    )
    refused(post(api, dataset, target="price", kind="linear"), 422, "'12..5'")
    assert list(by_term(api.train(dataset, "left", "logistic", exclude=["price"]))) == ["(intercept)", "x"]


@pytest.mark.parametrize(("weight", "mention"), [(-1, "is -1 in row 3"), (None, "is missing in row 3")])
def test_a_bad_weight_is_named_with_its_row(api, weight, mention):
    job = api.job({"x": [5, 1, 3], "w": [1, 2, weight], "y": [1, 2, 4]}, "y", "linear", sample_weight="w")
    assert (job["status"], job["error"]["code"]) == ("failed", "invalid_weights")
    assert mention in job["error"]["detail"]


def test_a_test_dataset_must_have_the_inputs_and_values_that_can_be_scored(api):
    dataset, fields = (
        api.upload({"size": [1, 4, 9, 5], "left": [0, 1, 0, 1]}),
        {"transforms": {"size": "log"}},
    )
    misnamed, negative = (api.upload({name: [2, -3], "left": [0, 1]})["id"] for name in ("Size", "size"))
    refused(post(api, dataset, test_dataset=misnamed), 422, misnamed, "'Size'")
    detail = api.job(dataset, "left", "logistic", test_dataset=negative, **fields)["error"]["detail"]
    assert "row 2, 'size' is -3" in detail


def test_like_retrains_with_the_same_inputs_and_chooses_afresh(api):
    def month(seed):
        features, targets = customers(seed=seed)
        return features | {"band": np.arange(300) % 3, "left": np.where(targets["left"], "gone", "here")}

    fields = {
        "positive_class": "gone",
        "C": "auto",
        "exclude": ["noise"],
        "categorical": ["band"],
        "folds": 3,
    }
    first = api.train(month(0), "left", "logistic", transforms={"income": "log"}, **fields)
    later = api.upload(dict(reversed(month(1).items())) | {"new": np.sin(np.arange(300))})

    def like(**fields):
        job = ok(api.post("/v1/jobs?wait=60", json={"dataset": later["id"], "like": first["id"], **fields}))
        return ok(api.get(f"/v1/models/{job['model']}"))

    second = like()
    assert list(by_term(second)) == list(by_term(first))
    assert [input["name"] for input in second["inputs"]] == [input["name"] for input in first["inputs"]]
    assert (second["classes"], second["request"]["C"], second["fit"]["folds"]) == (
        ["here", "gone"],
        "auto",
        3,
    )
    assert second["path"] != first["path"]
    changed = like(penalty="none", exclude=["income"])
    assert changed["request"]["C"] is None
    assert "log(income)" not in by_term(changed)
    worded = api.upload(month(1) | {"age": ["young", "old"] * 150})
    refused(api.post("/v1/jobs", json={"dataset": worded["id"], "like": first["id"]}), 422, "'age'")


def test_a_models_request_makes_the_same_model_again(api, dataset):
    first = api.train(
        dataset, "tier", "softmax", features=["age", "plan"], penalty="none", reference={"tier": "mid"}
    )
    again = api.train(
        dataset, **{name: value for name, value in first["request"].items() if name != "dataset"}
    )
    assert again["coefficients"] == first["coefficients"]
    assert {c["output"] for c in first["coefficients"]} == {"low", "top"}


def test_a_reference_under_a_penalty_is_pointed_out(api, dataset):
    model = api.train(dataset, "left", "logistic", features=["plan"], reference={"plan": "pro"})
    assert warned(model, "reference_ignored")["columns"] == ["plan"]
    assert len(by_term(model)) == 4


@pytest.mark.parametrize(("no", "yes"), [("2", "10"), ("false", "true"), ("1.0", "2.0")])
def test_labels_that_the_file_typed_as_strings_stay_strings(api, no, yes):
    table = {"x": [str(n) for n in range(40)], "y": [yes if n + n % 7 > 22 else no for n in range(40)]}
    text = "x,y\n" + "".join(f"{x},{y}\n" for x, y in zip(*table.values(), strict=True))
    fields = {"positive_class": yes, "class_weight": {yes: 2}, "test_dataset": api.upload(text)["id"]}
    model, plain = (api.train(each, "y", "logistic", **fields) for each in (table, text))
    assert (model["classes"], model["fit"]["test_rows"]) == ([no, yes], 40)
    assert (by_term(model), plain["classes"]) == (by_term(plain), [json.loads(no), json.loads(yes)])
    path = api.deploy(model)
    answer = ok(api.post(f"{path}/predict", json={"instances": [[0], [39]], "ids": ["a", "b"]}))
    assert answer["predictions"] == [no, yes]
    ok(api.post(f"{path}/feedback", json={"ids": ["a", "b"], "labels": [no, yes]}))


def test_what_can_mean_only_one_thing_is_accepted(api, dataset):
    fields = {"features": ["age", "plan"], "exclude": ["plan"], "categorical": ["plan"], "learning_rate": 0.1}
    model = api.train(dataset, "verdict", "softmax", positive_class="fraud", **fields)
    assert (model["classes"], model["request"]["solver"]) == (["ok", "fraud"], "gradient_descent")
    assert list(by_term(model)) == ["(intercept)", "age"]
