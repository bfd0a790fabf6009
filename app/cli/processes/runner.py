"""A trainer's child, and the one place that says which handler runs which type of job."""

import importlib
import sys
from multiprocessing.connection import Connection

from app.core.logs import start_logging
from app.core.settings import Settings
from app.jobs.runner import run_jobs

HANDLERS = {}
for type_, module, name in [
    ("upload", "datasets.ingest", "ingest"),
    ("train", "training.train", "train"),
    ("evaluate", "training.evaluate", "evaluate"),
    ("batch", "deployments.batch", "score_batch"),
]:
    try:
        HANDLERS[type_] = getattr(importlib.import_module(f"app.{module}"), name)
    except ImportError as error:
        print("no handler", type_, repr(error), file=sys.stderr)

if __name__ == "__main__":
    start_logging(Settings())
    run_jobs(Settings(), HANDLERS, Connection(int(sys.argv[1])))
