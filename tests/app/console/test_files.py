import gzip
import subprocess
import sys

import pytest


@pytest.fixture
def anyone(service):
    with service.client_with(None) as client:
        yield client


@pytest.mark.parametrize(
    ("path", "kind"),
    [("/", "text/html"), ("/console/main.js", "text/javascript"), ("/console/plotly.js", "text/javascript")],
)
def test_files_need_no_key_and_are_not_sent_twice(anyone, path, kind):
    answer = anyone.get(path)
    assert answer.status_code == 200
    assert answer.headers["content-type"].startswith(kind)
    policy = answer.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert anyone.get(path, headers={"If-None-Match": answer.headers["etag"]}).status_code == 304


def test_plotly_is_compressed_only_for_those_who_ask(anyone):
    plain = anyone.get("/console/plotly.js", headers={"Accept-Encoding": "identity"})
    with anyone.stream("GET", "/console/plotly.js", headers={"Accept-Encoding": "gzip"}) as packed:
        assert gzip.decompress(b"".join(packed.iter_raw())) == plain.content
    assert "content-encoding" not in plain.headers
    assert b"plotly.js v" in plain.content[:100]


@pytest.mark.parametrize(
    "path", ["nothing.js", "%2e%2e/routes.py", "%2fetc/passwd", "core", "a%00b", "a" * 999]
)
def test_nothing_else_is_served(anyone, path):
    assert anyone.get(f"/console/{path}").status_code == 404


def test_serving_plotly_does_not_import_it():
    code = "import sys, app.console.routes as r; r._gzipped_plotly(); sys.exit('plotly' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
