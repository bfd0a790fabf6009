"""These functions print deployments, their changes and their traffic."""

import json
from collections.abc import Iterator
from typing import Any

from app.cli.kinds import word_for_flagged
from app.cli.reports.models import warnings
from app.cli.service import Document
from app.cli.terminal import format_value, local_time, percent, say, table

_RATES = {"recall": "recall", "precision": "precision", "accuracy": "accuracy", "flag_rate": "flagged"}
_COUNTS = {"false_negatives": "cases missed", "false_positives": "false alarms"}


def change(deployment: Document, dry_run: bool = False) -> None:
    state = "would be" if dry_run else "is"
    restored = f" (as revision {deployment['restores']})" if deployment["restores"] else ""
    say(f"{deployment['name']} {state} at revision {deployment['revision']}{restored}", "bold")
    effect = deployment["effect"]
    if effect["before"] and not deployment["changes"]:
        say("That is how it was already.")
    _compare(deployment, effect if effect["before"] else {"": effect["after"]})
    if dry_run:
        say("This was a dry run: nothing has changed.")


def status(deployment: Document) -> None:
    when = local_time(deployment["created_at"])
    why = f": {deployment['reason']}" if deployment["reason"] else ""
    say(f"{deployment['name']} is at revision {deployment['revision']}", "bold")
    say(f"Set by {deployment['created_by']} at {when}{why}")
    _compare(deployment, {"": deployment["effect"]["after"]})
    recent = deployment["recent"]
    flag_rate = recent["flag_rate"]
    flagged = "" if flag_rate is None else f", {percent(flag_rate)} {word_for_flagged(deployment['kind'])}"
    say(f"In the last 24 hours: {recent['rows']:,} rows{flagged}")
    warnings(recent["attention"])


def listing(deployments: list[Document]) -> None:
    def row(each: Document) -> list[object]:
        state = [each["name"], each["model"], _threshold_range(each["threshold"]), each["revision"]]
        return [*state, each["recent"]["rows"], percent(each["recent"]["flag_rate"])]

    if not deployments:
        say("Nothing is deployed. Start with: linserve train FILE --target COLUMN --kind KIND --deploy NAME")
        return
    table(["name", "model", "threshold", "revision", "rows, 24 h", "flagged"], map(row, deployments))
    for each in deployments:
        warnings(
            {"message": f"{each['name']}: {notice['message']}"} for notice in each["recent"]["attention"]
        )


def history(revisions: list[Document]) -> None:
    for each in revisions:
        restored = f", back to revision {each['restores']}" if each["restores"] else ""
        why = f": {each['reason']}" if each["reason"] else ""
        when = local_time(each["created_at"])
        say(f"Revision {each['revision']} by {each['created_by']} at {when}{restored}{why}", "bold")
        if each["revision"] == 1:
            say(f"  model {each['model']}, threshold {_value(each['threshold'])}")
        elif not each["changes"]:
            say("  no change")
        for part in each["changes"]:
            say(f"  {part['field']} {_value(part['before'])} → {_value(part['after'])}")


def _compare(deployment: Document, sides: dict[str, Document]) -> None:
    """Prints a column for each side of a change (before and after), and a row for each of their figures."""
    columns = [dict(_figures(side, deployment)) for side in sides.values()]
    names = dict.fromkeys(name for column in reversed(columns) for name in column)
    table(["", *sides], ([name, *(column.get(name) for column in columns)] for name in names))
    for field in ("rule", "shadow"):
        if deployment[field]:
            say(f"{field.capitalize()}: {_value(deployment[field])}")
    warnings({notice["message"]: notice for side in sides.values() for notice in side["warnings"]}.values())


def _figures(side: Document, deployment: Document) -> Iterator[tuple[str, object]]:
    yield "model", side["model"]
    threshold = side["threshold"]
    if isinstance(threshold, float) and isinstance(deployment["threshold"], dict):
        threshold = dict.fromkeys(deployment["threshold"], threshold)
    if isinstance(threshold, dict):
        yield from ((f"threshold for {label}", each) for label, each in threshold.items())
    elif threshold is not None:
        yield "threshold", threshold
    if test := side.get("test"):
        yield "on test rows", test["rows"]
        has_costs = "costs" in (deployment["rule"] or {})
        for outcomes in test.get("labels", [test]):
            yield from _outcomes(
                outcomes, f"  {outcomes['label']}: " if "labels" in test else "  ", has_costs
            )
    if traffic := side.get("traffic"):
        yield "on recent traffic", traffic["rows"]
        yield f"  share {word_for_flagged(deployment['kind'])}", percent(traffic["flag_rate"])
        if traffic["flip_rate"]:
            yield "  decided otherwise", percent(traffic["flip_rate"])


def _outcomes(outcomes: Document, indent: str, has_costs: bool) -> Iterator[tuple[str, object]]:
    titles = _RATES | ({"flag_rate": "undecided"} if "undecided" in outcomes else {})
    for name in filter(outcomes.__contains__, titles):
        interval = outcomes["intervals"].get(name)
        span = " ({} to {})".format(*map(percent, interval)) if interval else ""
        yield indent + titles[name], percent(outcomes[name]) + span
    for name in filter(outcomes.__contains__, _COUNTS):
        yield indent + _COUNTS[name], outcomes[name]
    if has_costs:
        yield indent + "cost a row", outcomes["cost"]


def _threshold_range(threshold: Any) -> str:
    """Formats one threshold, or the range of a multilabel deployment's thresholds."""
    values = list(threshold.values()) if isinstance(threshold, dict) else [threshold]
    return " to ".join(dict.fromkeys(map(format_value, (min(values), max(values)))))


def _value(value: Any) -> str:
    if isinstance(value, dict) and all(isinstance(part, float) for part in value.values()):
        return ", ".join(f"{name} {format_value(part)}" for name, part in value.items())
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else format_value(value)
