"""HTTP as real clients speak it."""

import gzip
import http.client
import json
import shutil
import subprocess
import urllib.error
import urllib.request
import zlib
from pathlib import Path

import pytest

from tests.support.faults import MODEL, ONE_ROW, connect, head, new_deployment
from tests.support.service import eventually, ok, refused

ROW = json.dumps(ONE_ROW)


@pytest.fixture(scope="module")
def api(server):
    return server.client


@pytest.fixture
def path(api):
    return new_deployment(api)


def read_answer(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, json.load(response)


@pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")
def test_javas_default_client_is_answered(server, path):
    calls = [
        ("POST", f"{path}/predict", ROW),
        ("PATCH", path, '{"threshold": 0.9}'),
        ("POST", "/v1/datasets", "a,b\n" + "1,2\n" * 20_000),
        ("POST", f"{path}/predict", ROW),
    ]
    program = Path(__file__).with_name("clients") / "Ask.java"
    command = ["java", program, server.url, server.key, *(part for call in calls for part in call)]
    lines = subprocess.run(
        command, capture_output=True, text=True, check=True, timeout=200
    ).stdout.splitlines()
    first, change, dataset, second = map(json.loads, lines)
    assert (first["predictions"], change["revision"], dataset["rows"], second["predictions"]) == (
        [1],
        2,
        20_000,
        [0],
    )


@pytest.mark.parametrize("protocol", [b"h2c", b"websocket"])
def test_an_offer_to_upgrade_is_ignored(server, path, protocol):
    offer = (
        b"\r\nConnection: Upgrade, HTTP2-Settings\r\nUpgrade: %b\r\nHTTP2-Settings: AAMAAABk\r\n" % protocol
    )
    start = head(server, f"{path}/predict", len(ROW)).replace(b"\r\n", offer, 1)
    with connect(server) as connection:
        for pieces in ([start + ROW.encode()], [start, ROW.encode()]):
            for piece in pieces:
                connection.sendall(piece)
                ok(server.client.get("/healthz"))  # By now the server has taken that piece in.
            status, answer = read_answer(connection)
            assert (status, answer["predictions"]) == (200, [1])


@pytest.mark.parametrize(
    ("suffix", "key", "status"),
    [("/predict", None, 413), ("/predict", "wrong", 401), ("/feedback", None, 413)],
)
def test_a_refusal_reaches_a_client_that_sends_its_whole_body_first(server, path, suffix, key, status):
    headers = {"Authorization": f"Bearer {key or server.key}"}
    request = urllib.request.Request(server.url + path + suffix, b" " * 40_000_000, headers)
    with pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    with refusal.value as answer:
        assert (answer.status, json.load(answer)["status"]) == (status, status)


@pytest.mark.parametrize(
    "start",
    [
        b"GET /healthz HTTP/1.1\r\nX-Long: " + b"a" * 70_000 + b"\r\n\r\n",
        b"GET /healthz HTTP/1.1\r\nX-Long: " + b"a" * 30_000_000,
        b"GET /healthz HTTP/1.1\r\n" + b"X: y\r\n" * 20_000 + b"\r\n",
        b"GET /" + b"a" * 1_000_000,
    ],
    ids=["whole", "endless", "many", "path"],
)
def test_headers_past_the_limit_are_refused(server, start):
    with connect(server) as connection:
        connection.sendall(start)
        status, problem = read_answer(connection)
    assert (status, problem["code"]) == (431, "headers_too_large")


def test_long_headers_and_a_long_body_after_them_are_taken(api, path):
    body = {"instances": [[0.5]] * 30_000}
    ok(api.post(f"{path}/predict", json=body, headers={"Cookie": "a" * 60_000}))


def test_what_is_not_http_gets_a_problem_document(server):
    with connect(server) as connection:
        connection.sendall(b"\x16\x03\x01 hello\r\n\r\n")
        assert read_answer(connection)[1]["code"] == "invalid_http"


@pytest.mark.parametrize(
    ("route", "methods"),
    [
        ("/v1/deployments/x", "GET, PUT, PATCH, DELETE"),
        ("/v1/deployments/x/predict", "POST"),
        ("/v1/models", "GET, POST"),
        ("/v1/jobs/x/result", "GET, DELETE"),
    ],
)
def test_a_405_names_every_method_of_its_path(api, route, methods):
    answer = api.request("OPTIONS", route)
    assert (answer.status_code, answer.headers["allow"]) == (405, methods)


@pytest.mark.parametrize("route", ["predict", "import"])
def test_a_zipped_body_is_read_whole_or_refused(api, path, route):
    target, text = (f"{path}/predict", ROW) if route == "predict" else ("/v1/models", json.dumps(MODEL))
    content = text.encode() + b" " * 3_000_000

    def send(zipped):
        return api.post(target, content=zipped, headers={"Content-Encoding": "gzip"})

    ok(send(gzip.compress(content[:9]) + gzip.compress(b"") + gzip.compress(content[9:])))
    ok(send(zlib.compress(content)))
    for damaged in (gzip.compress(content)[:-8], gzip.compress(content) + b"more", content):
        assert refused(send(damaged))["code"] == "invalid_encoding"


def test_the_log_holds_no_id_of_a_row(server, api, path):
    refused(api.get(f"{path}/predictions/patient/17-a", headers={"X-Request-Id": "look-up"}), 404)
    eventually(lambda: "look-up" in server.log.read_text())
    assert "17-a" not in server.log.read_text()


def test_a_request_with_no_body_may_name_an_encoding(api):
    ok(api.get("/v1/models", headers={"Content-Encoding": "gzip"}))
