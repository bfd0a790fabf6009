"""Exported SQL, run on both databases, against what the service predicts for the same rows."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from tests.app.training.orders import INPUTS, orders, records
from tests.support.service import ok, refused

TABLE = 'the "rows"; --'
QUOTED = '"the ""rows""; --"'
CITY = 'it\'s "city" %s'
CITIES = ["O'Brien", "Málaga", "New York", "lugo", "Lugo", "Москва", "a\\b"]
TERMS = {
    "degree": 2,
    "transforms": {"income": "log", "visits": "sqrt", "age": "log1p"},
    "interactions": [["income", CITY], ["member", "grade"], ["renews", "grade"]],
    "categorical": ["grade"],
}


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.system)])
def run(request):
    """Gives the rows of a query over a table of some records."""
    if request.param == "sqlite":
        connection, slot = sqlite3.connect(":memory:"), "?"
    else:
        url = request.getfixturevalue("postgres").new_database()
        psycopg = pytest.importorskip("psycopg")
        connection, slot = psycopg.connect(url, autocommit=True), "%s"

    def run(query, records):
        types = {bool: "BOOLEAN", int: "INTEGER", float: "DOUBLE PRECISION", str: "TEXT"}
        columns = (
            f'"{name.replace(chr(34), chr(34) * 2)}" {types[type(v)]}' for name, v in records[0].items()
        )
        connection.execute(f"DROP TABLE IF EXISTS {QUOTED}")
        connection.execute(f"CREATE TABLE {QUOTED} ({', '.join(columns)})")
        insert = f"INSERT INTO {QUOTED} VALUES ({', '.join([slot] * len(records[0]))})"
        connection.cursor().executemany(insert, [list(record.values()) for record in records])
        cursor = connection.execute(query)
        return [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor]

    with closing(connection):
        yield run


def export(api, model, **options):
    answer = api.get(f"/v1/models/{model['id']}/export", params={"format": "sql", "table": TABLE, **options})
    assert answer.is_success, answer.text
    return answer.text


def assert_agree(api, model, rows, records):
    answer = api.predict(f"/v1/models/{model['id']}", records)
    predictions = [row["prediction"] for row in rows]
    if model["classes"]:
        binary = model["kind"] == "logistic"
        names = ["probability"] if binary else [f"probability_{label}" for label in model["classes"]]
        found, expected = [[row[name] for name in names] for row in rows], np.array(answer["probabilities"])
        np.testing.assert_allclose(found, expected[:, binary:], rtol=0, atol=1e-12)
        assert np.ptp(expected[:, -1]) > 0.1
        labels = list(map(json.loads, predictions)) if model["kind"] == "multilabel" else predictions
        assert labels == answer["predictions"]
    else:
        np.testing.assert_allclose(predictions, answer["predictions"], rtol=1e-10, atol=1e-10)
        assert np.ptp(predictions) > 0.1


@pytest.fixture(scope="module")
def customers():
    random = np.random.default_rng(0)
    return [
        {
            "income": None if row % 11 == 10 else random.lognormal(10),
            "visits": int(random.poisson(4)),
            "age": random.uniform(0, 90),
            "member": None if row % 13 == 12 else bool(random.random() < 0.5),
            "renews": str(random.choice(["Yes", "No"])),
            "grade": None if row % 17 == 16 else int(random.integers(1, 4)),
            CITY: None if row % 19 == 18 else CITIES[row % 7],
        }
        for row in range(300)
    ]


@pytest.fixture(
    scope="module",
    params=[
        ("spend", "ridge", {"alpha": 1}),
        ("spend", "linear", {}),
        *(("left", "logistic", {"link": link}) for link in ("logit", "probit", "gompertz", "cloglog")),
        ("plan", "softmax", {}),
        ("left", "softmax", {}),
        (["left", "o'd"], "multilabel", {"link": "probit"}),
    ],
    ids=str,
)
def model(request, api, labelled, customers):
    target, kind, options = request.param
    return api.train(labelled, target, kind, features=list(customers[0]), folds=0, **TERMS, **options)


@pytest.fixture(scope="module")
def labelled(api, customers):
    random = np.random.default_rng(1)
    outcomes = [
        {"spend": (spend := row["visits"] + random.normal(0, 2)), "left": spend > 4, "o'd": row["age"] > 50}
        | {"plan": ["it's", "b", "c"][int(spend > 3) + int(spend > 5)]}
        for row in customers
    ]
    return api.upload(json.dumps([row | more for row, more in zip(customers, outcomes, strict=True)]))


def test_every_kind_link_and_term_agrees(api, run, model, customers):
    changes = [
        *({CITY: city} for city in ["LUGO", "MÁLAGA", "москва", " new \t york\xa0", "Atlantis", "", "N/A"]),
        *({CITY: city} for city in ["New York.", "Málaga.", "Lugo.", "Lugo.."]),
        *({"renews": word} for word in ["YES", "true", "0", "No.", "y."]),
        {"grade": 9},
        {"visits": 10**9},
    ]
    records = customers + [customers[0] | change for change in changes]
    assert_agree(api, model, run(export(api, model), records), records)


@pytest.mark.parametrize("link", ["logit", "probit", "gompertz", "cloglog"])
def test_links_agree_far_into_both_tails(api, run, link):
    document = {"kind": "logistic", "inputs": ["x"], "coefficients": [1], "intercept": 0, "classes": [0, 1]}
    model = ok(api.post("/v1/models", json={**document, "link": link}))
    far = [6.6, 37.5, 39, 699, 710, 746, 1e4, 1e100]
    records = [{"x": float(x)} for x in [*np.linspace(-9, 9, 361), *far, *np.negative(far)]]
    assert_agree(api, model, run(export(api, model), records), records)


@pytest.mark.parametrize(("inputs", "classes"), [(1500, 3), (2, 200)])
def test_a_wide_model_is_within_the_databases_limits(api, run, inputs, classes):
    random, names = np.random.default_rng(0), [f"x{at}" for at in range(inputs)]
    document = {
        "kind": "softmax",
        "inputs": names,
        "classes": list(range(classes))[::-1],
        "coefficients": random.normal(size=(classes, inputs)).tolist(),
        "intercept": [0] * (classes - 1) + [9],
    }
    model = ok(api.post("/v1/models", json=document))
    rows = [(random.integers(-1, 2, inputs) * size).tolist() for size in (0, 1, 1, 1, 1000, 30_000)]
    records = [dict(zip(names, row, strict=True)) for row in rows]
    assert_agree(api, model, run(export(api, model), records), records)


def test_a_number_far_from_zero_keeps_its_digits(api, run):
    times = [1.7e12 + step for step in range(4)]
    model = api.train({"t": times, "y": [5, 7, 9, 11]}, "y", "linear", features=["t"], test_size=0, folds=0)
    rows = run(export(api, model), [{"t": time} for time in times])
    assert [row["prediction"] for row in rows] == pytest.approx([5, 7, 9, 11], abs=1e-9)


@pytest.fixture(scope="module")
def small(api):
    rows = "".join(f"{x},{x * x % 7 or -999},{'ab'[x % 2]},{x % 3 % 2}\n" for x in [1, 2, 3, 4, 7, 8] * 5)
    dataset = api.upload("x,gappy,level,y\n" + rows, na="-999")
    return api.train(dataset, "y", "logistic", transforms={"x": "log"}, folds=0)


def test_numbers_kept_as_text_are_read_as_the_service_reads_them(api, run, small):
    texts = ["1", " 4.0 ", "", " ", "NA", "-", "-999.0", "1e1", None]
    records = [{"x": str(at + 1), "gappy": text, "level": "a"} for at, text in enumerate(texts)]
    assert_agree(api, small, run(export(api, small), records), records)


def test_a_row_that_the_service_refuses_scores_null(api, run, small):
    sound = {"x": "2", "gappy": "1", "level": "a"}
    changes = [{"x": None}, {"level": None}, {"x": ""}, {"x": "0"}, {"x": "1e200"}, {"gappy": "many"}]
    records = [sound, *(sound | change for change in changes)]
    for record in records[1:]:
        refused(api.post(f"/v1/models/{small['id']}/predict", json={"instances": [record]}))
    first, *rest = run(export(api, small), records)
    assert first["probability"] > 0
    assert [(row["probability"], row["prediction"]) for row in rest] == [(None, None)] * len(changes)

    imputed = api.predict(api.deploy(small, on_missing="impute"), records[:4])["probabilities"]
    rows = run(export(api, small, on_missing="impute"), records[:4])
    assert [row["probability"] for row in rows] == pytest.approx([pair[1] for pair in imputed], abs=1e-12)


def test_the_threshold_and_the_columns_to_keep_can_be_chosen(api, run, small):
    records = [{"id": 7, "x": 2, "gappy": 1, "level": "a"}]
    for threshold, prediction in [(0, 1), (1, 0)]:
        [row] = run(export(api, small, keep="id", threshold=threshold), records)
        assert row == {"id": 7, "probability": pytest.approx(0.5, abs=0.49), "prediction": prediction}


def test_an_absent_column_is_an_error_and_not_a_string(api, run, small):
    query = export(api, small)
    with pytest.raises(Exception, match=r"no such column: t\.level|column t\.level does not exist"):
        run(query, [{"x": 2, "gappy": 1}])


def test_an_input_may_not_hide_an_answer(api):
    document = {"kind": "linear", "inputs": ["Prediction"], "coefficients": [2], "intercept": 0}
    model = ok(api.post("/v1/models", json=document))
    refused(
        api.get(f"/v1/models/{model['id']}/export", params={"format": "sql"}), 422, "'Prediction'", "keep"
    )
    assert export(api, model, keep="id").startswith('SELECT t."id"')


@pytest.mark.parametrize(
    ("target", "kind", "options"),
    [
        ("late", "logistic", {"terms": "auto", "interactions": [["score", "placed"], ["member", "plan"]]}),
        ("tier", "softmax", {"terms": "auto"}),
        ("calls", "poisson", {"exposure": "hours", "alpha": 0.01}),
    ],
)
def test_curves_pairs_dates_and_log_links_agree(api, run, target, kind, options):
    table, _ = orders(1500)
    table |= {"hours": 1.0 + table["calls"] % 3, "placed": [*table["placed"][:-50], *[None] * 50]}
    model = api.train(table, target, kind, features=INPUTS[:-1], folds=0, **options)
    rows = [row for row in records(table, [*INPUTS[:-1], "hours"]) if row["score"] is not None][:1]
    rows += records(table, [*INPUTS[:-1], "hours"])[-150:]
    dates = (
        "1969-12-31",
        "2024-02-29 23:59",
        "2023-03-01T01:30:00+05:30",
        "2031-01-01 20:00:00.5-08",
        "2023-06-01T00:00:00Z",
    )
    rows += [rows[0] | {"placed": date, "size": 9.0 - 4 * at, "plan": "new"} for at, date in enumerate(dates)]
    assert_agree(api, model, run(export(api, model), rows), rows)
    unread = run(
        export(api, model), [rows[0] | {"placed": text} for text in ("soon", "13/02/2024", "2024-01-01 1")]
    )
    assert [row["prediction"] for row in unread] == [None] * 3


def test_a_category_of_dates_is_read(api, run):
    table = "day,y\n" + "13/01/2024,1\n14/01/2024,5\n" * 5
    model = api.train(table, "y", "linear", categorical=["day"], folds=0, test_size=0)
    rows = [{"day": "2024-01-14 00:00:00"}, {"day": "2024-01-13"}, {"day": "2024-01-15"}]
    assert_agree(api, model, run(export(api, model), rows), rows)
