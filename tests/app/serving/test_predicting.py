import gzip

import numpy as np
import pytest
from scipy.special import logit

from tests.app.training.documents import by_term
from tests.support.service import ok, refused

ROW = {"x": 2, "gappy": 0.5, "member": True, "zip": "00501", "plan": "Gold", "rank": 2, "smoker": "Yes"}


@pytest.fixture(scope="module")
def table():
    random, rows = np.random.default_rng(0), 400
    columns = {
        "x": random.normal(size=rows),
        "gappy": [
            None if at % 9 == 0 else value for at, value in enumerate(random.normal(size=rows).tolist())
        ],
        "member": (random.random(rows) < 0.5).tolist(),
        "zip": random.choice(["00501", "02134", "90210"], rows).tolist(),
        "plan": random.choice(["Gold", "Basic", "Free"], rows, p=[0.2, 0.3, 0.5]).tolist(),
        "rank": random.integers(1, 4, rows),
        "smoker": random.choice(["Yes", "No"], rows).tolist(),
    }
    score = columns["x"] + np.array(columns["member"]) + (np.array(columns["plan"]) == "Gold")
    return columns | {"y": (score + random.logistic(size=rows) > 0.5).astype(int)}


@pytest.fixture(scope="module")
def model(api, table):
    return api.train(table, "y", "logistic", categorical=["rank"], interactions=[["x", "plan"]], test_size=0)


@pytest.fixture(scope="module")
def path(api, model):
    return api.deploy(model)


def probability(api, path, **changes):
    return api.predict(path, [ROW | changes])["probabilities"][0][1]


def test_an_answer_follows_from_the_published_coefficients(api, model, path):
    answer = api.predict(path, [ROW])
    terms = {"(intercept)": 1, "x": 2, "gappy": 0.5, "member": 1, "x*plan=Gold": 2}
    terms |= dict.fromkeys(["zip=00501", "plan=Gold", "rank=2", "smoker=Yes"], 1)
    estimates = {row["term"]: row["estimate"] for row in model["coefficients"]}
    score = sum(estimates[term] * value for term, value in terms.items())
    assert logit(answer.pop("probabilities")[0]) == pytest.approx([-score, score], rel=1e-9)
    fixed = {"classes": [0, 1], "threshold": 0.5, "revision": 1, "model": model["id"], "warnings": []}
    assert answer == {"predictions": [int(score >= 0)], **fixed}


def test_predict_proba_and_a_bare_model_agree_with_predict(api, model, path):
    whole = api.predict(path, [ROW])
    partial = ok(api.post(f"{path}/predict_proba", json={"instances": [ROW]}))
    assert partial == {
        name: value for name, value in whole.items() if name not in ("predictions", "threshold")
    }
    assert api.predict(f"/v1/models/{model['id']}", [ROW]) == whole | {"revision": None}


@pytest.mark.parametrize(
    "changes",
    [
        {"x": 2.0},
        {"x": " 2 "},
        {"member": "TRUE"},
        {"member": 1},
        {"plan": " gold"},
        {"rank": "2.0"},
        {"rank": 2.0},
        {"smoker": True},
        {"ignored": [1]},
    ],
)
def test_values_are_read_as_in_a_file(api, path, changes):
    assert api.predict(path, [ROW | changes]) == api.predict(path, [ROW])


def test_a_row_scores_the_same_to_the_bit_in_any_company(api, path, cancer, cancer_model):
    reordered = dict(reversed(ROW.items()))
    answers = api.predict(path, [ROW | {"x": 9}, reordered, list(ROW.values())])["probabilities"]
    assert answers[1][1] == answers[2][1] == probability(api, path) != answers[0][1]
    rows = np.array(list(cancer.values())[:30]).T.tolist()
    bare = f"/v1/models/{cancer_model['id']}"
    together = api.predict(bare, rows)["probabilities"]
    assert [api.predict(bare, [row])["probabilities"][0] for row in rows[::30]] == together[::30]


@pytest.mark.parametrize(
    ("changes", "code", "mention"),
    [
        ({"member": "maybe"}, "invalid_value", "'member' is 'maybe'"),
        ({"x": "12..5"}, "invalid_value", "'x' is '12..5'"),
        ({"x": True}, "invalid_value", "'x' is True"),
        ({"plan": {"a": 1}}, "invalid_value", "'plan'"),
        ({"x": None}, "missing_value", "on_missing"),
        ({"plan": ""}, "missing_value", "'plan'"),
        ({"x": 1e308}, "unscorable_value", "'x' is 1e+308"),
    ],
)
def test_a_bad_value_is_named_with_its_row(api, path, changes, code, mention):
    response = api.post(f"{path}/predict", json={"instances": [ROW, ROW | changes]})
    assert refused(response, 422, "Row 1", mention)["code"] == code


def test_an_absent_key_is_named_with_its_near_spelling(api, path):
    row = {("Plann" if name == "plan" else name): value for name, value in ROW.items()}
    refused(api.post(f"{path}/predict", json={"instances": [row]}), 422, "'plan'", "'Plann'")


@pytest.mark.parametrize(
    ("body", "mention"),
    [
        ("", "not JSON"),
        ('{"instances": [[NaN]]}', "NaN"),
        ("[" * 100_000, "not JSON"),
        ("[]", "object"),
        ("{}", "instances"),
        ('{"instances": []}', "instances"),
        ('{"instances": {"x": 1}}', "instances"),
        ('{"instances": [1, 2]}', "Row 0 is 1"),
        ('{"instances": ["abcdefg"]}', "Row 0"),
        ('{"instances": [[1, 2]]}', "7 values"),
        ('{"instances": [[1]], "explian": true}', "explian"),
        ('{"instances": [[1]], "ids": [1, 2]}', "2 ids for 1"),
        ('{"instances": [[1]], "ids": [null]}', "ids"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_body_is_a_422(api, path, body, mention):
    refused(api.post(f"{path}/predict", content=body), 422, mention)


def test_null_takes_the_mean_and_its_own_term_where_training_had_gaps(api, path, table):
    mean = np.mean([value for value in table["gappy"] if value is not None])
    model = ok(api.get(f"/v1/models/{ok(api.get(path))['model']}"))
    gain = logit(probability(api, path, gappy=None)) - logit(probability(api, path, gappy=mean))
    assert gain == pytest.approx(by_term(model)["gappy=(missing)"], rel=1e-9)
    assert probability(api, path, gappy=" ") == probability(api, path, gappy=None) != probability(api, path)


def test_imputing_is_a_choice_that_warns(api, model, table):
    lenient = api.deploy(model, on_missing="impute")
    answer = api.predict(lenient, [ROW | {"x": None}])
    assert answer["probabilities"][0][1] == pytest.approx(probability(api, lenient, x=table["x"].mean()))
    assert [(warning["code"], warning["columns"]) for warning in answer["warnings"]] == [
        ("missing_value", ["x"])
    ]


@pytest.mark.parametrize(("name", "unseen"), [("plan", "Platinum"), ("zip", 501)])
def test_an_unseen_level_scores_as_the_average_level(api, model, path, table, name, unseen):
    levels, counts = np.unique(table[name], return_counts=True)
    average = np.average(
        [logit(probability(api, path, **{name: str(level)})) for level in levels], weights=counts
    )
    answer = api.predict(path, [ROW, ROW | {name: unseen}])
    assert logit(answer["probabilities"][1][1]) == pytest.approx(average)
    [warning] = answer["warnings"]
    assert warning["columns"] == [name] and f"{unseen!r} in row 1" in warning["message"]
    strict = api.deploy(model, on_unseen="reject")
    refused(api.post(f"{strict}/predict", json={"instances": [ROW | {name: unseen}]}), 422, repr(unseen))


def test_explanations_sum_to_the_score_and_average_to_nothing(api, path, table):
    rows = [{name: np.asarray(table[name], object)[at] for name in ROW} for at in range(400)]
    answer = api.predict(path, rows, explain=True)
    parts = np.array([list(only["contributions"].values()) for [only] in answer["explanations"]])
    [first] = answer["explanations"][0]
    assert (first["output"], list(first["contributions"])) == (1, list(ROW))
    assert first["base"] + parts.sum(axis=1) == pytest.approx(logit(np.array(answer["probabilities"])[:, 1]))
    assert np.abs(parts.mean(axis=0)).max() < 1e-12 < parts.std(axis=0).min()


@pytest.mark.parametrize(
    ("last", "mention"),
    [
        ([True] + [1] * 29, "True"),
        ([None] + [1] * 29, "missing"),
        ([[1]] + [1] * 29, "[1]"),
        ([[], [1, 1]] + [1] * 28, "[]"),
        ([1e308] + [1] * 29, "too large"),
        ([1] * 29, "29 values"),
        ("x" * 30, "'xxx"),
    ],
)
def test_a_large_request_is_checked_as_strictly_as_a_small_one(api, cancer_model, last, mention):
    body = {"instances": [[1.5] * 30] * 200 + [last]}
    refused(api.post(f"/v1/models/{cancer_model['id']}/predict", json=body), 422, "Row 200", mention)


@pytest.mark.parametrize(
    "form",
    [
        '{"instances": ROWS, "ids": ' + "[" * 300 + "]" * 300 + "}",
        '{"explain": 3, "instances": ROWS, "explain": true}',
        '\ufeff{"instances": ROWS}',
    ],
    ids=["nested", "repeated", "marked"],
)
def test_odd_json_is_taken_alike_at_any_size(api, cancer_model, form):
    path = f"/v1/models/{cancer_model['id']}/predict"
    small, large = (api.post(path, content=form.replace("ROWS", str([[1.5] * 30] * n))) for n in (1, 200))
    assert small.status_code == large.status_code < 500
    assert small.json().keys() == large.json().keys()


def test_many_rows_are_read_as_each_is_alone(api, path):
    odd = [{"x": "2.5"}, {"x": "$3"}, {"gappy": None}, {"member": 0}, {"member": "yes"}, {"rank": 3.0}]
    odd += [{"rank": 1}, {"rank": True}, {"plan": "FREE"}, {"plan": "Platinum"}, {"smoker": False}]
    alone = [probability(api, path, **changes) for changes in odd]
    together = api.predict(path, [ROW | changes for changes in odd] * 20)["probabilities"]
    assert [positive for _, positive in together] == alone * 20
    assert alone[6] != alone[7]  # In Python, True is 1.


def test_a_large_request_keeps_its_ids_and_every_digit_of_a_level(api):
    codes = [2**53, 2**53 + 1]
    table = {"code": [f"{code}" for code in codes] * 10, "x": np.arange(20.0) // 2, "y": [0.0, 9.0] * 10}
    path = api.deploy(api.train(table, "y", "linear", categorical=["code"], test_size=0))
    ids = [f"[{at}]" for at in range(400)]
    answer = api.predict(path, [[code, 0.123456789] for code in codes] * 200, ids=ids)
    assert answer["predictions"] == pytest.approx([0, 9] * 200, abs=1e-9)
    assert ok(api.get(f"{path}/predictions/[399]"))["prediction"] == pytest.approx(9)


def test_a_softmax_stays_finite_and_then_refuses(api):
    x = np.arange(60.0)
    model = api.train({"x": x + 0.5, "y": ["a"] * 20 + ["b"] * 20 + ["c"] * 20}, "y", "softmax")
    path = f"/v1/models/{model['id']}"
    answer = api.predict(path, [[1e6], [-1e6]], explain=True)
    assert (answer["predictions"], answer["probabilities"]) == (["c", "a"], [[0, 0, 1], [1, 0, 0]])
    assert [entry["output"] for entry in answer["explanations"][0]] == ["a", "b", "c"]
    refused(api.post(f"{path}/predict", json={"instances": [[1], [1e308]]}), 422, "Row 1", "'x'")


def test_a_regression_transforms_raw_values_and_has_no_probabilities(api):
    x = np.linspace(1, 9, 30)
    path = api.deploy(api.train({"x": x, "y": 3 * np.log(x)}, "y", "linear", transforms={"x": "log"}))
    answer = api.predict(path, [{"x": 20}])
    assert answer["predictions"] == pytest.approx([3 * np.log(20)])
    assert not answer.keys() & {"probabilities", "classes", "threshold"}
    refused(api.post(f"{path}/predict_proba", json={"instances": [[1]]}), 422, "regression")
    refused(api.post(f"{path}/predict", json={"instances": [[1], [-2]]}), 422, "Row 1", "log(x)")


def test_a_body_past_the_limit_is_a_413_however_it_comes(api, path):
    body = b" " * (9 * 2**20)
    for route in (f"{path}/predict", "/v1/jobs"):
        refused(api.post(route, content=body), 413, "LINSERVE_MAX_BODY_BYTES")
        refused(api.post(route, content=iter([body])), 413)
        refused(api.post(route, content=gzip.compress(body), headers={"Content-Encoding": "gzip"}), 413)


def test_a_number_too_large_to_score_is_refused_alone_as_among_others(api):
    document = {"kind": "lasso", "inputs": ["a", "b"], "coefficients": [1, 0], "intercept": 0}
    path = api.deploy(ok(api.post("/v1/models", json=document)), on_missing="impute")
    for rows in ([[1, 1e200]], [[1, 1e200], [None, 1]]):
        refused(api.post(f"{path}/predict", json={"instances": rows}), 422, "Row 0", "too large")
