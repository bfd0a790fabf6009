"""`linserve train` uploads a table, fits a model, reports on it, and can also deploy it."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, get_args

from typer import Option

from app.cli import terminal, transfers
from app.cli.commands.deployments import RuleOptions, Threshold, create_or_change
from app.cli.failures import ExitCode, Failure
from app.cli.kinds import Kind, takes_list_of_targets
from app.cli.options import given, json_or_text, pairs
from app.cli.reports import deployments as deployment_reports
from app.cli.reports import models as reports
from app.cli.service import Document, Service, path_of


def _option(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel="The model")


@dataclass(frozen=True)
class TrainingOptions:
    """These options are the common fields of a training request."""

    target: Annotated[list[str] | None, _option("COLUMN", "What to predict. Repeat for multilabel.")] = None
    kind: Annotated[Kind | None, _option("KIND", f"One of {', '.join(get_args(Kind))}.")] = None
    like: Annotated[str | None, _option("MODEL", "Take from this model all that is not given.")] = None
    name: Annotated[str | None, _option("TEXT", "What to call the model.")] = None
    positive_class: Annotated[str | None, _option("LABEL", "For logistic, unless it is 1, true or yes.")] = (
        None
    )
    features: Annotated[list[str] | None, _option("COLUMN", "Use only these. Repeatable.")] = None
    exclude: Annotated[list[str] | None, _option("COLUMN", "Leave these out. Repeatable.")] = None
    categorical: Annotated[
        list[str] | None, _option("COLUMN", "Numbers that are categories. Repeatable.")
    ] = None
    alpha: Annotated[str | None, _option("NUMBER", "A regression's penalty, or auto.")] = None
    c: Annotated[str | None, _option("NUMBER", "A classifier's inverse penalty, or auto.", "--C")] = None
    penalty: Annotated[str | None, _option("NAME", "For a classifier: l2, l1, elasticnet or none.")] = None
    class_weight: Annotated[str | None, _option("WEIGHTS", 'balanced, or as in {"yes": 3}.')] = None
    degree: Annotated[int | None, _option("N", "Add powers and products of the numbers.")] = None
    test_size: Annotated[float | None, _option("SHARE", "Rows kept out for the test. Default: 0.2.")] = None
    set: Annotated[list[str] | None, _option("FIELD=JSON", "Any other field of a job, such as folds=10.")] = (
        None
    )

    def request(self) -> Document:
        single = len(self.target or ()) == 1 and not takes_list_of_targets(self.kind)
        named = given(
            target=self.target[0] if self.target and single else self.target,
            kind=self.kind,
            like=self.like,
            name=self.name,
            positive_class=self.positive_class,
            features=self.features,
            exclude=self.exclude,
            categorical=self.categorical,
            alpha=json_or_text(self.alpha),
            C=json_or_text(self.c),
            penalty=self.penalty,
            class_weight=json_or_text(self.class_weight),
            degree=self.degree,
            test_size=self.test_size,
        )
        request = {field: json_or_text(value) for field, value in pairs("--set", self.set).items()} | named
        if not ("like" in request or {"target", "kind"} <= request.keys()):
            raise Failure(ExitCode.USAGE, "Give --target and --kind, or a model to train --like.")
        return request


def train(
    table: transfers.TableSource,
    training: TrainingOptions,
    rule: RuleOptions,
    service: Service,
    deploy: Annotated[str | None, Option(metavar="NAME", help="Serve the model under this name.")] = None,
    threshold: Threshold = None,
) -> None:
    """Upload a table, train a model on it, and report how good it is."""
    request = training.request()
    decision = rule.to_change(threshold)
    if decision and deploy is None:
        raise Failure(ExitCode.USAGE, "A threshold or a rule belongs to a deployment. Add --deploy NAME.")
    with table.dataset(service, keep=True) as dataset:
        if not service.json:
            reports.dataset(dataset)
        try:
            job = transfers.run_job(service, "Training", "/v1/jobs", {**request, "dataset": dataset["id"]})
        except Failure as failure:
            raise Failure(failure.exit, _with_option_names(str(failure))) from None
    model = service.call("GET", path_of("models", job["model"]))
    deployment = None
    if not service.json:
        reports.model(model)
    if deploy is not None:
        try:
            deployment = create_or_change(service, deploy, {"model": model["id"], **decision})
        except Failure as failure:
            raise Failure(failure.exit, f"{model['id']} was trained but not deployed. {failure}") from None
    if service.json:
        terminal.print_json({"dataset": dataset, "model": model, "deployment": deployment})
    elif deployment:
        terminal.say()
        deployment_reports.change(deployment)


def _with_option_names(message: str) -> str:
    """The service's advice names a request's fields, so this replaces each with its command-line option."""
    for field in fields(TrainingOptions):
        message = message.replace(f"`{field.name}`", "--" + field.name.replace("_", "-"))
    return message
