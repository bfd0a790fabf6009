import json
import math
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

from tests.support.service import eventually, ok

LOGISTIC = ("--target", "diagnosis", "--kind", "logistic", "--positive-class", "malignant")


@pytest.fixture
def deployed(api, cancer_model, name):
    """Gives the state of the deployment `name`."""
    path = api.deploy(cancer_model, name)
    return lambda: ok(api.get(path))


def test_telco_reaches_80_percent_recall_in_two_commands_and_is_back_in_one(linserve, api, shared, name):
    file = shared / "uploads" / "Telco-Customer-Churn.csv"
    trained = linserve("train", file, "--target", "Churn", "--kind", "logistic", "--deploy", name)
    assert all(words in trained.out for words in ("7,043 rows", "Churn = Yes", "customerID", "tenure"))

    moved = linserve("threshold", name, "--min-recall", 0.8)
    now = ok(api.get(f"/v1/deployments/{name}", params={"effect": True}))
    recall = now["effect"]["after"]["test"]["recall"]
    assert (recall, now["rule"]) == (pytest.approx(0.8, abs=0.05), {"min_recall": 0.8})
    assert re.search(rf"recall +5\d\.\d% .* {recall:.1%}", moved.out)

    assert linserve("rollback", name).status == 0
    now = ok(api.get(f"/v1/deployments/{name}"))
    assert (now["threshold"], now["rule"], now["revision"]) == (0.5, None, 3)


def test_training_options_reach_the_request_and_carry_over_to_a_retrain(linserve, name):
    options = "--C", "[0.1, 1]", "--exclude", "mean area", "--class-weight", "balanced", "--set", "folds=3"
    first = linserve(
        "train", "cancer.csv", *LOGISTIC, *options, "--deploy", name, "--costs", 1, 5, "--json"
    ).json
    asked = {"C": [0.1, 1], "exclude": ["mean area"], "class_weight": "balanced", "folds": 3}
    assert asked.items() <= first["model"]["request"].items()

    like = first["dataset"]["id"], "--like", first["model"]["id"]
    second = linserve("train", *like, "--deploy", name, "--json").json
    assert second["model"]["coefficients"] == first["model"]["coefficients"]
    assert (second["deployment"]["revision"], second["deployment"]["model"]) == (2, second["model"]["id"])
    assert second["deployment"]["rule"] == {"costs": {"false_positive": 1, "false_negative": 5}}


@pytest.mark.parametrize(
    ("options", "threshold", "shown"),
    [
        (["--kind", "lasso", "--target", "x"], None, "rmse"),
        (["--kind", "poisson", "--target", "x"], None, "deviance"),
        (["--kind", "softmax", "--target", "size"], "0.6", "undecided"),
        (
            ["--kind", "multilabel", "--target", "odd", "--target", "big"],
            '{"odd": 0.2, "big": 0.7}',
            "odd: recall",
        ),
    ],
)
def test_every_kind_has_a_report(linserve, name, options, threshold, shown):
    rows = (f"{x % 30};{x % 7};{'SML'[x % 30 // 10]};{x % 2};{int(x % 30 > 12)}\n" for x in range(200))
    Path("rows.txt").write_text("".join(rows))
    runs = [linserve("train", "rows.txt", "--read", "names=x,z,size,odd,big", *options, "--deploy", name)]
    runs += [linserve("threshold", name, threshold)] if threshold else []
    runs += [linserve("status", name), linserve("history", name), linserve("status"), linserve("models")]
    assert [(run.status, run.err) for run in runs] == [(0, "")] * len(runs)
    assert shown in "".join(run.out for run in runs)


def test_auto_and_its_options_reach_the_request_from_several_files(linserve):
    table = pl.read_csv("cancer.csv").select("mean radius", "mean texture", "diagnosis")
    table[:300].write_csv("first.csv")
    table[300:].write_csv("second.csv")
    options = "--auto", "--max-pairs", 1, "--monotone", "mean radius=increasing", "--refit"
    answer = linserve("train", "first.csv", "second.csv", *LOGISTIC, *options, "--json").json
    model = answer["model"]
    asked = {"terms": "auto", "max_pairs": 1, "monotone": {"mean radius": "increasing"}, "refit": True}
    assert asked.items() <= model["request"].items()
    assert model["dataset"] == [dataset["id"] for dataset in answer["dataset"]]

    first, second = (f"{each['input']} +{each['importance']:.4g}" for each in model["importance"])
    assert re.search(rf"importance\n{first}\n{second}\n", linserve("models", model["id"]).out)


def test_an_odds_ratio_is_for_one_standard_deviation_and_has_its_interval(linserve):
    options = "--features", "mean smoothness", "--penalty", "none", "--test-size", 0
    model = linserve("train", "cancer.csv", *LOGISTIC, *options, "--json").json["model"]
    deviation = pl.read_csv("cancer.csv")["mean smoothness"].std(ddof=0)
    term = model["coefficients"][1]
    ratios = (math.exp(deviation * each) for each in (term["estimate"], *term["ci"]))
    printed = linserve("models", model["id"]).out
    assert re.search(r"mean smoothness .* {:.4g} +{:.4g} to {:.4g}\n".format(*ratios), printed)
    assert term["odds_ratio"] > 1e12 and f"{term['odds_ratio']:.4g}" not in printed


def test_a_tweedie_model_takes_an_exposure_and_reports_its_deviance(linserve):
    goal = "--target", "mean area", "--kind", "tweedie", "--features", "mean texture"
    options = "--power", 1.2, "--exposure", "mean radius"
    model = linserve("train", "cancer.csv", *goal, *options, "--json").json["model"]
    assert (model["request"]["power"], model["exposure"]) == (1.2, "mean radius")
    printed = linserve("models", model["id"]).out
    assert "a rate times mean radius" in printed
    for metric in ("d2", "deviance"):
        assert re.search(rf"\n{metric} .* {model['metrics']['test'][metric]:.4g}\n", printed)


def test_calibrate_takes_a_file_or_feedback(linserve, api, deployed, name, cancer_model):
    table = pl.read_csv("cancer.csv")
    ids = list(range(len(table)))
    api.predict(f"/v1/deployments/{name}", table.to_dicts(), ids=ids)
    labels = table["diagnosis"].to_list()
    ok(api.post(f"/v1/deployments/{name}/feedback", json={"ids": ids, "labels": labels}))
    table.rename({"diagnosis": "outcome"}).write_csv("later.csv")

    new = linserve("calibrate", cancer_model["id"], "later.csv", "--target", "outcome", "--json").json
    printed = linserve("calibrate", cancer_model["id"], "--deployment", name).out
    slope = new["fit"]["calibration"]["slope"]
    assert f"from {cancer_model['id']} on the feedback of {name}: slope {slope:.4g}," in printed


def test_a_refused_job_leaves_no_dataset_behind(linserve, api):
    before = ok(api.get("/v1/datasets"))
    linserve("train", "cancer.csv", *LOGISTIC[:4]).failed(1, "malignant", "--positive-class")
    linserve("train", "cancer.csv", "absent.csv", *LOGISTIC).failed(1, "absent.csv")
    assert ok(api.get("/v1/datasets")) == before


def test_a_model_that_cannot_be_deployed_is_named(linserve, deployed, name):
    linserve("train", "cancer.csv", *LOGISTIC, "--deploy", name).failed(
        1, "mdl_", "not deployed", "threshold"
    )
    assert deployed()["revision"] == 1


def test_a_dry_run_changes_nothing(linserve, api, deployed, name, cancer_model):
    ran = linserve("threshold", name, 0.2, "--dry-run")
    assert re.search(r"threshold +0\.5 +0\.2", ran.out) and "nothing has changed" in ran.out
    assert deployed()["revision"] == 1
    assert linserve("deploy", f"{name}-new", cancer_model["id"], "--dry-run").status == 0
    assert api.get(f"/v1/deployments/{name}-new").status_code == 404


def test_history_and_rollback(linserve, deployed, name):
    linserve("rollback", name).failed(1, "nothing to undo")
    for threshold in (0.4, 0.3):
        linserve("threshold", name, threshold, "--reason", f"try {threshold}")
    assert linserve("rollback", name, 1, "--json").json["threshold"] == deployed()["threshold"] == 0.5
    printed = linserve("history", name).out
    assert all(words in printed for words in ("back to revision 1", "try 0.3", "threshold 0.4 → 0.3"))
    assert [each["revision"] for each in linserve("history", name, "--limit", 2, "--json").json] == [4, 3]


def test_rollback_undoes_a_command_that_was_run_twice(linserve, deployed, name):
    assert re.search(r"threshold +0\.5 +0\.99999\n", linserve("threshold", name, 0.99999).out)
    assert "how it was already" in linserve("threshold", name, 0.99999).out
    assert linserve("rollback", name, "--json").json["threshold"] == 0.5


def test_status_shows_traffic(linserve, api, deployed, name):
    api.predict(f"/v1/deployments/{name}", pl.read_csv("cancer.csv").to_dicts())
    eventually(lambda: deployed()["recent"]["rows"])
    assert "569 rows" in linserve("status", name).out
    assert re.search(rf"{name} +mdl_\w+ +0\.5 +1 +569 +3\d\.\d%", linserve("status").out)


def test_predict_turns_a_file_into_a_file(linserve, api, deployed, name):
    datasets = ok(api.get("/v1/datasets"))
    expected = api.predict(f"/v1/deployments/{name}", pl.read_csv("cancer.csv").to_dicts())["predictions"]
    assert "569 rows" in linserve("predict", name, "cancer.csv").out
    assert pl.read_csv("cancer-predictions.csv")["prediction"].to_list() == expected
    job = linserve("predict", name, "cancer.csv", "-o", "out.parquet", "--json").json
    assert (job["errors"], api.get(f"/v1/jobs/{job['id']}/result").status_code) == (0, 404)
    assert pl.read_parquet("out.parquet")["prediction"].to_list() == expected
    assert ok(api.get("/v1/datasets")) == datasets


def test_predict_says_when_rows_were_not_scored_and_spares_its_input(linserve, deployed, name):
    table = pl.read_csv("cancer.csv")
    table[3, "mean area"] = None
    table.write_csv("holed.csv")
    linserve("predict", name, "holed.csv", "-o", "out.csv").failed(6, "1 of the rows")
    assert "mean area" in pl.read_csv("out.csv")[3, "error"]
    linserve("predict", name, "holed.csv", "-o", "./holed.csv").failed(2, "would replace")
    linserve("predict", name, "holed.csv", "-o", "absent/out.csv").failed(2, "folder")


def test_a_model_goes_out_and_comes_back(linserve, cancer_model):
    linserve("export", cancer_model["id"], "-o", "model.json")
    twin = linserve("import", "model.json", "--json").json
    assert twin["scaler"] == cancer_model["scaler"]
    assert twin["id"] in linserve("models", twin["id"]).out

    Path("line.json").write_text(
        json.dumps({"kind": "linear", "inputs": ["x"], "coefficients": [2], "intercept": 1})
    )
    line = linserve("import", "line.json", "--json").json["id"]
    linserve("export", line, "--format", "sql", "--table", "xs", "--keep", "x")
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE xs AS SELECT 3 AS x")
        assert database.execute(Path(f"{line}.sql").read_text()).fetchall() == [(3, 7)]


def test_a_key_is_made_listed_and_revoked(linserve, server, deployed, name, monkeypatch):
    secret = linserve("keys", "create", name, "--role", "train").out
    [id] = re.findall(rf"(key_\w+) +{name} +train", linserve("keys", "list").out)
    with monkeypatch.context() as holding:
        holding.setenv("LINSERVE_KEY", secret)
        assert linserve("status", name).status == 0
        linserve("threshold", name, 0.1).failed(4, "operate")
    assert linserve("keys", "revoke", id).status == 0
    monkeypatch.setenv("LINSERVE_KEY", secret)
    linserve("status", name).failed(4, "revoked")


def test_a_backup_is_a_data_directory(linserve, server, cancer_model, monkeypatch):
    for variable, value in server.environment.items():
        monkeypatch.setenv(variable, value)
    assert linserve("backup", "copy").status == 0
    with closing(sqlite3.connect("copy/linserve.db")) as copy:
        assert (cancer_model["id"],) in copy.execute("SELECT id FROM models").fetchall()
    linserve("backup", "copy").failed(1, "copy")


def test_users_text_stays_text(linserve, name):
    column, reason = (
        "[blink]x[/blink] :smile: \x1b]0;title\x07",
        "[link=a]b[/link]\x1b[2J\nRevision 9\x9b\u202e",
    )
    Path("rows.json").write_text(json.dumps([{column: x % 9, "y": x % 9 > x % 5} for x in range(60)]))
    linserve("train", "rows.json", "--target", "y", "--kind", "logistic", "--deploy", name)
    model = linserve("threshold", name, 0.2, "--reason", reason, "--json").json["model"]
    runs = [linserve("models", model), linserve("history", name), linserve("status", reason)]
    printed = "".join(run.out + run.err for run in runs)
    assert printed.replace("\n", "").isprintable()
    assert "[blink]x[/blink] :smile: \\x1b]" in printed and "[link=a]b[/link]\\x1b[2J\\nRevision 9" in printed
