"""The manual is run, not just read: each page's `sh` blocks, in order, against a service of its own."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest

from app.core.settings import Settings
from app.registry.exchange.importing import import_model
from app.registry.exchange.schemas import Fitted
from app.serving.loaded import LoadedModel
from app.serving.snapshot import Snapshot
from models.decisions.policies.binary import BinaryPolicy
from tests.support.faults import MODEL
from tests.support.service import LINSERVE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# By itself, curl takes an error for an answer like any other.
PRELUDE = """set -eo pipefail
curl() { command curl --fail --no-progress-meter "$@"; }
"""


def examples(page):
    return re.findall(r"^```sh\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, start_service, cancer, tmp_path):
    if absent := [program for program in ("bash", "curl", "jq") if not shutil.which(program)]:
        pytest.skip(f"the examples need {' and '.join(absent)}")
    service, folder = start_service(), tmp_path / "empty"
    folder.mkdir()
    pl.DataFrame(cancer).write_csv(folder / "cancer.csv")
    environment = service.environment | {
        **dict.fromkeys(["URL", "LINSERVE_URL"], service.url),
        **dict.fromkeys(["KEY", "LINSERVE_KEY"], service.key),
        "PATH": f"{LINSERVE.parent}{os.pathsep}{os.environ['PATH']}",
        "no_proxy": "127.0.0.1",
    }
    script = PRELUDE + "trap 'echo \"failed: $BASH_COMMAND\"' ERR\n" + "".join(examples(page))
    ran = subprocess.run(
        ["bash", "-c", script],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    assert ran.returncode == 0, ran.stdout[-3000:]


def test_every_setting_has_a_row_and_every_row_a_setting():
    rows = re.findall(r"^\| `(LINSERVE_\w+)`", (ROOT / "docs" / "operating.md").read_text(), re.MULTILINE)
    assert set(rows) - {"LINSERVE_URL", "LINSERVE_KEY"} == {
        f"LINSERVE_{n.upper()}" for n in Settings.model_fields
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_worked_example_of_a_protocol_answers():
    [code] = re.findall(
        r"^```python\n(.*?)^```$", (ROOT / "docs" / "extending.md").read_text(), re.DOTALL | re.MULTILINE
    )
    exec(code, names := {})
    protocol = names["CsvRows"]()
    model = import_model(Fitted(**MODEL), Settings())
    loaded = LoadedModel(model)
    snapshot = Snapshot("d", "m", loaded, loaded.scorer("reject", "average"), BinaryPolicy(model.classes))
    question = protocol.parse(snapshot, b"2\n-1.5\n", {})
    assert protocol.write(snapshot, question, snapshot.predict(question), [])[0] == b"1\n0"
