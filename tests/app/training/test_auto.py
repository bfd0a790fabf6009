"""`"terms": "auto"`, and dates and texts as inputs, wherever a model is used."""

import io

import numpy as np
import polars as pl
import pytest
from scipy.special import logit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from models.features.words import tokens
from tests.app.training.documents import ALL_ROWS, by_term, codes, customers, served, warned
from tests.app.training.orders import INPUTS, orders, records
from tests.support.service import eventually, ok, refused

TABLE, _ = orders()
NEW, TRUTH = orders(1000, seed=1)


@pytest.fixture(scope="module")
def dataset(api):
    return api.upload(TABLE)


@pytest.fixture(scope="module")
def model(api, dataset):
    return api.train(dataset, "late", "logistic", terms="auto", exclude=["days", "calls", "tier", "large"])


def effects(api, model, *names):
    return ok(api.get(f"/v1/models/{model['id']}/effects", params={"input": names}))["effects"]


def test_it_finds_the_curve_the_gap_the_pair_the_hour_and_the_word(api, dataset, model):
    assert [input["type"] for input in model["inputs"]][-2:] == ["datetime", "text"]
    assert (model["converged"], model["pairs"]) == (True, [["size", "plan"]])
    found = served(api, model, NEW)[:, 1]
    assert np.abs(found - TRUTH).mean() < 0.075
    linear = api.train(dataset, "late", "logistic", features=INPUTS[:5])
    assert np.abs(served(api, linear, NEW)[:, 1] - TRUTH).mean() > 0.15
    assert warned(linear, "curves_would_help")["columns"] == ["size"]
    assert model["importance"][0]["input"] == "size"
    assert {each["input"]: each["importance"] for each in model["importance"]}["noise"] < 0.08
    assert model["metrics"]["cv"]["roc_auc"] == pytest.approx(roc_auc_score(NEW["late"], found), abs=0.025)


@pytest.mark.parametrize(
    ("target", "kind", "options", "metric"),
    [
        ("days", "ridge", {}, "r2"),
        ("calls", "poisson", {}, "d2"),
        ("calls", "tweedie", {"split": {"time": "placed"}}, "d2"),
        ("tier", "softmax", {}, "roc_auc"),
        (["late", "large"], "multilabel", {}, "roc_auc"),
        ("late", "logistic", {"link": "probit", "class_weight": "balanced"}, "roc_auc"),
    ],
)
def test_every_family_gains(api, dataset, target, kind, options, metric):
    auto, linear = (
        api.train(dataset, target, kind, features=INPUTS, terms=t, **options) for t in ("auto", "linear")
    )
    assert auto["converged"] and linear["converged"] and ["size", "plan"] in auto["pairs"]
    for rows in ("cv", "test"):
        assert auto["metrics"][rows][metric] > linear["metrics"][rows][metric] + 0.05


@pytest.mark.parametrize("seed", range(3))
def test_where_lines_are_right_little_is_lost(api, seed):
    features, targets = customers(5300, seed)
    dataset = api.upload(features | {"income": np.log(features["income"])} | targets)
    common = {"features": list(features), "test_size": 0.94, "folds": 0}
    auto, linear = (
        api.train(dataset, "left", "logistic", terms=each, **common) for each in ("auto", "linear")
    )
    assert auto["pairs"] == []
    assert auto["metrics"]["test"]["log_loss"] < 1.02 * linear["metrics"]["test"]["log_loss"]


def test_out_of_fold_scores_of_noise_show_no_skill(api):
    areas = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        table = {f"x{at}": random.normal(size=400) for at in range(40)} | {"y": random.integers(2, size=400)}
        model = api.train(table, "y", "logistic", terms="auto", test_size=0)
        areas.append(model["metrics"]["cv"]["roc_auc"])
        assert model["pairs"] == [] and "no_skill" in codes(model)
    assert np.mean(areas) < 0.53


def test_the_test_rows_shape_nothing(api, dataset):
    common = {"features": INPUTS, "terms": "auto", "folds": 0}
    tested = api.train(dataset, "late", "logistic", test_dataset=api.upload(NEW)["id"], **common)
    assert (
        tested["coefficients"]
        == api.train(dataset, "late", "logistic", test_size=0, **common)["coefficients"]
    )


@pytest.mark.parametrize("features", [INPUTS, ["score", "noise"]])
def test_folds_do_not_change_the_model(api, dataset, features):
    models = [api.train(dataset, "days", "ridge", features=features, terms="auto", folds=n) for n in (0, 5)]
    assert by_term(models[0]) == pytest.approx(by_term(models[1]), abs=1e-4)


def test_pairs_can_be_forbidden_or_named(api, dataset):
    common = {"features": INPUTS, "terms": "auto", "max_pairs": 0, "folds": 0}
    assert api.train(dataset, "late", "logistic", **common)["pairs"] == []
    named = api.train(dataset, "late", "logistic", interactions=[["noise", "member"]], **common)
    assert named["pairs"] == [["member", "noise"]]


@pytest.mark.parametrize("terms", ["linear", "auto"])
def test_a_monotone_input_never_moves_the_other_way(api, dataset, terms):
    signs = {"size": "increasing", "score": "decreasing", "member": "increasing"}
    model = api.train(dataset, "late", "logistic", features=INPUTS, terms=terms, monotone=signs)
    assert model["converged"]
    grids = {
        "size": np.linspace(-3, 3, 61).tolist(),
        "score": np.linspace(3, -3, 61).tolist(),
        "member": [False, True],
    }
    for row in records(NEW)[:10]:
        for name, grid in grids.items():
            answer = api.predict(f"/v1/models/{model['id']}", [row | {name: value} for value in grid])
            rises = np.diff(np.array(answer["probabilities"])[:, 1])
            assert rises.min() > -1e-12
            assert name != "size" or terms == "linear" or rises.sum() > 0.02


def test_explanations_add_up_and_average_to_the_importance(api, dataset):
    model = api.train(dataset, "late", "logistic", features=INPUTS, terms="auto", **ALL_ROWS)
    answer = api.predict(f"/v1/models/{model['id']}", records(TABLE), explain=True)
    parts = np.array([list(only["contributions"].values()) for (only,) in answer["explanations"]])
    scores = logit(np.array(answer["probabilities"])[:, 1])
    np.testing.assert_allclose(answer["explanations"][0][0]["base"] + parts.sum(axis=1), scores, atol=1e-9)
    np.testing.assert_allclose(parts.mean(axis=0), 0, atol=1e-9)
    expected = dict(zip(INPUTS, np.abs(parts).mean(axis=0), strict=True))
    assert {each["input"]: each["importance"] for each in model["importance"]} == pytest.approx(expected)


def test_effects_show_each_inputs_shape_and_rows(api, model):
    (score,) = effects(api, model, "score")
    *knots, gap = score["points"]
    assert gap["at"] == [None] and gap["rows"] == pytest.approx(0.15 * 2400, rel=0.15)
    assert sum(point["rows"] for point in score["points"]) == pytest.approx(2400, abs=1)
    slope = np.polyfit(
        [point["at"][0] for point in knots], [point["contributions"][0] for point in knots], 1
    )[0]
    assert slope == pytest.approx(0.5, abs=0.15)
    row = records(NEW)[0] | {"score": knots[3]["at"][0]}
    ((explained,),) = api.predict(f"/v1/models/{model['id']}", [row], explain=True)["explanations"]
    assert [explained["contributions"]["score"]] == pytest.approx(knots[3]["contributions"])
    parts = {effect["axes"][0]: effect["points"] for effect in effects(api, model, "placed")}
    assert list(parts) == ["placed", "hour(placed)", "weekday(placed)", "day_of_year(placed)"]
    assert parts["hour(placed)"][3]["contributions"][0] - parts["hour(placed)"][15]["contributions"][0] > 1
    assert effects(api, model, "note")[0]["points"][0]["at"][0].startswith("refu")
    (pair,) = effects(api, model, "plan", "size")
    assert pair["axes"] == ["size", "plan"] and len(pair["points"][0]["at"]) == 2
    path = f"/v1/models/{model['id']}/effects"
    refused(api.get(path, params={"input": ["noise", "size"]}), 422, "no effect together")
    refused(api.get(path, params={"input": "sise"}), 422, "'sise'")


def test_a_row_gets_one_answer_alone_in_a_batch_in_a_tensor_and_after_an_export(api, model):
    path = api.deploy(model)
    rows = records(NEW)
    expected = api.predict(path, rows)["probabilities"]
    assert [api.predict(path, [row])["probabilities"][0] for row in rows[:20]] == expected[:20]
    file = pl.DataFrame(NEW, strict=False).with_columns(
        pl.col("placed").str.to_datetime().dt.strftime("%d/%m/%Y %H:%M")
    )
    job = ok(api.post(f"{path}/batches?wait=60", json={"dataset": api.upload(file.write_csv())["id"]}))
    result = pl.read_parquet(io.BytesIO(api.get(f"/v1/jobs/{job['id']}/result?format=parquet").content))
    assert result.select("probability_0", "probability_1").to_numpy().tolist() == expected
    name = path.rpartition("/")[2]
    tensors = [
        each | {"shape": [len(rows)], "data": [row[each["name"]] for row in rows]}
        for each in ok(api.get(f"/v2/models/{name}"))["inputs"]
    ]
    outputs = ok(
        api.post(f"/v2/models/{name}/infer", json={"inputs": tensors, "outputs": [{"name": "predict_proba"}]})
    )
    assert outputs["outputs"][0]["data"] == np.ravel(expected).tolist()
    copy = ok(api.post("/v1/models", content=api.get(f"/v1/models/{model['id']}/export?format=json").content))
    assert api.predict(f"/v1/models/{copy['id']}", rows)["probabilities"] == expected
    refused(api.get(f"/v1/models/{model['id']}/export?format=sql"), 422, "'note' is free text")


def test_drift_and_a_shadow_see_dates_and_texts(api, dataset, model):
    again = api.train(dataset, "late", "logistic", like=model["id"])
    assert again["coefficients"] == model["coefficients"]
    path = api.deploy(model, shadow=again["id"])
    later = [
        row | {"placed": "2030-01-01", "size": row["size"] + 2, "note": row["note"] * 3}
        for row in records(NEW)
    ]
    api.predict(path, later)
    traffic = eventually(lambda: (found := ok(api.get(f"{path}/traffic")))["rows"] and found)
    assert [each["name"] for each in traffic["inputs"] if each["drifted"]] == ["size", "note"]
    assert (traffic["shadow"]["rows"], traffic["shadow"]["agreement"]) == (1000, 1)


@pytest.mark.parametrize(
    ("change", "mention"),
    [
        ({"placed": "01/02/2024"}, "day or the month"),
        ({"placed": 20240131}, "not a date"),
        ({"placed": None}, "missing"),
        ({"note": ["a"]}, "not a text"),
    ],
)
def test_a_doubtful_value_is_refused(api, model, change, mention):
    instances = [records(NEW)[0] | change]
    refused(api.post(f"/v1/models/{model['id']}/predict", json={"instances": instances}), 422, mention)


def test_with_linear_terms_a_named_text_is_scikit_learns_tf_idf(api, dataset):
    model = api.train(dataset, "late", "logistic", features=["note"], C=3, **ALL_ROWS)
    words = TfidfVectorizer(analyzer=tokens, min_df=2, sublinear_tf=True).fit(TABLE["note"])
    oracle = LogisticRegression(C=3, solver="newton-cholesky", tol=1e-12)
    oracle.fit(words.transform(TABLE["note"]), TABLE["late"])
    np.testing.assert_allclose(
        served(api, model, NEW), oracle.predict_proba(words.transform(NEW["note"])), atol=1e-6
    )
    assert len(model["coefficients"]) == 101 and by_term(model)["note:refund"] > 0.5


def test_with_linear_terms_a_named_date_gives_its_parts(api, dataset):
    model = api.train(dataset, "days", "linear", features=["placed"])
    assert "collinear" not in codes(model) and "hour(placed)=0" not in by_term(model)
    assert by_term(model)["hour(placed)=12"] == pytest.approx(
        -1.5, abs=3 * by_term(model, "std_error")["hour(placed)=12"]
    )
    assert "weekday(placed)=Sunday" in by_term(model)


def test_a_date_as_a_category_is_found_in_any_spelling(api):
    model = api.train(
        "day,y\n" + "13/01/2024,1\n14/01/2024,5\n" * 5, "y", "linear", categorical=["day"], **ALL_ROWS
    )
    assert model["inputs"][0]["levels"] == ["2024-01-13", "2024-01-14"]
    answer = api.predict(f"/v1/models/{model['id']}", [["14/01/2024"], ["2024-01-13T00:00:00Z"]])
    assert (answer["predictions"], answer["warnings"]) == (pytest.approx([5, 1]), [])


def test_text_without_spaces_is_text(api):
    random = np.random.default_rng(0)
    y = random.integers(2, size=400)
    texts = [
        "".join(random.choice(list("我的你他是在有这个了不们"), 12)) + ["退款", "款退"][each] for each in y
    ]
    assert (
        api.train({"text": texts, "y": y}, "y", "logistic", terms="auto")["metrics"]["test"]["accuracy"]
        > 0.95
    )


@pytest.mark.parametrize(
    "table",
    [
        "x,y\n1,0\n2,1\n",
        "x,same,empty,y\n" + "".join(f"{n},7,,{int(n > 9)}\n" for n in range(20)),
        "x,y\n" + "".join(f"{n}e-200,{n % 2}\n{n}e100,1\n" for n in range(1, 30)),
        "plan,y\n" + "a,0\nb,1\n,1\n" * 9,
        "day,y\n" + "2024-01-01,0\n,1\n" * 9,
    ],
)
@pytest.mark.parametrize("kind", ["logistic", "ridge", "poisson"])
def test_odd_tables_still_give_a_sound_model(api, table, kind):
    model = api.train(table, "y", kind, terms="auto")
    assert model["converged"] and all(np.isfinite(list(by_term(model).values())))


@pytest.mark.parametrize(
    ("fields", "mention"),
    [
        *(
            ({name: value}, name)
            for name, value in {"C": 1, "alpha": 1, "penalty": "l2", "degree": 2}.items()
        ),
        ({"terms": "linear", "max_pairs": 3}, "max_pairs"),
        ({"monotone": {"plan": "increasing"}}, "'plan'"),
        ({"monotone": {"days": "increasing"}}, "not among the features"),
        ({"monotone": {"size": "increasing"}, "interactions": [["size", "plan"]]}, "turn its effect round"),
        ({"monotone": {"size": "increasing"}, "terms": "linear", "degree": 2}, "turn its effect round"),
        ({"monotone": {"size": "increasing"}, "kind": "softmax", "target": "tier"}, "softmax"),
        ({"interactions": [["size", "note"]]}, "'note'"),
    ],
)
def test_what_cannot_be_honoured_is_refused(api, dataset, fields, mention):
    request = {
        "dataset": dataset["id"],
        "target": "late",
        "kind": "logistic",
        "terms": "auto",
        "features": INPUTS,
    }
    refused(api.post("/v1/jobs", json=request | fields), 422, mention)


def test_among_many_numbers_the_telling_and_the_named_get_curves(api):
    x = np.random.default_rng(0).normal(size=(130, 1000))
    table = {f"x{at}": column for at, column in enumerate(x[1:])} | {
        "y": 3 * x[1] * x[2] + 2 * np.abs(x[3]) + x[0] / 9
    }
    model = api.train(table, "y", "ridge", terms="auto", interactions=[["x0", "x1"]])
    assert model["pairs"] == [["x0", "x1"]] and model["metrics"]["test"]["r2"] > 0.9
    assert "x2" not in by_term(model) and "x3" in by_term(model)


def test_a_model_like_an_import_keeps_its_curves_and_constraints(api, dataset):
    fields = {"features": INPUTS[:3], "terms": "auto", "monotone": {"score": "increasing"}}
    model = api.train(dataset, "late", "logistic", **fields)
    copy = ok(api.post("/v1/models", content=api.get(f"/v1/models/{model['id']}/export?format=json").content))
    assert api.train(dataset, "late", "logistic", like=copy["id"])["coefficients"] == model["coefficients"]


@pytest.mark.parametrize(("target", "kind"), [("late", "logistic"), ("days", "ridge")])
def test_the_unit_of_small_weights_does_not_matter(api, target, kind):
    dataset = api.upload(TABLE | {"w": np.full(3000, 1 / 3000)})
    plain, small = (
        api.train(dataset, target, kind, features=INPUTS[:3], terms="auto", sample_weight=w)
        for w in (None, "w")
    )
    assert by_term(small) == pytest.approx(by_term(plain), abs=1e-4)


def test_a_date_with_gaps_has_one_term_for_them_in_a_linear_model(api):
    table = TABLE | {"placed": [None] * 300 + TABLE["placed"][300:]}
    model = api.train(table, "days", "linear", features=["placed"])
    assert "collinear" not in codes(model) and by_term(model, "std_error")["placed=(missing)"] > 0


def test_texts_that_share_no_word_and_too_many_dates_are_refused(api):
    table = {"t": [f"a{n} b{n}" for n in range(300)], "y": np.arange(300) % 2}
    assert "share a word" in api.job(table, "y", "logistic", terms="auto")["error"]["detail"]
    dated = api.upload({f"d{n}": TABLE["placed"][:50] for n in range(31)} | {"y": TABLE["late"][:50]})
    request = {"dataset": dated["id"], "target": "y", "kind": "logistic", "terms": "auto"}
    refused(api.post("/v1/jobs", json=request), 422, "30 dates")
