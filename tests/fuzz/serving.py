"""What the fuzzers of the prediction path share: real deployments in this process, odd values, the loop."""

import asyncio
import itertools
import random
import tempfile
import time
import warnings
from contextlib import closing
from pathlib import Path

from app.core.database import Database
from app.core.errors import Problem
from app.core.settings import Settings
from app.core.urgent import UrgentWork
from app.monitoring.recorder import Recorder
from app.serving.bodies import RequestBody
from app.serving.cache import Cache
from app.serving.capacity import InFlight
from app.serving.loading import SnapshotLoader
from app.serving.predictor import answer
from models.errors import Refusal
from tests.compatibility.stored import open_copy
from tests.compatibility.write import MODELS

NUMBERS = [
    0,
    1,
    -1,
    2,
    30,
    0.5,
    -0.0,
    1e-320,
    1e75,
    1e149,
    1e200,
    -1e308,
    2**53 + 1,
    2**63,
    2**64 - 1,
    10**30,
]
TEXTS = ["", " ", "3", " 3 ", "1,5", "1e999", "nan", "-inf", "NA", "TRUE", "no", "maybe", "Lugo", " lugo"]
TEXTS += ["Málaga", "Ma\u0301laga", "\0", "\ud800", "٣", "²", "1_0", "0x1", "$5", "5%", "9" * 5000, "x" * 300]
ODD = [*NUMBERS, *TEXTS, None, True, False, float("nan"), [], [1], [[1]], {}, {"size": 1}]
PLAIN = {"number": [0.5, 3, 41.25], "boolean": [True, False], "category": ["Lugo", "Vigo"]}


def cell(chance, input, oddness):
    return chance.choice(ODD if chance.random() < oddness else PLAIN[input.type])


def damage(chance, body):
    """Cuts, repeats or overwrites a few bytes."""
    at = chance.randrange(len(body) + 1)
    end = at + chance.choice([0, 1, 1, 4, 20, len(body)])
    return body[:at] + chance.choice([b"", body[at:end] * 2, chance.randbytes(min(end - at, 8))]) + body[end:]


def unless_refused(protocol, snapshot, content, headers):
    """The reply, or None for a refusal that could be sent as it is. Anything else is a find."""
    try:
        body = RequestBody(None, headers, InFlight(2**40))
        return answer(protocol, snapshot, content, headers, body, [], only_if_quick=False)
    except Refusal:
        return None
    except Problem as problem:
        assert problem.status in (413, 422), problem
        assert len(problem.document()["detail"].encode()) < 5000, problem
        return None


def run(check, seconds, first_seed=None):
    """`check(chance, snapshot)` says whether its request was answered. A failure names its seed."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="error"):
        settings = Settings(data_dir=open_copy(Path(folder)))
        with closing(Database(settings)) as database:
            recorder = Recorder(database, settings)
            loader = SnapshotLoader(Cache(2**30), UrgentWork(database), recorder)
            snapshots = [asyncio.run(loader.of_deployment(name)) for name in (*MODELS, "imported")]
            deadline, answered = time.monotonic() + float(seconds), 0
            for count, seed in enumerate(itertools.count(first_seed or random.getrandbits(40)), 1):
                try:
                    answered += check(chance := random.Random(seed), chance.choice(snapshots))
                except Exception as error:
                    error.add_note(f"seed {seed}")
                    raise
                if count % 500 == 0:
                    recorder.flush()  # Monitoring must digest whatever was answered.
                    if time.monotonic() > deadline:
                        break
    print(f"{count:,} requests, {answered:,} of them answered, no failure")
    return answered
