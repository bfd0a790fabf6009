"""Each release's stored data directory opens, and answers as it did then."""

import json

import pytest

from tests.compatibility.stored import RELEASES, open_copy
from tests.support.faults import ended
from tests.support.service import Service, ok


def assert_holds(found, stored):
    """A later release may add fields, and round differently."""
    if isinstance(stored, dict):
        for name, value in stored.items():
            assert_holds(found[name], value)
    elif isinstance(stored, list):
        for pair in zip(found, stored, strict=True):
            assert_holds(*pair)
    else:
        assert found == (pytest.approx(stored, rel=1e-10) if isinstance(stored, float) else stored)


@pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda path: path.name)
def test_stored_data_goes_on_working(release, tmp_path, new_database_url):
    url, expected = new_database_url(), json.loads((release / "expected.json").read_text())
    data_dir = open_copy(tmp_path, url, release.name)
    with Service(data_dir, database_url=url, retention_days=36_500, upload_slots=0) as service:
        api = service.client
        for path, stored in expected["predictions"].items():
            assert_holds(api.predict(path, stored["instances"]), stored["answer"])
        for page, stored in expected["pages"].items():
            assert_holds(ok(api.get(page)), stored)

        # Each of these reads one of the kinds of file or of binary column.
        churn = "/v1/deployments/logistic"
        then = expected["pages"][f"{churn}/revisions"]["items"][2]
        assert ok(api.patch(churn, json={"rule": {"maximize": "f1"}}))["threshold"] == then["threshold"]
        assert ok(api.get(f"{churn}/traffic", params={"since": then["created_at"]}))["rows"] >= 4
        [batch] = ok(api.get("/v1/jobs", params={"type": "batch"}))["items"]
        assert len(api.get(f"/v1/jobs/{batch['id']}/result?format=csv").text.splitlines()) == 201
        again = {"dataset": batch["request"]["dataset"], "like": then["model"]}
        model = ended(api, ok(api.post("/v1/jobs", json=again)))["model"]
        # It has the same training rows, and so the same means, ranges and levels. Its gaps now get terms.
        retrained, original = (ok(api.get(f"/v1/models/{id}")) for id in (model, then["model"]))
        assert_holds(retrained["inputs"], original["inputs"])
        areas = [each["metrics"]["train"]["roc_auc"] for each in (retrained, original)]
        assert areas[0] == pytest.approx(areas[1], abs=0.02)
