"""Requests generated from the OpenAPI document get no 5xx, and no answer outside that document.

For a long search with a new seed: FUZZ_EXAMPLES=300 pytest tests/test_schemathesis.py
"""

import json
import os
import subprocess

from tests.compatibility.stored import open_copy
from tests.compatibility.write import FEATURES, ROWS, table
from tests.support.faults import MODEL, ended
from tests.support.service import LINSERVE, Service, ok

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def real_names(api):
    """By collection: what requests may use, and what they may delete."""

    def listed(collection):
        return [item.get("id") or item["name"] for item in ok(api.get(f"/v1/{collection}"))["items"]]

    kept = {collection: listed(collection) for collection in ("datasets", "models", "deployments", "jobs")}
    api.deploy({"id": kept["models"][0]}, "spare")
    spare = {
        "datasets": [api.upload("x,y\n1,2\n3,4\n")["id"]],
        "models": [ok(api.post("/v1/models", json=MODEL))["id"], *kept["models"]],
        "deployments": ["spare"],
        "jobs": kept["jobs"],
        "keys": [ok(api.post("/v1/keys", json={"name": "spare", "role": "predict"}))["id"]],
    }
    return kept, spare


def aimed(document, kept, spare):
    """The document with real names in it. Random ones would never get past a 404."""
    for path, operations in document["paths"].items():
        collection = "deployments" if path.startswith("/v2") else path.split("/")[:3][-1]
        for method, operation in operations.items():
            for parameter in operation.get("parameters", ()):
                if f"/predictions/{{{parameter['name']}}}" in path:
                    parameter["schema"] = {"enum": ["a", "b"]}
                elif parameter["in"] == "path" and method != "put":
                    parameter["schema"] = {"enum": (spare if method == "delete" else kept)[collection]}
                elif parameter["name"] == "wait":
                    parameter["schema"]["maximum"] = 1
                elif parameter["name"].lower() == "if-match":
                    parameter["schema"] = {"enum": ["*"]}
    columns, models = list(table()), kept["models"]
    fields = {"dataset": kept["datasets"], "test_dataset": kept["datasets"], "target": columns, "by": columns}
    fields |= {"model": models, "like": models, "shadow": models, "features": [FEATURES], "instances": [ROWS]}
    schemas = document["components"]["schemas"]
    schemas["TrainingRequest"]["required"].append("like")
    for name, schema in schemas.items():
        if name.endswith(("Request", "Change", "Creation")):
            # Many random fields at once nearly always contradict each other.
            schema["maxProperties"] = len(schema.get("required", ())) + 2
            for field in fields.keys() & schema["properties"].keys():
                schema["properties"][field] = {"enum": fields[field]}
    return document


def test_generated_requests_get_no_5xx_and_no_answer_outside_the_schema(tmp_path, new_database_url):
    url, examples = new_database_url(), os.environ.get("FUZZ_EXAMPLES")
    effort = ["--phases=examples,coverage,fuzzing"] if examples else ["--phases=fuzzing", "--seed=1"]
    data_dir = open_copy(tmp_path, url)
    with Service(data_dir, database_url=url, upload_slots=1, job_seconds=10) as service:
        api = service.client
        (tmp_path / "api.json").write_text(json.dumps(aimed(ok(api.get("/openapi.json")), *real_names(api))))
        command = [LINSERVE.with_name("schemathesis"), "run", "api.json", f"--url={service.url}", *effort]
        command += [f"--max-examples={examples or 5}", f"--checks={CHECKS}", "--suppress-health-check=all"]
        command += ["--request-timeout=120", f"--header=Authorization: Bearer {service.key}"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr

        jobs = [ended(api, job) for job in ok(api.get("/v1/jobs", params={"limit": 1000}))["items"]]
        faults = ("internal_error", "job_crashed")
        assert not [job for job in jobs if job["error"] and job["error"]["code"] in faults]
        # The requests did reach real things.
        assert 'route="/v1/deployments/{name}/predict",status="200"' in api.get("/metrics").text
    assert "unexpected error" not in service.log.read_text()
