"""A row gets one answer from `predict`, a batch and an evaluation, whatever rows stand beside it."""

import csv
import gzip
import io
import json
import random

import numpy as np
import polars as pl
import pytest

from tests.app.datasets.saving import case, parquet, sheet
from tests.compatibility.stored import open_copy
from tests.support.service import Service, ok, refused

WHOLE = {"test_size": 0, "folds": 0}


def batch(api, path, dataset):
    job = ok(api.post(f"{path}/batches?wait=60", json={"dataset": dataset["id"]}), 200)
    assert job["status"] == "succeeded", job["error"]
    result = api.get(f"/v1/jobs/{job['id']}/result", params={"format": "parquet"})
    return job, pl.read_parquet(result.content)


def evaluate(api, model, dataset):
    return ok(api.post(f"/v1/models/{model['id']}/evaluate?wait=60", json={"dataset": dataset["id"]}), 200)


def deployed(api, table):
    model = api.train(table, "y", "linear", **WHOLE)
    return model, api.deploy(model)


@pytest.mark.parametrize(
    ("file", "shown", "answers"),
    [
        ("batch-decimal.batch.csv", ["2.500", "3.100"], [2500, 3100]),
        ("batch-percent.batch.xlsx", ["0.12", "0.07"], [12, 7]),
        ("batch-level.batch.csv", ["None", "1", "2"], [10, 20, 30]),
    ],
)
def test_a_batch_is_read_by_the_formats_of_training(api, file, shown, answers):
    _, path = deployed(api, case(file.split(".")[0] + ".train.csv"))
    job, frame = batch(api, path, api.upload(case(file)))
    assert frame["prediction"].to_list() == pytest.approx(answers)
    assert (frame.to_series(0).to_list(), job["warnings"]) == (shown, [])


def test_outcomes_are_read_by_the_formats_of_training(api):
    training = api.upload("x;y\n" + "".join(f"{n}.200,00;{n}.200,00\n" for n in range(1, 9)))
    later = api.upload("x,y\n2.500,2.500\n3.100,3.100\n7,\n")
    model = api.train(training, "y", "linear", test_dataset=later["id"], folds=0)
    for metrics in model["metrics"]["test"], evaluate(api, model, later)["metrics"]:
        assert (metrics["rows"], metrics["rmse"]) == (2, pytest.approx(0, abs=1e-6))


@pytest.mark.parametrize(
    ("classes", "labels"),
    [
        (["1.1", "1.10", "None", "other"], ["1.10", "1.1", "None"]),
        (["0", "1"], ["TRUE", "0", "1.0"]),
        (["true", "false"], ["1", "no", "False"]),
        (["007", "7", "A"], ["7", "7", "7"]),
    ],
)
def test_labels_name_the_classes_of_training(api, classes, labels):
    rows = [f"{n % len(classes)}.5,{classes[n % len(classes)]}\n" for n in range(40)]
    model = api.train("x,y\n" + "".join(rows), "y", "softmax", **WHOLE)
    job = evaluate(api, model, api.upload("x,y\n" + "".join(f"1.5,{label}\n" for label in labels)))
    assert (job["metrics"]["rows"], job["warnings"]) == (3, [])


def test_a_scored_file_can_declare_its_own_decimal_mark_and_markers(api):
    model, path = deployed(api, "x,g,y\n" + "".join(f"{n}.5,{'ab'[n % 2]},{n}.5\n" for n in range(9)))
    content = "x;g;y\n7,25;a;1\n1.500;a;1\n-999;a;1\n2;b;1\n"
    job, frame = batch(api, path, api.upload(content))
    assert frame["prediction"].to_list() == pytest.approx([None, 1.5, -999, 2])
    assert "decimal=," in job["warnings"][0]["message"]
    assert "decimal=," in evaluate(api, model, api.upload(content))["error"]["detail"]
    job, frame = batch(api, path, api.upload(content, decimal=",", na="-999,b"))
    assert (frame["prediction"].to_list(), job["warnings"]) == (pytest.approx([7.25, 1500, None, None]), [])


def test_a_wrong_unit_in_some_rows_spoils_only_those(api):
    _, path = deployed(api, "x,y\n" + "".join(f"{n},{n}\n" for n in range(9)))
    _, frame = batch(api, path, api.upload("x,z\n5%,0\n7,0\n"))
    assert frame["prediction"].to_list() == pytest.approx([None, 7])


def test_percent_cells_do_not_replace_numbers_in_percent_when_retraining(api):
    model, _ = deployed(api, case("batch-percent.train.csv"))
    dataset = api.upload(sheet([["rate", "y"], *([n / 100, n] for n in range(9))], {0: "0%"}))
    refused(api.post("/v1/jobs", json={"dataset": dataset["id"], "like": model["id"]}), 422, "'rate'", "%")
    _, path = deployed(api, dataset)
    assert batch(api, path, dataset)[1]["prediction"].to_list() == pytest.approx(range(9), abs=1e-9)


def test_a_name_may_be_given_as_the_file_had_it(api):
    model = api.train(case("spaced-name.csv"), " y", "linear", features=["Water  (kg)"], **WHOLE)
    path = api.deploy(model)
    rows = [{"Water  (kg)": 3}, {"Water (kg)": 4}, {"Water\u00a0(kg) ": 5}, [6]]
    assert api.predict(path, rows)["predictions"] == pytest.approx([6, 8, 10, 12])


@pytest.mark.system
def test_a_dataset_without_its_original_scores_and_asks_for_the_file_where_that_matters(tmp_path):
    with Service(open_copy(tmp_path)) as service:
        api = service.client
        [stored] = ok(api.get("/v1/datasets"))["items"]
        job, frame = batch(api, "/v1/deployments/logistic", stored)
        assert (frame["prediction"].count(), job["warnings"]) == (200, [])
        rows = "".join(f"{n}.200,50;{n}\n" for n in range(1, 9))
        model = api.train("size;price\n" + rows, "price", "linear", **WHOLE)
        ages = "".join(f"{['None', '30', '40+'][n % 3]},{n}\n" for n in range(12))
        by_age = api.train("age,price\n" + ages, "price", "linear", **WHOLE)
        assert evaluate(api, model, stored)["warnings"] == []  # Parquet's numbers have no decimal mark.
        for job in batch(api, api.deploy(by_age), stored)[0], evaluate(api, by_age, stored):
            assert (job["warnings"][0]["code"], job["warnings"][0]["columns"]) == ("upload_again", ["age"])

        # A model of that release learns from its own dataset that its target has a decimal point.
        ridge = {"id": ok(api.get("/v1/deployments/ridge"))["model"]}
        later = api.upload("size;age;city;member;price\n2;30;Lugo;true;1.500\n3;30;Lugo;true;7,5\n")
        assert "'7,5'" in evaluate(api, ridge, later)["error"]["detail"]

        old = api.upload("size,price\n2.500,1\n")
        (service.data_dir / "datasets" / old["id"] / "original.json").unlink()
        assert batch(api, api.deploy(model), old)[0]["warnings"][0]["code"] == "upload_again"


# For each input: how training wrote it, and what a later file may hold.
INPUTS = {
    "point": (
        ["1.5", "1,200.25", "3", "NA"],
        ["2.500", "1,500", "7", "1e2", "-", None, 1.125, 4, "7,5", "$3"],
    ),
    "comma": (["1,5", "1.200,25", "3", "-"], ["2.500", "1,500", "7", "7.25", "NA", 1.125, 1500, "oops"]),
    "percent": (["5%", "12.5%", "7%"], ["12%", "0.5", "7 %", 0.12, 30, "3 kg"]),
    "crowns": (["1 500 Kč", "20 Kč", "7,50 Kč"], ["2 000 Kč", "2.500 Kč", "15", 2.5, "9 lei"]),
    "kids": (["None", "1", "2", "3+"], ["None", "1", "2", "none", "3+", 1, 2.0, "7"]),
    "version": (["1.1", "1.10", "007", "beta", "T"], ["1.1", "1.10", "007", "7", "T", True, "BETA", 1.1]),
    "member": (["true", "false", "NA"], ["TRUE", "no", "1", "0", 1, False, "NA", "-1"]),
    "answer": (["Yes", "No"], ["yes", "No", "0", "true", True, 0, "NA"]),
}


def as_delimited(rows, generator):
    dialect = {
        "delimiter": generator.choice(",;\t|"),
        "quotechar": generator.choice('""\''),
        "quoting": generator.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "lineterminator": generator.choice(["\n", "\r\n"]),
    }
    csv.writer(file := io.StringIO(), **dialect).writerows(rows)
    return file.getvalue().encode(generator.choice(["utf-8", "utf-8-sig", "utf-16"]))


def as_arff(rows, _):
    names, *body = rows
    lines = [",".join("?" if cell is None else f"'{cell}'" for cell in row) for row in body]
    return "\n".join(
        ["@relation r", *(f"@attribute {name} string" for name in names), "@data", *lines]
    ).encode()


def as_records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


# For each format: whether its cells are text, of one type in a column, or of any type; and how it is saved.
FORMATS = {
    "csv": ("text", as_delimited),
    "gzip": ("text", lambda rows, generator: gzip.compress(as_delimited(rows, generator))),
    "arff": ("text", as_arff),
    "json": ("any", lambda rows, _: json.dumps(as_records(rows)).encode()),
    "jsonl": ("any", lambda rows, _: "\n".join(map(json.dumps, as_records(rows))).encode()),
    "xlsx": ("any", lambda rows, _: sheet(rows)),
    "parquet": (
        "one",
        lambda rows, _: parquet({name: list(cells) for name, *cells in zip(*rows, strict=True)}),
    ),
}


@pytest.fixture(scope="module")
def model(api):
    generator = random.Random(0)
    rows = [
        [*(generator.choice(cells) for cells, _ in INPUTS.values()), generator.random()] for _ in range(90)
    ]
    csv.writer(file := io.StringIO()).writerows([[*INPUTS, "y"], *rows])
    model = api.train(file.getvalue(), "y", "ridge", alpha=1, **WHOLE)
    assert [input["type"] for input in model["inputs"]] == [
        *["number"] * 4,
        "category",
        "category",
        "boolean",
        "category",
    ]
    return model


def random_rows(generator, types):
    """Each column draws from a few of its values, so that its neighbours suggest ever other types."""
    columns = []
    for _, cells in INPUTS.values():
        only = {"text": str, "one": type(generator.choice(cells)), "any": None}[types]
        allowed = [cell for cell in cells if cell is None or only in (None, type(cell))]
        few = generator.choices(allowed, [1 if cell in cells[-1:] else 5 for cell in allowed], k=2)
        columns.append(generator.choices(few, k=6))
    return [list(row) for row in zip(*columns, strict=True)]


def upload_unless_in_doubt(api, content):
    """An upload may ask for the decimal mark, which is no answer at all and so no wrong one."""
    answer = api.post("/v1/datasets", content=content)
    return None if answer.status_code == 422 and answer.json()["code"] == "ambiguous_decimal" else ok(answer)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.system
def test_a_row_gets_one_answer_everywhere(api, model, format):
    types, save = FORMATS[format]
    path = api.deploy(model, on_missing="impute")
    generator = random.Random(format)
    compared = 0
    for _ in range(12):
        rows = random_rows(generator, types)
        answers = [api.post(f"{path}/predict", json={"instances": [row]}) for row in rows]
        expected = [answer.json()["predictions"][0] if answer.is_success else None for answer in answers]
        # With its answer as its outcome, a row has no error. One that `predict` refuses has no outcome.
        outcomes = [repr(y) if types == "text" and y is not None else y for y in expected]
        table = [[*INPUTS, "y"], *([*row, y] for row, y in zip(rows, outcomes, strict=True))]
        if not (dataset := upload_unless_in_doubt(api, save(table, generator))):
            continue
        if (answer := api.post(f"{path}/batches", json={"dataset": dataset["id"]})).status_code == 422:
            assert (answer.json()["code"], set(expected)) == ("unit_mismatch", {None})
            continue
        assert batch(api, path, dataset)[1]["prediction"].to_list() == expected, rows
        answered = [y for y in expected if y is not None]
        answer = api.post(f"/v1/models/{model['id']}/evaluate?wait=60", json={"dataset": dataset["id"]})
        if len(answered) == len(rows) or (answered and answer.is_success):
            metrics = ok(answer)["metrics"]
            assert (metrics["rows"], metrics["rmse"]) == (len(answered), pytest.approx(0, abs=1e-12)), rows
            compared += np.unique(answered).size
    assert compared >= 15
