import csv
import io
import json

import numpy as np
import polars as pl
import pytest

from app.core.backup import backup
from tests.support.faults import settings_of
from tests.support.loans import loans, records
from tests.support.service import ok, refused


def run(api, path, dataset):
    """The job, and its result as a frame and as the rows of the CSV."""
    job = ok(api.post(f"{path}/batches?wait=60", json={"dataset": dataset["id"]}), 200)
    assert job["status"] == "succeeded", job["error"]
    url = f"/v1/jobs/{job['id']}/result"
    frame = pl.read_parquet(api.get(url, params={"format": "parquet"}).content)
    return job, frame, list(csv.DictReader(io.StringIO(api.get(url).text)))


@pytest.mark.parametrize(
    ("kind", "threshold"), [("logistic", 0.2), ("softmax", 0.6), ("multilabel", 0.4), ("ridge", None)]
)
def test_a_batch_answers_as_requests_do_to_the_last_bit(api, lender, kind, threshold):
    path = lender.deploy(kind, threshold=threshold)
    job, frame, lines = run(api, path, lender.test_set)
    assert (job["rows"], job["errors"], ok(api.get(f"{path}/traffic"))["rows"]) == (1000, 0, 0)
    answer = api.predict(path, records(lender.test))
    assert frame["debt"].to_list() == lender.test["debt"]
    assert frame["prediction"].to_list() == answer["predictions"]
    read = {"multilabel": json.loads, "ridge": float}.get(kind, lambda text: text or None)
    assert [read(line["prediction"]) for line in lines] == answer["predictions"]
    if kind != "ridge":
        names = [f"probability_{label}" for label in answer["classes"]]
        assert frame[names].to_numpy().tolist() == answer["probabilities"]
        assert [[float(line[name]) for name in names] for line in lines] == answer["probabilities"]


def test_levels_are_known_in_a_file_that_holds_only_those_like_numbers_or_booleans(api):
    rows = [f"{'TFM'[n % 3]},{['1.0', '2.50', 'beta', '007'][n % 4]},{n % 3 + n % 4}\n" for n in range(60)]
    path = api.deploy(api.train("sex,version,y\n" + "".join(rows), "y", "linear"))
    job, frame, _ = run(api, path, api.upload("sex,version\nT,2.50\nF,1.0\n"))
    assert (frame["prediction"].to_list(), job["warnings"]) == (pytest.approx([1, 1]), [])
    assert api.predict(path, [["T", 7]])["warnings"][0]["code"] == "unseen_level"


def test_text_tells_two_levels_apart_and_a_number_that_spells_both_is_an_error(api):
    rows = [f"{['1.1', '1.10', '2.0', 'beta'][n % 4]},{n % 4}\n" for n in range(40)]
    path = api.deploy(api.train("version,y\n" + "".join(rows), "y", "linear"))
    _, frame, _ = run(api, path, api.upload("version\n1.1\n1.10\n2.0\n"))
    assert frame["prediction"].to_list() == pytest.approx([0, 1, 2], abs=1e-9)
    _, frame, _ = run(api, path, api.upload({"version": [1.1, 1.10, 2.0]}))
    assert frame["prediction"].to_list() == [None, None, pytest.approx(2)]
    assert "'1.1' and '1.10'" in frame["error"][1]
    assert api.predict(path, [["1.10"]])["predictions"] == pytest.approx([1])


def test_a_deployment_lists_its_own_batches(api, lender):
    path, other = lender.deploy(), lender.deploy()
    first, _, last = (run(api, each, lender.test_set)[0]["id"] for each in (path, other, path))
    page = ok(api.get(f"{path}/batches", params={"limit": 1}))
    rest = ok(api.get(f"{path}/batches", params={"cursor": page["next"]}))
    assert ([job["id"] for job in page["items"] + rest["items"]], rest["next"]) == ([last, first], None)
    refused(api.get("/v1/deployments/nowhere/batches"), 404, "nowhere")


def test_a_bad_row_gets_an_error_and_the_rest_are_scored(api, lender):
    text = "id,debt,age,plan\n1001,12..5,40,plus\n1002,1,,plus\n1003,1,40,gold\n" + "1004,1,40,plus\n" * 200
    dataset = api.upload(text)
    job, frame, lines = run(api, lender.deploy(), dataset)
    assert (job["errors"], job["warnings"][0]["code"]) == (2, "unseen_level")
    assert "'debt' is '12..5'" in lines[0]["error"] and "'age' is missing" in lines[1]["error"]
    assert (lines[0]["id"], lines[0]["prediction"], lines[0]["probability_yes"]) == ("1001", "", "")
    assert frame["prediction"].is_null().to_list() == frame["error"].is_not_null().to_list()
    _, strict, _ = run(api, lender.deploy(on_missing="impute", on_unseen="reject"), dataset)
    assert strict["error"].is_null()[:4].to_list() == [False, True, False, True]
    ok(api.delete(f"/v1/datasets/{dataset['id']}"))
    assert api.get(f"/v1/jobs/{job['id']}/result").status_code == 200


def test_no_cell_becomes_a_formula_and_no_column_is_lost(api):
    notes = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", "O'Brien", "-5"] * 5
    table = {
        "x": [float(-n) for n in range(30)],
        "=note": notes,
        "^a$": notes,
        "error": notes,
        "y": ["=a", "=b"] * 15,
    }
    dataset = api.upload(table)
    model = api.train(dataset, "y", "logistic", features=["x"], positive_class="=b", folds=0)
    _, frame, lines = run(api, api.deploy(model), dataset)
    assert frame["=note"].to_list() == frame["^a$"].to_list() == frame["input_error"].to_list() == notes
    assert [line["'=note"] for line in lines[:6]] == ["'=1+1", "'@SUM(A1)", "'-2+3", "'+cmd", "O'Brien", "-5"]
    assert {line["prediction"] for line in lines} <= {"'=a", "'=b"}
    assert lines[1]["x"] == "-1"


def test_a_dataset_that_cannot_be_scored_is_refused_at_once(api, lender):
    url, table = f"{lender.deploy()}/batches", loans(5, seed=0)
    table["Debt"] = table.pop("debt")
    refused(api.post(url, json={"dataset": api.upload(table)["id"]}), 422, "'debt'", "'Debt'")
    refused(
        api.post(url, json={"dataset": api.upload("debt,age,plan\n5%,40,plus\n")["id"]}), 422, "'debt'", "%"
    )
    training = ok(api.get("/v1/jobs?type=train"))["items"][0]
    refused(api.get(f"/v1/jobs/{training['id']}/result"), 404, "batch")


def test_rows_stay_in_order_across_blocks(api, lender):
    rows, path = 300_000, lender.deploy()
    debt = np.linspace(-3, 3, rows)
    job = ok(
        api.post(
            f"{path}/batches?wait=60",
            json={
                "dataset": api.upload(
                    {
                        "debt": debt,
                        "age": np.where(np.arange(rows) % 100_000 == 7, np.nan, 40),
                        "plan": ["plus"] * rows,
                    }
                )["id"]
            },
        )
    )
    assert job["errors"] == 3
    for format, read in (("csv", pl.read_csv), ("parquet", pl.read_parquet)):
        frame = read(api.get(f"/v1/jobs/{job['id']}/result", params={"format": format}).content)
        assert np.array_equal(frame["debt"], debt)
        assert frame["error"].is_not_null().arg_true().to_list() == [7, 100_007, 200_007]
        assert frame["probability_yes"].drop_nulls().is_sorted()


def test_a_result_can_be_deleted_and_its_job_stays(service, api, lender, tmp_path):
    job, _, _ = run(api, lender.deploy(), lender.test_set)
    url = f"/v1/jobs/{job['id']}"
    ok(api.delete(f"{url}/result"), 204)
    assert not (service.data_dir / "jobs" / job["id"]).exists()
    for ask in api.get, api.delete:
        refused(ask(f"{url}/result"), 404, "deleted")
    assert ok(api.get(url)) == job
    backup(settings_of(service), tmp_path / "copy")
    assert (tmp_path / "copy" / "datasets" / lender.test_set["id"]).exists()


def test_a_retried_batch_is_the_first_though_the_threshold_has_moved(api, lender):
    path = lender.deploy()

    def start(dataset):
        return api.post(f"{path}/batches", json={"dataset": dataset["id"]}, headers={"Idempotency-Key": path})

    first = ok(start(lender.test_set))["id"]
    ok(api.patch(path, json={"threshold": 0.1}))
    assert ok(start(lender.test_set))["id"] == first
    refused(start(lender.train_set), 422, first)
