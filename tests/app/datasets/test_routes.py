import asyncio
import gzip
import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import xlsxwriter
from starlette.requests import ClientDisconnect

from app.core.settings import Settings
from app.jobs.handover import _Handover
from tests.support.service import eventually, ok, refused

CSV = b"age,plan,joined\n41,basic,2024-01-31\n,plus,2024-02-01\n"


def test_a_dataset_from_upload_to_deletion(api, service):
    answer = api.post("/v1/datasets?name=plans", content=CSV, headers={"Content-Type": "application/json"})
    dataset, path = ok(answer, 201), answer.headers["location"]
    assert (dataset["name"], dataset["rows"], dataset["bytes"], dataset["warnings"]) == (
        "plans",
        2,
        len(CSV),
        [],
    )
    assert dataset["read_as"].items() >= {"format": "csv", "encoding": "utf-8", "delimiter": ","}.items()
    assert [(column["name"], column["type"], column["missing"]) for column in dataset["columns"]] == [
        ("age", "number", 1),
        ("plan", "category", 0),
        ("joined", "datetime", 0),
    ]
    assert ok(api.get(path)) == dataset == ok(api.get("/v1/datasets?limit=1"))["items"][0]
    assert ok(api.get(f"{path}/rows?limit=1"))["rows"] == [[41, "basic", "2024-01-31T00:00:00"]]

    folder = service.data_dir / "datasets" / dataset["id"]
    assert (folder / "table.parquet").is_file()
    ok(api.delete(path), 204)
    assert not folder.exists()
    for answer in api.get(path), api.get(f"{path}/rows"), api.delete(path):
        assert refused(answer, 404)["code"] == "dataset_not_found"


def test_names_are_never_patterns(api):
    table = {"^a$": ["x", None], "*": [1.5, 2.5], "^.*$": [True, False], "<img src=x>": ["2024-01-31", None]}
    for content in table, json.dumps(table):
        preview = ok(api.get(f"/v1/datasets/{api.upload(content)['id']}/rows"))
        assert (preview["columns"], preview["rows"][0]) == (
            list(table),
            ["x", 1.5, True, "2024-01-31T00:00:00"],
        )


def test_multipart_with_options_among_its_fields(api):
    big = CSV + b"7,basic,2024-03-01\n" * 100_000
    dataset = ok(api.post("/v1/datasets?name=a", files={"file": big}, data={"na": "plus"}), 201)
    assert (dataset["name"], dataset["rows"], dataset["bytes"]) == ("a", 100_002, len(big))
    assert dataset["columns"][1]["missing"] == 1


def test_bad_requests_name_their_cause(api):
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    cut = b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n' + CSV
    refused(api.post("/v1/datasets", content=cut, headers=form), 422, "closing boundary")
    refused(api.post("/v1/datasets", content=CSV, headers=form), 422, "multipart body")
    refused(api.post("/v1/datasets", files={"table": CSV}), 422, "`file`")
    refused(api.post("/v1/datasets", files={"file": CSV}, data={"shet": "1"}), 422, "shet")
    refused(api.post("/v1/datasets?delimeter=;", content=CSV), 422, "delimeter")
    refused(api.post("/v1/datasets?encoding=hex", content=CSV), 422, "encoding", "cp1252")
    refused(api.post("/v1/datasets", content=b"y,age,y\n1,2,3"), 422, "'y'")
    refused(api.post("/v1/datasets"), 422, "empty")


def test_limits_and_crashes_cost_one_upload_and_leave_nothing(start_service):
    service = start_service(max_upload_bytes=50_000, fit_slots=0, job_attempts=1)
    api, big = service.client, CSV * 2000
    for body in (
        {"content": big},
        {"content": iter([big])},
        {"files": {"file": big}},
        {"content": gzip.compress(big)},
    ):
        refused(api.post("/v1/datasets", **body), 413, "LINSERVE_MAX_UPLOAD_BYTES")

    with xlsxwriter.Workbook(sheet := io.BytesIO()) as book:
        cells = book.add_worksheet()
        cells.write_column("A1", ["x", 1, 2])
        cells.write("XFD900000", "note")
    refused(api.post("/v1/datasets", content=sheet.getvalue()), 422)
    assert ok(api.get("/v1/datasets"))["items"] == []

    # No slot takes the job, so it keeps its dataset in use.
    dataset = api.upload("x,y\n" + "".join(f"{n},{n * n}\n" for n in range(30)))
    job = ok(api.post("/v1/jobs", json={"dataset": dataset["id"], "target": "y", "kind": "linear"}), 202)
    refused(api.delete(f"/v1/datasets/{dataset['id']}"), 409, job["id"])
    eventually(lambda: not any((service.data_dir / "scratch").iterdir()))


@pytest.mark.parametrize(
    ("file", "rows", "columns", "name", "type", "missing"),
    [
        ("uploads/Telco-Customer-Churn.csv", 7043, 21, "TotalCharges", "number", 11),
        ("uploads/titanic_train.csv", 891, 12, "Age", "number", 177),
        ("uploads/bank.csv", 4521, 17, "y", "category", 0),
        ("uploads/german.data", 1000, 21, "column_21", "number", 0),
        ("uploads/house_prices_train.csv", 1460, 81, "LotFrontage", "number", 259),
        ("uploads/house_prices_train.csv", 1460, 81, "Alley", "category", 0),
        ("uploads/breast_cancer_kaggle.csv", 569, 32, "diagnosis", "category", 0),
        ("uploads/penguins_raw.csv", 344, 17, "Date Egg", "datetime", 0),
        ("uploads/korean_seoul_crime_cp949.csv", 31, 11, "폭력 검거", "number", 0),
        ("uploads/adult.test", 16281, 15, "column_2", "category", 963),
        ("uploads/emotions.csv", 593, 78, "Mean_Acc1298_Mean_Mem40_Flux", "number", 0),
        ("textbook/Default.xlsx", 10000, 5, "balance", "number", 0),
        ("textbook/anes96.csv", 944, 10, "popul", "number", 0),
    ],
)
def test_public_files_need_no_options(api, shared, file, rows, columns, name, type, missing):
    dataset = api.upload(shared / file)
    found = {column["name"]: (column["type"], column["missing"]) for column in dataset["columns"]}
    assert (dataset["rows"], len(found), found[name]) == (rows, columns, (type, missing))


def test_an_abandoned_upload_is_deleted_off_the_event_loop(tmp_path, monkeypatch):
    async def abandoned():
        async with _Handover(None, None, Settings(data_dir=tmp_path), None).file() as path:
            path.write_bytes(CSV)
            raise ClientDisconnect

    threads = []
    monkeypatch.setattr(Path, "unlink", lambda *_, **__: threads.append(threading.get_ident()))
    with ThreadPoolExecutor(1) as loop:
        assert isinstance(loop.submit(asyncio.run, abandoned()).exception(), ClientDisconnect)
        assert threads and loop.submit(threading.get_ident).result() not in threads
