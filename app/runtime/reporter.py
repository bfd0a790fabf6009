"""The reporter is the process that computes lists, reports and exports for the serving workers.

It also does the housekeeping, which would slow predictions if a worker did it.
"""

import importlib
import threading

from app.core.database import Database
from app.core.settings import Settings
from app.monitoring.retention import Housekeeper
from app.runtime.previewer import serve

if __name__ == "__main__":
    importlib.import_module("app.runtime.api")  # The first call then waits for no import.
    housekeeper = Housekeeper(Database(Settings()), Settings().retention_days)
    threading.Thread(target=housekeeper.run, daemon=True).start()
    serve()
