"""These commands deploy a model, move a threshold, show a deployment's history and roll it back."""

from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain
from typing import Annotated, Any, Literal

from typer import Argument, Option

from app.cli.failures import ExitCode, Failure
from app.cli.options import Deployment, ModelId, given, json_or_text
from app.cli.reports import deployments as reports
from app.cli.service import Document, Service, path_of


def _option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel="A rule that works out the threshold")


Threshold = Annotated[str | None, Option(metavar="NUMBER", help="Default for a new deployment: 0.5.")]
Reason = Annotated[str | None, Option(metavar="TEXT", help="Why, for the history.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show the effect, and change nothing.")]


@dataclass(frozen=True)
class RuleOptions:
    """These options make up a rule, from which the service works out a threshold."""

    min_recall: Annotated[float | None, _option("SHARE", "Catch at least this share of real cases.")] = None
    min_precision: Annotated[float | None, _option("SHARE", "Be right in this share of flags.")] = None
    max_flag_rate: Annotated[float | None, _option("SHARE", "Flag at most this share of rows.")] = None
    maximize: Annotated[str | None, _option("MEASURE", "f1, accuracy, balanced_accuracy or mcc.")] = None
    costs: Annotated[tuple[float, float] | None, _option("FP FN", "Costs of a false alarm and a miss.")] = (
        None
    )
    confidence: Annotated[float | None, _option("SHARE", "Meet the goal on new rows this often.")] = None
    on: Annotated[str | None, _option("ROWS", "feedback, traffic, or an evaluation job's id.")] = None
    rule: Annotated[str | None, _option("JSON", "Any rule, as the API takes it.")] = None

    def to_change(self, threshold: str | None) -> Document:
        """Returns a change's `rule` or `threshold` field, or no field if the user gave neither."""
        parts = given(**asdict(self))
        whole = json_or_text(parts.pop("rule", "{}"))
        if not isinstance(whole, dict):
            raise Failure(ExitCode.USAGE, """--rule takes a JSON object, such as '{"maximize": "f1"}'.""")
        if self.costs:
            parts["costs"] = dict(zip(("false_positive", "false_negative"), self.costs, strict=True))
        if threshold is not None and (whole or parts):
            raise Failure(ExitCode.USAGE, "Give a threshold or a rule, not both.")
        return given(threshold=json_or_text(threshold), rule=whole | parts or None)


def deploy(
    name: Deployment,
    model: ModelId,
    rule: RuleOptions,
    service: Service,
    threshold: Threshold = None,
    shadow: Annotated[
        bool, Option("--shadow", help="Score live traffic with this model, but keep serving the current one.")
    ] = False,
    on_missing: Annotated[
        Literal["reject", "impute"] | None,
        Option(help="What to do with a null in an input that had none in training."),
    ] = None,
    on_unseen: Annotated[
        Literal["average", "reject"] | None, Option(help="What to do with a level that training never saw.")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Deploy even if the model has other inputs, or did not converge.")
    ] = False,
    reason: Reason = None,
    dry_run: DryRun = False,
) -> None:
    """Serve a model under a name, new or in use."""
    change = {"shadow" if shadow else "model": model, **rule.to_change(threshold)}
    change |= given(on_missing=on_missing, on_unseen=on_unseen, force=force or None, reason=reason)
    service.show(create_or_change(service, name, change, dry_run), partial(reports.change, dry_run=dry_run))


def create_or_change(service: Service, name: str, change: Document, dry_run: bool = False) -> Document:
    """Changes the deployment, or makes it if there is none."""
    path = path_of("deployments", name)
    options = {"json": change, "params": {"dry_run": dry_run}}
    try:
        return service.call("PATCH", path, **options)
    except Failure as failure:
        if failure.code != "deployment_not_found" or "model" not in change:
            raise
    return service.call("PUT", path, **options)


def threshold(
    name: Deployment,
    rule: RuleOptions,
    service: Service,
    number: Annotated[
        str | None, Argument(metavar="NUMBER", help='From 0 to 1; for multilabel, also {"label": 0.3}.')
    ] = None,
    reason: Reason = None,
    dry_run: DryRun = False,
) -> None:
    """Move a threshold, to a number or by a rule, and show the effect."""
    if not (change := rule.to_change(number)):
        raise Failure(ExitCode.USAGE, "Give a number, or a rule such as --min-recall 0.8.")
    options = {"json": change | given(reason=reason), "params": {"dry_run": dry_run}}
    service.show(
        service.call("PATCH", path_of("deployments", name), **options),
        partial(reports.change, dry_run=dry_run),
    )


def rollback(
    name: Deployment,
    service: Service,
    revision: Annotated[
        int | None, Argument(metavar="REVISION", help="From `history`. Default: undo the last change.")
    ] = None,
    reason: Reason = None,
    dry_run: DryRun = False,
) -> None:
    """Go back to an earlier revision's model and threshold."""
    path = path_of("deployments", name)
    current = service.call("GET", path)
    request = given(
        revision=_before_last_change(service, current) if revision is None else revision, reason=reason
    )
    options = {"json": request, "params": {"dry_run": dry_run}, "headers": {"If-Match": current["etag"]}}
    service.show(
        service.call("POST", f"{path}/rollback", **options), partial(reports.change, dry_run=dry_run)
    )


def _before_last_change(service: Service, current: Document) -> int:
    """Returns the revision before the last one that changed something.

    A command that was run twice makes a revision that changes nothing, and undoing that would not help.
    """
    for each in chain([current], service.items(f"{path_of('deployments', current['name'])}/revisions")):
        if each["changes"] and each["revision"] <= current["revision"]:
            return int(each["revision"]) - 1
    raise Failure(
        ExitCode.REFUSED, f"{current['name']} has not changed since it was made, so there is nothing to undo."
    )


def status(
    service: Service,
    name: Annotated[str | None, Argument(metavar="NAME", help="A deployment, to see it in full.")] = None,
) -> None:
    """Show what is deployed, and its recent traffic."""
    if name is None:
        service.show(list(service.items("/v1/deployments")), reports.listing)
    else:
        service.show(
            service.call("GET", path_of("deployments", name), params={"effect": True}), reports.status
        )


def history(
    name: Deployment, service: Service, limit: Annotated[int, Option(min=1, help="How many to show.")] = 20
) -> None:
    """Show who changed a deployment, when and why."""
    revisions = service.items(f"{path_of('deployments', name)}/revisions", limit)
    service.show(list(revisions), reports.history)
