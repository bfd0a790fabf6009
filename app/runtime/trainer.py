"""The trainer process runs this module, which tells the `Trainer` what module its runners run."""

from app.core.logs import start_logging
from app.core.processes import stop_signal, when_orphaned
from app.core.settings import Settings
from app.jobs.trainer import Trainer

if __name__ == "__main__":
    start_logging(Settings())
    stop = stop_signal()
    when_orphaned(stop.set)
    Trainer(Settings(), "app.runtime.runner").run(stop.is_set)
