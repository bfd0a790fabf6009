import json
import re

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support.faults import new_deployment
from tests.support.service import Client, eventually, ok, refused


def test_errors_outside_any_route_are_problem_documents(api):
    assert refused(api.get("/v1/nothing"), 404)["code"] == "route_not_found"
    assert refused(api.put("/v1/keys"), 405)["code"] == "method_not_allowed"
    assert refused(api.post("/v1/keys", content="{"), 422)["code"] == "invalid_json"
    refused(api.post("/v1/keys", json={"name": "a", "role": "admin", "rol": 1}), 422, "rol")
    refused(api.post("/v1/keys", content='{"name": "\\ud800", "role": "admin"}'), 422, "name")
    assert api.get("/v1/jobs/%00").status_code in (404, 422)


def test_json_is_json_whatever_curl_calls_it(api):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    ok(api.post("/v1/keys", content='{"name": "a", "role": "predict"}', headers=form), 201)


def test_the_gateway_answers_under_httpxs_asgi_transport(service, api):
    path = new_deployment(api)

    async def ask():
        transport = httpx.ASGITransport(service.application)
        async with httpx.AsyncClient(
            transport=transport, base_url=service.url, headers=api.headers
        ) as client:
            return await client.post(f"{path}/predict", json={"instances": [[-1], [1]]}), await client.get(
                path
            )

    prediction, deployment = service.portal.call(ask)
    assert ok(prediction)["predictions"] == [0, 1]
    assert ok(deployment)["threshold"] == 0.5


def test_a_refusal_is_logged_by_request_id_without_its_values(server):
    api = server.client
    response = api.post(
        f"{new_deployment(api)}/predict",
        json={"instances": [["private-value"]]},
        headers={"X-Request-Id": "trace-17"},
    )
    refused(response, 422, "private-value")
    assert response.headers["x-request-id"] == "trace-17"
    line = eventually(lambda: [line for line in server.log.read_text().splitlines() if "trace-17" in line])[0]
    assert json.loads(line).items() >= {"status": 422, "code": "invalid_value", "key_id": "key_admin"}.items()
    assert "private-value" not in server.log.read_text()
    assert api.get("/healthz").headers["x-request-id"] != api.get("/healthz").headers["x-request-id"]


def test_the_reference_needs_no_key_and_no_internet(service):
    with service.client_with(None) as stranger:
        page = stranger.get("/docs").text
        assert "//" not in page.replace("// ", "")
        assert "/docs/static/swagger-ui-bundle.js" in page
        assert stranger.get("/docs/static/swagger-ui-bundle.js").status_code == 200


def test_every_route_is_described_and_every_body_has_an_example(api):
    document = ok(api.get("/openapi.json"))
    for path, operations in document["paths"].items():
        for operation in operations.values():
            assert operation["description"], path
            if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
                named = re.findall(r"schemas/([\w-]+)", json.dumps(body))
                assert "example" in json.dumps([body, *map(document["components"]["schemas"].get, named)]), (
                    path
                )


def test_metrics_add_up_across_workers(start_service, cancer):
    service = start_service(workers=2)
    admin = service.client
    path = admin.deploy(admin.train(cancer, "diagnosis", "logistic", positive_class="malignant"), "scan")
    ok(admin.patch(path, json={"threshold": 0.25}))
    for _ in range(10):
        with Client(service.url, service.key) as client:
            assert (
                client.predict(path, [[0] * 30, [1000] + [0] * 29, [0] * 30])["predictions"].count(
                    "malignant"
                )
                == 1
            )
    refused(admin.post(f"{path}/predict", json={}))
    refused(admin.post("/v1/deployments/invented/predict", json={}), 404)

    def total(name, **labels):
        page = admin.get("/metrics").text
        assert "invented" not in page
        samples = (sample for family in text_string_to_metric_families(page) for sample in family.samples)
        return sum(s.value for s in samples if s.name == name and s.labels.items() >= labels.items())

    assert total("linserve_requests_total", deployment="scan") == 11
    assert total("linserve_request_seconds_count", deployment="scan") == 11
    assert total("linserve_errors_total", deployment="scan") == 1
    assert total("linserve_threshold", deployment="scan") == 0.25
    assert total("linserve_revision", deployment="scan") == 2
    assert total("linserve_jobs", status="succeeded") == 2
    eventually(lambda: total("linserve_rows_total", deployment="scan") == 30)
    assert total("linserve_flagged_rows_total", deployment="scan") == 10
    for worker in service.children("worker"):
        libraries = " ".join(region.path for region in worker.memory_maps())
        assert "numpy" in libraries and "polars" not in libraries and "sklearn" not in libraries
