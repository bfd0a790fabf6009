import re
import stat

import pytest

from app.core.settings import Settings
from tests.support.service import ok, refused

OPEN = {"GET /healthz", "GET /readyz", "GET /v2/health/live", "GET /v2/health/ready"}
EVERYONE = {"predict", "train", "operate", "admin"}
READERS = {"train", "operate", "admin"}

# The first pattern that matches a route says who may use it. A new route that writes matches none.
ALLOWED = [
    (r".* /v1/keys.*", {"admin"}),
    (r"POST .*/(predict|predict_proba|infer|feedback)|GET /v1/me|GET /v2.*", EVERYONE),
    (r"GET .*|POST .*/(evaluate|cancel)", READERS),
    (r"DELETE /v1/jobs/.*/result", {"operate", "admin"}),
    (r".* /v1/(datasets|jobs|models).*", {"train", "admin"}),
    (r".* /v1/deployments/.*", {"operate", "admin"}),
]


def new_key(service, role, **fields):
    made = ok(service.client.post("/v1/keys", json={"name": role, "role": role, **fields}), 201)
    return made["id"], service.client_with(made["key"])


@pytest.fixture(scope="module")
def routes(api):
    paths = ok(api.get("/openapi.json"))["paths"]
    found = [f"{method.upper()} {path}" for path, operations in paths.items() for method in operations]
    assert len(found) > 30
    return found


def call(client, route):
    method, path = route.split()
    return client.request(
        method, re.sub(r"{\w+}", "nothing", path), content=b"{}" if method != "GET" else None
    )


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Basic abc"}])
def test_every_route_but_health_needs_a_key(service, routes, headers):
    with service.client_with(None) as stranger:
        stranger.headers.update(headers)
        for route in routes:
            assert call(stranger, route).status_code == (200 if route in OPEN else 401), route


@pytest.mark.parametrize("role", sorted(EVERYONE))
def test_each_route_admits_just_its_roles(service, routes, role):
    _, client = new_key(service, role)
    with client:
        for route in set(routes) - OPEN:
            allowed = next(roles for pattern, roles in ALLOWED if re.fullmatch(pattern, route))
            status = call(client, route).status_code
            assert (status == 403) == (role not in allowed), route
            assert status != 401 and status < 500, route


def test_a_key_limited_to_deployments_reaches_no_other(service, api, cancer_model, routes):
    mine, other = api.deploy(cancer_model), api.deploy(cancer_model)
    _, client = new_key(service, "predict", deployments=[mine.rsplit("/")[-1]])
    body = {"instances": [[1.0] * 30]}
    with client:
        ok(client.post(f"{mine}/predict", json=body))
        refused(client.post(f"{other}/predict", json=body), 403)
        refused(client.post(f"/v1/models/{cancer_model['id']}/predict", json=body), 403)
        assert {route for route in routes if call(client, route).status_code != 403} == OPEN | {
            "GET /v1/me",
            "GET /v2",
        }


def test_only_a_predict_key_can_be_limited(api):
    refused(api.post("/v1/keys", json={"name": "x", "role": "admin", "deployments": ["a"]}), 422, "predict")


def test_a_revoked_key_stops_working_at_once(service, api):
    id, client = new_key(service, "train")
    with client:
        ok(client.get("/v1/models"))
        ok(api.delete(f"/v1/keys/{id}"), 204)
        refused(client.get("/v1/models"), 401, "revoked")
    refused(api.delete(f"/v1/keys/{id}"), 404)


def test_secrets_are_shown_once_and_never_stored_or_logged(server):
    secret = ok(server.client.post("/v1/keys", json={"name": "once", "role": "predict"}))["key"]
    with server.client_with(secret) as client:
        refused(client.get("/v1/models"), 403)
    assert secret not in server.client.get("/v1/keys").text
    for path in [server.log, *server.data_dir.glob("linserve.db*")]:
        assert secret.encode() not in path.read_bytes()
    assert server.key not in server.log.read_text()


def test_the_first_admin_key_is_private(service):
    assert stat.S_IMODE((service.data_dir / "admin.key").stat().st_mode) == 0o600


def test_lists_page_newest_first(api):
    made = [ok(api.post("/v1/keys", json={"name": "page", "role": "predict"}))["id"] for _ in range(3)]
    first = ok(api.get("/v1/keys", params={"limit": 2}))
    second = ok(api.get("/v1/keys", params={"limit": 2, "cursor": first["next"]}))
    assert [key["id"] for key in first["items"] + second["items"]][:3] == made[::-1]
    assert ok(api.get("/v1/keys", params={"limit": 1000}))["next"] is None


@pytest.mark.parametrize(("given", "key"), [("a-long-secret\n", "a-long-secret"), (" \r\n", None)])
def test_the_admin_key_is_read_without_its_line_break(monkeypatch, given, key):
    monkeypatch.setenv("LINSERVE_ADMIN_KEY", given)
    assert Settings().admin_key == key
