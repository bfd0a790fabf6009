"""`linserve train` uploads tables, fits a model, reports on it, and can also deploy it."""

from contextlib import ExitStack
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Argument, Option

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
    auto: Annotated[bool, _option("", "Learn curves, parts of dates, words and pairs.", "--auto")] = False
    max_pairs: Annotated[int | None, _option("N", "With --auto, the most pairs of inputs.")] = None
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
    monotone: Annotated[
        list[str] | None, _option("COLUMN=WAY", "The way is increasing or decreasing. Repeatable.")
    ] = None
    exposure: Annotated[
        str | None, _option("COLUMN", "Multiplies the mean of a poisson, gamma or tweedie model.")
    ] = None
    power: Annotated[float | None, _option("NUMBER", "A tweedie model's power. Default: 1.5.")] = None
    alpha: Annotated[str | None, _option("NUMBER", "A regression's penalty, or auto.")] = None
    c: Annotated[str | None, _option("NUMBER", "A classifier's inverse penalty, or auto.", "--C")] = None
    penalty: Annotated[str | None, _option("NAME", "For a classifier: l2, l1, elasticnet or none.")] = None
    class_weight: Annotated[str | None, _option("WEIGHTS", 'balanced, or as in {"yes": 3}.')] = None
    degree: Annotated[int | None, _option("N", "Add powers and products of the numbers.")] = None
    test_size: Annotated[float | None, _option("SHARE", "Rows kept out for the test. Default: 0.2.")] = None
    refit: Annotated[bool, _option("", "After measuring, fit on the test rows too.", "--refit")] = False
    set: Annotated[list[str] | None, _option("FIELD=JSON", "Any other field of a job, such as folds=10.")] = (
        None
    )

    def request(self) -> Document:
        single = len(self.target or ()) == 1 and not takes_list_of_targets(self.kind)
        named = given(
            target=self.target[0] if self.target and single else self.target,
            kind=self.kind,
            terms="auto" if self.auto else None,
            max_pairs=self.max_pairs,
            like=self.like,
            name=self.name,
            positive_class=self.positive_class,
            features=self.features,
            exclude=self.exclude,
            categorical=self.categorical,
            monotone=pairs("--monotone", self.monotone) or None,
            exposure=self.exposure,
            power=self.power,
            alpha=json_or_text(self.alpha),
            C=json_or_text(self.c),
            penalty=self.penalty,
            class_weight=json_or_text(self.class_weight),
            degree=self.degree,
            test_size=self.test_size,
            refit=self.refit or None,
        )
        request = {field: json_or_text(value) for field, value in pairs("--set", self.set).items()} | named
        if not ("like" in request or {"target", "kind"} <= request.keys()):
            raise Failure(ExitCode.USAGE, "Give --target and --kind, or a model to train --like.")
        return request


def train(
    files: Annotated[
        list[Path], Argument(metavar="FILE", help=f"{transfers.TABLE_HELP} Several are read as one.")
    ],
    training: TrainingOptions,
    rule: RuleOptions,
    service: Service,
    read: transfers.ReadOptions = None,
    deploy: Annotated[str | None, Option(metavar="NAME", help="Serve the model under this name.")] = None,
    threshold: Threshold = None,
) -> None:
    """Upload a table, train a model on it, and report how good it is."""
    request = training.request()
    decision = rule.to_change(threshold)
    if decision and deploy is None:
        raise Failure(ExitCode.USAGE, "A threshold or a rule belongs to a deployment. Add --deploy NAME.")
    with ExitStack() as uploads:
        datasets = [
            uploads.enter_context(transfers.dataset(service, file, read, keep=True)) for file in files
        ]
        if not service.json:
            for dataset in datasets:
                reports.dataset(dataset)
        request["dataset"] = _one_or_list([dataset["id"] for dataset in datasets])
        try:
            job = transfers.run_job(service, "Training", "/v1/jobs", request)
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
        terminal.print_json({"dataset": _one_or_list(datasets), "model": model, "deployment": deployment})
    elif deployment:
        terminal.say()
        deployment_reports.change(deployment)


def _one_or_list(items: list[Any]) -> Any:
    return items[0] if len(items) == 1 else items


def _with_option_names(message: str) -> str:
    """The service's advice names a request's fields, so this replaces each with its command-line option."""
    for field in fields(TrainingOptions):
        message = message.replace(f"`{field.name}`", "--" + field.name.replace("_", "-"))
    return message
