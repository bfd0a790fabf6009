"""`linserve predict` scores a table as a batch job, and writes the result to a file."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from app.cli import terminal, transfers
from app.cli.failures import ExitCode, Failure
from app.cli.options import Deployment
from app.cli.reports.models import warnings
from app.cli.service import Document, Service, path_of


def predict(
    name: Deployment,
    file: Annotated[Path, Argument(metavar="FILE", help=transfers.TABLE_HELP)],
    service: Service,
    read: transfers.ReadOptions = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv or .parquet. Default: FILE-predictions.csv.")
    ] = None,
) -> None:
    """Score every row of a table with a deployment."""
    path = path_of("deployments", name)
    output = output or Path(f"{file.stem}-predictions.csv")
    if output.exists() and file.exists() and output.samefile(file):
        raise Failure(ExitCode.USAGE, f"The output would replace {file}. Name another file.")
    transfers.require_writable(output)
    service.call("GET", path)  # This finds a wrong name before a long upload rather than after it.
    with transfers.dataset(service, file, read, keep=False) as dataset:
        job = transfers.run_job(service, "Scoring", f"{path}/batches", {"dataset": dataset["id"]})
        format = "parquet" if output.suffix.lower() == ".parquet" else "csv"
        result = f"/v1/jobs/{job['id']}/result"
        transfers.download(service, result, {"format": format}, output)
        with suppress(Failure):  # The output is written, whatever becomes of the service's copy.
            service.call("DELETE", result)
    service.show(job | {"output": str(output)}, _report)
    if job["errors"]:
        raise Failure(
            ExitCode.SOME_ROWS, f"{job['errors']:,} of the rows have no prediction. See the column `error`."
        )


def _report(job: Document) -> None:
    terminal.say(f"Wrote {job['rows']:,} rows to {job['output']}, scored by revision {job['revision']}")
    warnings(job["warnings"])
