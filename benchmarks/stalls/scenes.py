"""Large models and long logs to put a load on."""

import numpy as np
from sqlalchemy import insert, select

from app.core import tables
from app.monitoring import feedback_sums
from app.monitoring.feedback_sums import FeedbackSums
from app.monitoring.periods import StoredPeriod
from tests.support.faults import database_of, new_deployment
from tests.support.service import eventually, ok

_ROWS_A_REQUEST = 50_000
_MOST_ROWS_SENT = 250_000


def linear_model(inputs, classes=2):
    outputs = 1 if classes == 2 else classes
    return {
        "kind": "logistic" if classes == 2 else "softmax",
        "inputs": [f"x{at}" for at in range(inputs)],
        "coefficients": np.random.default_rng(0).normal(size=(outputs, inputs)).tolist(),
        "intercept": [0.0] * outputs,
        "classes": list(range(classes)),
    }


def with_labels(service, rows):
    """The path of a new deployment with so many labelled ids, of which up to 250,000 came through HTTP."""
    api = service.client
    path = new_deployment(api)
    sent = min(rows, _MOST_ROWS_SENT)
    rng = np.random.default_rng(0)
    for start in range(0, sent, _ROWS_A_REQUEST):
        ids = [f"{at:012}" for at in range(start, start + _ROWS_A_REQUEST)]
        x = rng.normal(0, 2, len(ids))
        api.predict(path, x[:, None].round(4).tolist(), ids=ids)
        labels = (rng.logistic(size=len(ids)) < x).astype(int).tolist()
        ok(api.post(f"{path}/feedback", json={"ids": ids, "labels": labels}))
    eventually(lambda: labelled_rows(api, path) == sent, 120)
    _copy_log(service, path.rpartition("/")[2], rows // sent - 1)
    assert labelled_rows(api, path) == rows
    return path


def labelled_rows(api, path):
    return ok(api.get(f"{path}/traffic"))["feedback"]["rows"]


def _copy_log(service, name, copies):
    """Stores each prediction and label again under other ids, and adds them to the sums."""
    with database_of(service) as database:
        with database.read() as connection:
            id = connection.scalar(select(tables.deployments.c.id).where(tables.deployments.c.name == name))
            periods = connection.execute(select(tables.feedback_sums).filter_by(deployment_id=id)).all()
        for copy in range(copies):
            with database.write() as connection:
                for table in (tables.predictions, tables.feedback):
                    columns = (
                        f"copy{copy:03}" + column if column.name == "id" else column for column in table.c
                    )
                    originals = select(*columns).where(table.c.deployment_id == id, table.c.id < "copy")
                    connection.execute(insert(table).from_select(table.c.keys(), originals))
                for row in periods:
                    period = StoredPeriod(row.start, row.span)
                    feedback_sums.add(connection, id, row.revision, period, FeedbackSums.from_row(row))
