"""These commands list, describe, import and export models."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from app.cli import terminal, transfers
from app.cli.options import ModelId, given
from app.cli.reports import models as reports
from app.cli.service import Service, path_of


def models(
    service: Service,
    model: Annotated[str | None, Argument(metavar="MODEL", help="A model's id, for its report.")] = None,
    limit: Annotated[int, Option(min=1, help="How many to list.")] = 20,
) -> None:
    """List the newest models, or report on one."""
    if model is None:
        service.show(list(service.items("/v1/models", limit)), reports.listing)
    else:
        service.show(service.call("GET", path_of("models", model)), reports.model)


def import_model(
    service: Service,
    file: Annotated[Path, Argument(metavar="FILE", help="An export, or scikit-learn's numbers, as JSON.")],
) -> None:
    """Import a model."""
    service.show(service.call("POST", "/v1/models", content=file.read_bytes()), reports.model)


def export_model(
    service: Service,
    model: ModelId,
    format: Annotated[
        Literal["json", "sql"], Option(help="JSON can be imported again, and SQL runs in a database.")
    ] = "json",
    output: Annotated[Path | None, Option("--output", "-o", help="Default: MODEL.json or .sql.")] = None,
    table: Annotated[str | None, Option(help="The table that the SQL scores. Default: data.")] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column of that table to keep in the result. Repeatable."),
    ] = None,
    threshold: Annotated[float | None, Option(help="The threshold that the SQL's prediction uses.")] = None,
) -> None:
    """Write a model to a file, as JSON or SQL."""
    output = output or Path(f"{model}.{format}")
    transfers.require_writable(output)
    options = given(format=format, table=table, keep=keep, threshold=threshold)
    transfers.download(service, f"{path_of('models', model)}/export", options, output)
    service.show({"model": model, "output": str(output)}, lambda _: terminal.say(f"Wrote {output}"))
