from contextlib import closing

from sqlalchemy import update

from app.core.database import Database
from app.core.settings import Settings
from app.core.tables import models
from app.registry.store import FORMAT
from tests.support.service import ok, refused

LINE = {"kind": "linear", "inputs": ["area"], "coefficients": [3.2], "intercept": 12}


def test_a_model_of_a_later_format_is_refused_by_name_and_can_still_be_deleted(start_service):
    service = start_service()
    api = service.client
    id = ok(api.post("/v1/models", json=LINE))["id"]
    settings = Settings(data_dir=service.data_dir, database_url=service.settings["database_url"])
    with closing(Database(settings)) as database, database.write() as connection:
        connection.execute(update(models).values(format=FORMAT + 1, parameters={}, signature={}))
    mentions = id, f"format {FORMAT + 1}"
    refused(api.get(f"/v1/models/{id}"), 409, *mentions)
    refused(api.get(f"/v1/models/{id}/export"), 409, *mentions)
    refused(api.put("/v1/deployments/rent", json={"model": id}), 409, *mentions)
    assert api.delete(f"/v1/models/{id}").status_code == 204
