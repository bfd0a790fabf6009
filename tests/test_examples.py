"""The files that operators copy name only metrics and settings that exist."""

import re
from pathlib import Path

import yaml
from prometheus_client.parser import text_string_to_metric_families

from app.core.settings import Settings
from tests.support.service import refused

ROOT = Path(__file__).parents[1]


def test_the_alerts_use_metrics_and_labels_that_are_served(api, cancer_model):
    refused(api.post(f"{api.deploy(cancer_model)}/predict", json={"instances": [{}]}))
    families = text_string_to_metric_families(api.get("/metrics").text)
    served = {sample.name: sample.labels for family in families for sample in family.samples}
    [group] = yaml.safe_load((ROOT / "examples" / "alerts.yml").read_text())["groups"]
    used = re.findall(r"(linserve_\w+)(\{.*?\})?", " ".join(rule["expr"] for rule in group["rules"]))
    assert used
    for name, selector in used:
        assert set(re.findall(r"(\w+)!?=", selector)) <= served[name].keys()


def test_the_containers_use_settings_that_exist_and_publish_only_locally():
    compose = (ROOT / "docker-compose.yml").read_text()
    named = set(re.findall(r"LINSERVE_(\w+)", compose + (ROOT / "Dockerfile").read_text()))
    assert named and named <= set(map(str.upper, Settings.model_fields))
    ports = [port for each in yaml.safe_load(compose)["services"].values() for port in each.get("ports", ())]
    assert ports and all(port.startswith("127.0.0.1:") for port in ports)
