"""These commands run on the service's own machine. They defer their imports, so that --help is quick."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from app.cli import terminal
from app.cli.options import DataDir, given


def serve(
    host: Annotated[str | None, Option(help="The address to listen on. Default: 127.0.0.1.")] = None,
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="Default: 8000; 0 for any free one.")
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="N", min=1, help="Serving processes. Default: one for each core, up to 4.")
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Run the service: the API, the console and a trainer.

    Each option is also a LINSERVE_* variable, as is every other setting.
    """
    from app.core.settings import Settings
    from app.runtime import supervisor

    supervisor.serve(Settings(**given(host=host, port=port, workers=workers, data_dir=data_dir)))


def work(data_dir: DataDir = None) -> None:
    """Run a trainer alone, on the service's database and data directory."""
    from app.core.settings import Settings
    from app.runtime import supervisor

    supervisor.work(Settings(**given(data_dir=data_dir)))


def backup(
    destination: Annotated[Path, Argument(metavar="DEST", help="A new folder.")],
    data_dir: DataDir = None,
    to_database: Annotated[
        str | None, Option(metavar="URL", help="An empty PostgreSQL for the rows, instead of SQLite in DEST.")
    ] = None,
) -> None:
    """Copy everything into a new data directory, even while the service runs."""
    from app.core import backup
    from app.core.settings import Settings

    backup.backup(Settings(**given(data_dir=data_dir)), destination, to_database)
    terminal.say(f"Backed up to {destination}")
