import json
import os
import secrets
import sys
from typing import NamedTuple

import polars as pl
import pytest

from app.cli.main import main


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def failed(self, status, *mentions):
        assert (self.status, self.err.count("\n")) == (status, 1), self.err
        assert all(mention in self.err for mention in mentions), self.err


@pytest.fixture(scope="session")
def api(server):
    return server.client


@pytest.fixture
def linserve(server, cancer, tmp_path, monkeypatch, capsys):
    """Runs the command against the shared server, in a folder that holds cancer.csv."""
    for name in [name for name in os.environ if name.startswith("LINSERVE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("LINSERVE_URL", server.url)
    monkeypatch.setenv("LINSERVE_KEY", server.key)
    monkeypatch.chdir(tmp_path)
    pl.DataFrame(cancer).write_csv("cancer.csv")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["linserve", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Ran(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def name():
    """For a deployment."""
    return f"cli-{secrets.token_hex(4)}"
