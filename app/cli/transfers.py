"""These are the slow steps of a command: uploading a table, running a job, and downloading a file."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from app.cli import terminal
from app.cli.failures import ExitCode, Failure
from app.cli.options import pairs
from app.cli.service import Document, Service, path_of

_PIECE_BYTES = 2**20
"""An upload is read in pieces of this size, so a file of any size takes little memory."""
_WAIT_SECONDS = 0.5
"""Each request for a job waits this long for its end. The trainer updates its progress as often."""

TABLE_HELP = "CSV, JSON, Parquet or xlsx; or the id of a stored dataset."
ReadOptions = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="How to read the file, such as delimiter=';' or sheet=2."),
]


@contextmanager
def dataset(service: Service, file: Path, read: list[str] | None, *, keep: bool) -> Iterator[Document]:
    """Yields the dataset of a file, or the stored one whose id `file` is.

    An upload is deleted afterwards, unless `keep` is set and the step succeeds. Failed attempts therefore do
    not pile up on the service.
    """
    if re.fullmatch(r"ds_\w+", str(file)) and not file.exists():
        yield service.call("GET", path_of("datasets", str(file)))
        return
    uploaded = _upload(service, file, pairs("--read", read))
    kept = False
    try:
        yield uploaded
        kept = keep
    finally:
        if not kept:
            with suppress(Failure):
                service.call("DELETE", path_of("datasets", uploaded["id"]))


def _upload(service: Service, path: Path, options: Mapping[str, str]) -> Document:
    with path.open("rb") as file, terminal.progress("Uploading") as advance:
        size = os.fstat(file.fileno()).st_size

        def pieces() -> Iterator[bytes]:
            while piece := file.read(_PIECE_BYTES):
                advance(file.tell() / size if size else 0)  # A pipe has no size.
                yield piece

        named = {"name": os.fsencode(path.name).decode(errors="replace"), **options}
        # The answer comes once the file has been read, which for gigabytes takes minutes.
        return service.call("POST", "/v1/datasets", content=pieces(), params=named, timeout=None)


def run_job(service: Service, doing: str, path: str, request: Document) -> Document:
    """Starts a job, and returns its document once it has succeeded. Ctrl-C cancels the job."""
    job = service.call("POST", path, json=request)
    try:
        with terminal.progress(doing) as advance:
            while job["status"] in ("queued", "running"):
                advance(job["progress"])
                job = service.call("GET", f"/v1/jobs/{job['id']}", params={"wait": _WAIT_SECONDS})
    except KeyboardInterrupt:
        service.call("POST", f"/v1/jobs/{job['id']}/cancel")
        raise
    if job["status"] != "succeeded":
        raise Failure(
            ExitCode.REFUSED, job["error"]["detail"] if job["error"] else f"{job['id']} was cancelled."
        )
    return job


def download(service: Service, path: str, options: Document, destination: Path) -> None:
    """The destination is replaced by a whole file, or not at all."""
    destination = destination.resolve()
    draft = destination.with_name(f".linserve-{os.getpid()}")
    try:
        with service.stream("GET", path, params=options, timeout=None) as response, draft.open("wb") as file:
            file.writelines(response.iter_bytes())
        draft.replace(destination)
    finally:
        draft.unlink(missing_ok=True)


def require_writable(output: Path) -> None:
    if not output.parent.is_dir() or (output.exists() and not output.is_file()):
        raise Failure(
            ExitCode.USAGE, f"The output must be a file in a folder that exists, and {output} is not."
        )
