import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.service import Client, eventually, ok

DEMO = Path(__file__).parents[1] / "examples" / "demo.py"


def test_the_demo_flips_a_prediction_and_stays_up_with_traffic(tmp_path):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("LINSERVE_")}
    environment = inherited | {"LINSERVE_PORT": "0", "LINSERVE_WORKERS": "1"}
    with subprocess.Popen(
        [sys.executable, DEMO], cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            printed = ""
            for line in demo.stdout:
                printed += line
                if "The console" in line:
                    break
            verdicts = re.findall(
                r"probability (\S+) At the threshold (\S+), the prediction is: (\w+)", printed
            )
            assert verdicts == [(verdicts[0][0], "0.5", "benign"), (verdicts[0][0], "0.3", "malignant")]

            url = printed.split()[-1].partition("/#")[0]
            with Client(url, (tmp_path / "linserve-data" / "admin.key").read_text().strip()) as api:
                eventually(lambda: ok(api.get("/v1/deployments/demo/traffic"))["feedback"])
        finally:
            demo.terminate()
    assert demo.returncode == 0
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"{url}/healthz", trust_env=False)
