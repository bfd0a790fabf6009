"""The process for reports. It also does the housekeeping, which must stay out of the serving workers too."""

import importlib
import threading

from app.core.database import Database
from app.core.settings import Settings
from app.monitoring.retention import Housekeeper
from app.runtime.previewer import serve

if __name__ == "__main__":
    importlib.import_module("app.runtime.api")  # So that no first call waits for its function's imports.
    housekeeper = Housekeeper(Database(Settings()), Settings().retention_days)
    threading.Thread(target=housekeeper.run, daemon=True).start()
    serve()
