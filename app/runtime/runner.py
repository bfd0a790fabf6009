"""A trainer's runners run this module. It is the one place that maps each type of job to its handler."""

import gc
import sys
from multiprocessing.connection import Connection

from app.batches.job import score_batch
from app.calibration.job import calibrate
from app.core.logs import start_logging
from app.core.settings import Settings
from app.datasets.ingest import ingest
from app.jobs.runner import run_jobs
from app.registry.exchange.job import run_import
from app.training.evaluate import evaluate
from app.training.train import train

HANDLERS = {
    "upload": ingest,
    "import": run_import,
    "train": train,
    "evaluate": evaluate,
    "calibrate": calibrate,
    "batch": score_batch,
}

if __name__ == "__main__":
    start_logging(Settings())
    gc.freeze()  # Scanning the imported objects would cost a job a tenth of a second at each collection.
    run_jobs(Settings(), HANDLERS, Connection(int(sys.argv[1])))
