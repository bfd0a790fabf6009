"""This module lists the subcommands of `linserve`, and runs the one that was asked for."""

import sys
from collections.abc import Callable, Mapping

from typer import Typer

from app.cli import terminal
from app.cli.commands import calibrate, deployments, keys, models, predict, running, train
from app.cli.failures import as_failure
from app.cli.options import with_groups

_PANELS: Mapping[str, Mapping[str, Callable[..., None]]] = {
    "Models": {
        "train": train.train,
        "calibrate": calibrate.calibrate,
        "models": models.models,
        "import": models.import_model,
        "export": models.export_model,
    },
    "Deployments": {
        "deploy": deployments.deploy,
        "predict": predict.predict,
        "threshold": deployments.threshold,
        "status": deployments.status,
        "history": deployments.history,
        "rollback": deployments.rollback,
    },
    "The service": {"serve": running.serve, "work": running.work, "backup": running.backup},
}
_KEYS: Mapping[str, Callable[..., None]] = {
    "create": keys.create,
    "list": keys.list_keys,
    "revoke": keys.revoke,
}

_HELP = """Train linear models on your tables, serve them, and move their thresholds live.

Commands reach the service at LINSERVE_URL with the key in LINSERVE_KEY. In the folder where the service
was started, they need neither.
"""


def main() -> None:
    try:
        sys.exit(_commands()(sys.argv[1:] or ["--help"], prog_name="linserve", standalone_mode=False))
    except Exception as error:
        if (failure := as_failure(error)) is None:
            raise
        terminal.print_error(f"linserve: {failure}")
        sys.exit(failure.exit)


def _commands() -> Typer:
    cli = Typer(help=_HELP, add_completion=False, pretty_exceptions_enable=False)
    for panel, commands in _PANELS.items():
        for name, command in commands.items():
            cli.command(name, rich_help_panel=panel)(with_groups(command))
    group = Typer(help="Make, list and revoke keys.")
    for name, command in _KEYS.items():
        group.command(name)(with_groups(command))
    cli.add_typer(group, name="keys", rich_help_panel="The service")
    return cli
