"""Each peer runs in an environment of its own, so that none is held to another's versions."""

import os
import subprocess
import venv
from pathlib import Path

_HOME = Path(__file__).with_name(".peers")
CALM_THREADS = os.environ | {"OPENBLAS_THREAD_TIMEOUT": "4", "OMP_WAIT_POLICY": "passive"}
"""For a peer. The idle threads of one pool otherwise spin while another works, and slow it severalfold."""


def environment(name, *requirements):
    """The Python of an environment with these requirements, made on first use."""
    folder = _HOME / name
    python, receipt = folder / "bin" / "python", folder / "requirements.txt"
    wanted = "\n".join(requirements)
    if not receipt.exists() or receipt.read_text() != wanted:
        venv.create(folder, clear=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        receipt.write_text(wanted)
    return python
