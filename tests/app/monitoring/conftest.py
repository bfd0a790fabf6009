"""A recorder on a real database, with no server around it, so that a test decides when it writes."""

import numpy as np
import pytest

from app.core.database import Database
from app.core.migrate import migrate
from app.core.settings import Settings
from app.deployments import store
from app.deployments.editing import Edit, commit
from app.deployments.schemas import Creation
from app.monitoring.digest import Digester
from app.monitoring.intake import store_feedback
from app.monitoring.prediction_log import Ids
from app.monitoring.recorder import Recorder
from app.monitoring.report import report_traffic
from app.monitoring.schemas import Window
from app.monitoring.tally import Origin
from app.registry import store as registry
from models.evaluation.drift import Baseline
from models.features.encoder import Encoder
from models.features.number import Number
from models.features.reading import Reading
from models.model import Model, Scaler
from models.prediction import predict
from models.scoring import Scorer

INPUT = Number("x", low=-2.0, high=2.0, cuts=(0.0,), shares=(0.5, 0.5))
MODEL = Model(
    "logistic", "y", Encoder((INPUT,)), Scaler((0.0,), (1.0,)), np.ones((1, 1)), (0.0,), (0.0,), (0, 1)
)


class Site:
    def __init__(self, settings, model=MODEL):
        migrate(settings)
        self.settings = settings
        self.database = Database(settings)
        self.model = model
        with self.database.write() as connection:
            connection.execute(registry.insertion(registry.imported_row("mdl_1", model, "test")))
        self.now = self.deploy("d")

    def deploy(self, name):
        with self.database.write() as connection:
            return commit(connection, Edit(name, Creation(model="mdl_1"), "test")).after

    def worker(self, **settings):
        """A recorder that has not been started, and a function that answers a request for these values."""
        recorder = Recorder(self.database, self.settings.model_copy(update=settings))
        return recorder, self.answerer(recorder, self.now)

    def answerer(self, recorder, revision):
        digester = Digester(self.model, Baseline(self.model.encoder.inputs), revision.serving.policy, None)
        stream = recorder.stream(Origin(revision.id, revision.revision, revision.created_at), digester)

        def answer(values, ids=None, key=None):
            cells = np.array(values, float)[:, None]
            prediction = predict(Scorer(self.model, "impute"), revision.serving.policy, Reading(cells, None))
            stream.record(prediction, ids and Ids(ids, key), None)

        return answer

    def label(self, labels):
        store_feedback(self.database, self.now.id, labels)

    def traffic(self, revision=None, **window):
        with self.database.read() as connection:
            return report_traffic(connection, (revision or self.now).id, "mdl_1", Window(**window))

    def totals(self):
        with self.database.read() as connection:
            return store.running_totals(connection)[0]


@pytest.fixture
def site(tmp_path, new_database_url):
    site = Site(Settings(data_dir=tmp_path, database_url=new_database_url(), lock_timeout_seconds=60))
    yield site
    site.database.close()
