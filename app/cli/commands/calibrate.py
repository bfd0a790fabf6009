"""`linserve calibrate` corrects a two-class model's probabilities, and reports on the new model."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from app.cli import transfers
from app.cli.failures import ExitCode, Failure
from app.cli.options import ModelId, given
from app.cli.reports import models as reports
from app.cli.service import Service, path_of


def calibrate(
    model: ModelId,
    service: Service,
    file: Annotated[Path | None, Argument(metavar="FILE", help=transfers.TABLE_HELP)] = None,
    read: transfers.ReadOptions = None,
    deployment: Annotated[
        str | None, Option(metavar="NAME", help="Use this deployment's feedback instead of a file.")
    ] = None,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The file's outcomes, if not the model's target.")
    ] = None,
    name: Annotated[str | None, Option(metavar="TEXT", help="What to call the new model.")] = None,
) -> None:
    """Make a new model whose probabilities match the outcomes in a table, or in feedback."""
    if (file is None) == (deployment is None):
        raise Failure(ExitCode.USAGE, "Give either a FILE with outcomes, or a --deployment with feedback.")
    path = path_of("models", model)
    request = given(deployment=deployment, target=target, name=name)
    with ExitStack() as upload:
        if file is not None:
            dataset = upload.enter_context(transfers.dataset(service, file, read, keep=True))
            if not service.json:
                reports.dataset(dataset)
            request["dataset"] = dataset["id"]
        job = transfers.run_job(service, "Calibrating", f"{path}/calibrate", request)
    service.show(service.call("GET", path_of("models", job["model"])), reports.model)
