"""The `linserve` command. Heavy imports wait inside the commands, so that --help is quick."""

from pathlib import Path

import typer

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@cli.command()
def serve(
    host: str | None = None, port: int | None = None, workers: int | None = None, data_dir: Path | None = None
) -> None:
    """Run the service: serving workers and a trainer."""
    from app.cli.processes import supervisor
    from app.core.settings import Settings

    given = {"host": host, "port": port, "workers": workers, "data_dir": data_dir}
    supervisor.serve(Settings.model_validate({k: v for k, v in given.items() if v is not None}))


@cli.command()
def work(data_dir: Path | None = None) -> None:
    """Run a trainer alone."""
    from app.cli.processes import supervisor
    from app.core.settings import Settings

    supervisor.work(Settings(data_dir=data_dir) if data_dir else Settings())


def main() -> None:
    cli()
