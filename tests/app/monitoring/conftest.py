"""A recorder on a real database, with no server around it, so that a test decides when it writes."""

import numpy as np
import pytest

from app.core.database import Database
from app.core.migrate import migrate
from app.core.settings import Settings
from app.deployments import store
from app.deployments.editing import Editor
from app.deployments.schemas import Creation
from app.monitoring.recorder import Recorder
from app.monitoring.report import report_traffic
from app.monitoring.schemas import Window
from app.registry import store as registry
from models.encoder import Encoder
from models.inputs import Number
from models.model import Model, Scaler

INPUT = Number("x", low=-2.0, high=2.0, cuts=(0.0,), shares=(0.5, 0.5))
MODEL = Model("logistic", "y", Encoder((INPUT,)), Scaler((0.0,), (1.0,)), ((1.0,),), (0.0,), (0.0,), (0, 1))


class Site:
    def __init__(self, settings):
        migrate(settings)
        self.settings, self.database = settings, Database(settings)
        with self.database.write() as connection:
            connection.execute(registry.insertion("mdl_1", MODEL, "test"))
        Editor(self.database, settings, "d", "test").create(Creation(model="mdl_1"))
        with self.database.read() as connection:
            self.now = store.current(connection, "d")

    def worker(self, **settings):
        """A recorder that has not been started, and a function that answers a request for these values."""
        recorder = Recorder(self.database, self.settings.model_copy(update=settings))
        stream = recorder.stream(self.now.id, 1, MODEL, self.now.decision, None)

        def answer(values, ids=None):
            cells = np.array(values, float)[:, None]
            stream.record(cells, MODEL.predict(MODEL.scores(cells)), ids, None)

        return recorder, answer

    def traffic(self):
        with self.database.read() as connection:
            return report_traffic(connection, self.now.id, "mdl_1", Window())

    def totals(self):
        with self.database.read() as connection:
            return store.running_totals(connection)[0]


@pytest.fixture
def site(tmp_path, new_database_url):
    site = Site(Settings(data_dir=tmp_path, database_url=new_database_url(), lock_timeout_seconds=0.2))
    yield site
    site.database.close()
