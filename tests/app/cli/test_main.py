"""What all commands share: finding the service and the key, and ending badly."""

import signal
import socket
import subprocess
import sys
from typing import get_args

import httpx
import pytest

from app.cli import kinds
from app.cli.connecting import find_key
from app.cli.failures import Failure
from app.cli.options import json_or_text
from app.core.settings import Settings
from models.kinds import KINDS
from tests.support.service import LINSERVE, eventually, ok


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", LINSERVE, "train", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "recall" in ran.stdout and "typer" in loaded
    assert loaded.isdisjoint({"numpy", "scipy", "sklearn", "polars", "sqlalchemy", "fastapi", "httpx"})


def test_the_command_line_offers_every_kind():
    assert get_args(kinds.Kind) == tuple(KINDS)


def test_beside_the_service_no_address_or_key_is_needed(linserve, server, monkeypatch):
    monkeypatch.delenv("LINSERVE_KEY")
    monkeypatch.delenv("LINSERVE_URL")
    monkeypatch.setenv("LINSERVE_PORT", str(httpx.URL(server.url).port))
    linserve("keys", "list").failed(4, "admin.key", "LINSERVE_KEY")
    with socket.socket() as proxy:  # It would refuse whatever was sent through it.
        proxy.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        assert linserve("keys", "list", "--data-dir", server.data_dir).status == 0


@pytest.mark.parametrize("host", ["service.invalid", "localhost.invalid", "127.0.0.1.invalid", "192.0.2.1"])
def test_the_data_directorys_key_is_for_this_machine_alone(host, tmp_path, monkeypatch):
    monkeypatch.delenv("LINSERVE_KEY", raising=False)
    settings, remote = Settings(data_dir=tmp_path, admin_key=None), httpx.URL(f"https://{host}")
    settings.admin_key_file.write_text("from the file\n")
    for local in ("localhost", "127.0.0.1", "[::1]"):
        assert find_key(httpx.URL(f"http://{local}"), lambda: settings) == "from the file"
    with pytest.raises(Failure, match="LINSERVE_KEY"):
        find_key(remote, lambda: settings)
    assert find_key(remote, lambda: Settings(admin_key="admin")) == "admin"
    monkeypatch.setenv("LINSERVE_KEY", "own")
    assert find_key(remote, lambda: Settings(admin_key="admin")) == "own"


@pytest.mark.parametrize(
    ("command", "status", "mention"),
    [
        ("trian", 2, "train"),
        ("train", 2, "FILE"),
        ("train cancer.csv", 2, "--target"),
        ("train absent.csv --target y --kind ridge", 1, "absent.csv"),
        ("train . --target y --kind ridge", 1, "directory"),
        ("train cancer.csv --target y --kind ridge --set folds", 2, "NAME=VALUE"),
        ("train cancer.csv --target y --kind logistic --min-recall 0.9", 2, "--deploy"),
        ("train cancer.csv --target y --kind ridge --monotone x", 2, "NAME=VALUE"),
        ("calibrate absent", 2, "--deployment"),
        ("calibrate absent cancer.csv --deployment both", 2, "either"),
        ("calibrate absent cancer.csv", 1, "no model"),
        ("threshold absent", 2, "a number, or a rule"),
        ("threshold absent 0.3 --maximize f1", 2, "not both"),
        ("threshold absent --rule f1", 2, "JSON object"),
        ("threshold absent --min-recall nan", 2, "cannot be sent"),
        ("threshold absent NaN", 1, "threshold"),
        ("threshold absent 30", 1, "is 30: should be less than or equal to 1."),
        ("threshold absent 0.3", 1, "no deployment 'absent'"),
        ("status ..", 1, "no deployment '..'"),
        ("status --url localhost:8000", 2, "http://"),
        ("serve --workers 0", 2, "--workers"),
    ],
)
def test_an_error_is_one_line_and_an_exit_code(linserve, command, status, mention):
    linserve(*command.split()).failed(status, mention)


def test_a_bad_setting_is_named(linserve, monkeypatch):
    monkeypatch.setenv("LINSERVE_JOB_SECONDS", "soon")
    linserve("work").failed(2, "LINSERVE_JOB_SECONDS", "number")


def test_a_port_in_use_is_one_line(server, tmp_path):
    port = str(httpx.URL(server.url).port)
    ran = subprocess.run(
        [LINSERVE, "serve", "--port", port], cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    assert (ran.returncode, ran.stderr.count("\n"), "--port" in ran.stderr) == (1, 1, True)


def test_a_service_that_is_down_has_an_exit_code_of_its_own(linserve):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        linserve("status", "--url", f"http://127.0.0.1:{deaf.getsockname()[1]}").failed(3, "linserve serve")


def test_a_conflict_has_an_exit_code_of_its_own(linserve, api, cancer_model, name):
    api.deploy(cancer_model, name)
    other = {"kind": "logistic", "inputs": ["x"], "coefficients": [1], "intercept": 0, "classes": [0, 1]}
    deploy = "deploy", name, ok(api.post("/v1/models", json=other))["id"], "--threshold", 0.5
    linserve(*deploy).failed(5, "force")
    assert linserve(*deploy, "--force", "--json").json["revision"] == 2


def test_ctrl_c_cancels_the_job(start_service, tmp_path):
    idle, file = start_service(fit_slots=0), tmp_path / "rows.csv"
    file.write_text("x,y\n" + "".join(f"{x % 7},{x % 5}\n" for x in range(50)))
    command = [LINSERVE, "train", file, "--target", "y", "--kind", "ridge", "--url", idle.url]
    with subprocess.Popen(command, env=idle.environment, stdout=subprocess.DEVNULL) as training:
        try:
            eventually(lambda: 'route="/v1/jobs/{id}"' in idle.client.get("/metrics").text, 60)
        finally:
            training.send_signal(signal.SIGINT)
    [job] = ok(idle.client.get("/v1/jobs"))["items"]
    assert (training.returncode, job["status"]) == (130, "cancelled")


def test_a_number_may_begin_or_end_with_its_point():
    texts = [".3", "-.5", "2.", "[.1, 1.5]", '{".5": .5}', "v1.", "007"]
    assert list(map(json_or_text, texts)) == [0.3, -0.5, 2, [0.1, 1.5], {".5": 0.5}, "v1.", "007"]
