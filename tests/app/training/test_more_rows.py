"""Several datasets are read as one, and a refit adds the test rows."""

import numpy as np
import polars as pl
import pytest

from tests.app.training.documents import ALL_ROWS, by_term, customers
from tests.support.service import ok, refused

FEATURES, TARGETS = customers(600)
TABLE = pl.DataFrame(FEATURES | {"left": TARGETS["left"]})


def submit(api, *tables, **fields):
    ids = [api.upload(table if isinstance(table, str) else table.write_csv())["id"] for table in tables]
    return api.post("/v1/jobs?wait=60", json={"dataset": ids, "target": "left", "kind": "logistic"} | fields)


def train(api, *tables, **fields):
    job = ok(submit(api, *tables, **fields))
    assert job["status"] == "succeeded", job["error"]
    return ok(api.get(f"/v1/models/{job['model']}"))


@pytest.mark.parametrize("terms", ["linear", "auto"])
def test_several_datasets_give_the_model_of_their_rows_together(api, service, terms):
    reordered = TABLE[200:450].select(reversed(TABLE.columns)).with_columns(pl.col("plan").str.to_uppercase())
    in_german = TABLE[450:].with_row_index("id").write_csv(separator=";", decimal_comma=True)
    model = train(api, TABLE[:200], reordered, in_german, terms=terms)
    expected = train(api, TABLE, terms=terms)
    assert by_term(model) == pytest.approx(by_term(expected))
    assert model["metrics"]["test"]["log_loss"] == pytest.approx(expected["metrics"]["test"]["log_loss"])
    assert len(model["dataset"]) == 3 and not list(service.data_dir.rglob("union.parquet"))


def test_each_class_may_have_a_file_and_a_column_may_be_empty_in_one(api):
    stayed, left = TABLE.sort("left").partition_by("left")
    model = train(api, stayed, left.with_columns(plan=None), **ALL_ROWS)
    assert model["classes"] == [0, 1] and by_term(model)["plan=(missing)"] > 3


@pytest.mark.parametrize(
    ("other", "mention"),
    [
        (TABLE.drop("age"), "no column 'age'"),
        (TABLE.with_columns(age=pl.lit("old")), "'age' is a category"),
        (TABLE.with_columns(pl.col("age").cast(str) + "%"), "in %"),
    ],
)
def test_a_column_that_differs_is_refused_until_it_is_excluded(api, other, mention):
    refused(submit(api, TABLE, other), 422, mention)
    assert "age" not in by_term(train(api, TABLE, other, exclude=["age"]))


def test_a_dataset_cannot_be_listed_twice(api):
    id = api.upload(TABLE.write_csv())["id"]
    refused(
        api.post("/v1/jobs", json={"dataset": [id, id], "target": "left", "kind": "logistic"}), 422, "twice"
    )


@pytest.mark.parametrize("fields", [{"C": "auto"}, {"penalty": "none"}, {"terms": "auto"}])
def test_a_refit_is_measured_without_the_test_rows_and_stored_with_them(api, fields):
    measured = train(api, TABLE, **fields)
    refitted = train(api, TABLE, refit=True, **fields)
    whole = train(api, TABLE, **fields | ALL_ROWS | ({"C": measured["fit"]["C"]} if "C" in fields else {}))
    assert (refitted["metrics"], refitted["path"]) == (measured["metrics"], measured["path"])
    assert by_term(refitted) == pytest.approx(by_term(whole)) != by_term(measured)
    assert (refitted["fit"]["rows"], refitted["fit"]["test_rows"], refitted["fit"]["folds"]) == (600, 120, 5)
    assert ok(api.get(api.deploy(refitted, rule={"min_recall": 0.9})))["threshold"] < 0.5


def test_a_refit_takes_in_a_test_dataset(api):
    test = api.upload(TABLE[400:].write_csv())["id"]
    refitted = train(api, TABLE[:400], test_dataset=test, refit=True)
    assert by_term(refitted) == pytest.approx(by_term(train(api, TABLE, **ALL_ROWS)))
    assert refitted["metrics"]["test"]["rows"] == 200


def test_a_class_that_only_the_test_has_stays_out_of_a_refit(api):
    table = pl.DataFrame(
        {"day": np.arange(100), "x": np.arange(100) % 7, "left": ["a", "b", "c"] * 33 + ["d"]}
    )
    assert train(api, table, kind="softmax", split={"time": "day"}, refit=True)["classes"] == ["a", "b", "c"]
