"""A change needs only the database, and is made only for a client that is still there."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.support.faults import as_the_writer, connect, head, kill, new_order, paused
from tests.support.service import Client, eventually, ok, refused


@pytest.fixture(scope="module")
def trained(service):
    """Gives the path of a new deployment, and the folder of its own model."""
    order = new_order(service.client)

    def deploy():
        model = ok(service.client.post("/v1/jobs?wait=120", json=order))["model"]
        return service.client.deploy({"id": model}), service.data_dir / "models" / model

    return deploy


def codes(answer):
    return [[notice["code"] for notice in side["warnings"]] for side in answer["effect"].values()]


@pytest.mark.parametrize(
    ("harm", "code"),
    [
        (lambda path: os.truncate(path, 500), "damaged_scores"),
        (lambda path: os.truncate(path, 0), "damaged_scores"),
        (os.remove, "missing_scores"),
    ],
)
def test_a_change_is_made_without_its_scores_and_says_why_it_has_no_figures(api, trained, harm, code):
    path, folder = trained()
    assert codes(ok(api.patch(path, json={"threshold": 0.4}))) == [[], []]
    harm(folder / "test.npz")
    changed = ok(api.patch(path, json={"threshold": 0.3}))
    assert (changed["effect"]["after"]["test"], codes(changed)) == (None, [[code], [code]])
    assert api.predict(path, [[0]])["threshold"] == 0.3
    assert ok(api.post(f"{path}/rollback", json={"revision": 1}))["threshold"] == 0.5
    assert codes(ok(api.get(path, params={"effect": True}))) == [[code], [code]]


def test_a_rule_or_a_chart_on_damaged_scores_is_refused_by_name(api, trained):
    path, folder = trained()
    os.truncate(folder / "cv.npz", 500)
    refused(api.patch(path, json={"rule": {"maximize": "f1"}}), 422, "cv.npz", "damaged")
    refused(api.get(f"/v1/models/{folder.name}/curve"), 422, "damaged")


def test_changes_and_predictions_go_on_while_reports_and_previews_hang(victim, deployment):
    def read(path):
        with Client(victim.url, victim.key) as client:
            return client.get(path).status_code

    api = victim.client
    with as_the_writer(victim):  # So that the housekeeper is not paused in the middle of a write.
        stuck = [*victim.children("reporter"), *victim.children("previewer")]
        for process in stuck:
            process.suspend()
    with ThreadPoolExecutor(50) as pool:
        with paused(stuck):
            reads = [pool.submit(read, f"{deployment}/traffic") for _ in range(50)]
            assert codes(ok(api.patch(deployment, json={"threshold": 0.7}))) == [["no_preview"]] * 2
            ok(api.patch(deployment, json={"rule": {"costs": {"false_positive": 1, "false_negative": 3}}}))
            assert api.predict(deployment, [[0]])["threshold"] == 0.25
            assert ok(api.post(f"{deployment}/rollback", json={"revision": 1}))["threshold"] == 0.5
            assert not any(read.done() for read in reads)
        assert {read.result() for read in reads} == {200}


def test_a_reporter_that_dies_costs_no_request(victim, deployment):
    kill([*victim.children("reporter"), *victim.children("previewer")])
    assert ok(victim.client.get(deployment, params={"effect": True}))["revision"] == 1


def test_a_rule_that_others_keep_overtaking_ends_in_a_conflict(service, api, trained):
    """The scores are a named pipe, so each try waits until this test has made a change and let it go on."""
    path, _ = trained()
    shadow = ok(api.post("/v1/jobs?wait=120", json=new_order(api)))["model"]
    scores = service.data_dir / "models" / shadow / "cv.npz"
    scores.unlink()
    os.mkfifo(scores)
    change = {"rule": {"maximize": "f1"}, "shadow": shadow}
    with ThreadPoolExecutor(1) as pool, service.client_with(service.key) as slow:
        rule = pool.submit(slow.patch, path, json=change)
        overtaken = 0
        while not rule.done():
            with suppress(OSError):  # Nobody is reading the pipe just now.
                pipe = os.open(scores, os.O_WRONLY | os.O_NONBLOCK)
                overtaken += 1
                ok(api.patch(path, json={"threshold": 0.77}))
                os.close(pipe)
    assert refused(rule.result(), 409)["code"] == "edit_conflict"
    assert overtaken >= 3
    assert ok(api.get(path))["threshold"] == 0.77


@pytest.mark.parametrize(
    ("method", "suffix", "body"),
    [
        ("PATCH", "", {"threshold": 0.1}),
        ("POST", "/rollback", {"revision": 1}),
        ("POST", "/feedback", {"ids": ["a"], "labels": [1]}),
        ("DELETE", "", None),
        ("DELETE", "", {"unread": True}),
    ],
)
def test_nothing_commits_for_a_client_that_has_left(victim, deployment, beside, method, suffix, body):
    server = beside("serve", lock_timeout_seconds=60)
    server.client.predict(deployment, [[0]], ids=["a"])
    ok(server.client.get(f"{deployment}/predictions/a"))
    content = json.dumps(body).encode() if body else b""
    with as_the_writer(victim):
        with connect(server) as leaving:
            start = head(server, deployment + suffix, len(content)).replace(b"POST", method.encode(), 1)
            leaving.sendall(start + content)
            ok(server.client.get(deployment))
        ok(server.client.get(deployment))  # By now the worker has seen the connection close.
    eventually(lambda: "client_gone" in server.log.read_text())
    assert ok(server.client.get(deployment))["revision"] == 1
    assert ok(server.client.get(f"{deployment}/predictions/a"))["label"] is None


def test_a_rule_is_set_while_dry_runs_hold_all_their_turns(service, api, trained):
    """The dry runs wait for scores that are a named pipe."""
    stuck_path, folder = trained()
    path, _ = trained()
    (scores := folder / "cv.npz").unlink()
    os.mkfifo(scores)
    rule = {"rule": {"maximize": "f1"}}

    def try_out():
        with service.client_with(service.key) as client:
            return client.patch(f"{stuck_path}?dry_run=true", json=rule).status_code

    with ThreadPoolExecutor(6) as pool:
        trials = [pool.submit(try_out) for _ in range(6)]
        try:
            for _ in range(5):
                ok(api.patch(path, json=rule, timeout=60))
            assert not any(trial.done() for trial in trials)
        finally:
            while not all(trial.done() for trial in trials):
                with suppress(OSError):
                    os.close(os.open(scores, os.O_WRONLY | os.O_NONBLOCK))
