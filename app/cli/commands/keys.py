"""`linserve keys` creates, lists and revokes API keys."""

from typing import Annotated, Literal

from typer import Argument, Option

from app.cli import terminal
from app.cli.options import given
from app.cli.service import Document, Service, path_of


def create(
    service: Service,
    name: Annotated[str, Argument(metavar="NAME", help="Who holds it. Histories show this.")],
    role: Annotated[Literal["predict", "train", "operate", "admin"], Option(help="What it may do.")],
    deployment: Annotated[
        list[str] | None, Option(metavar="NAME", help="Keep a predict key to this one. Repeatable.")
    ] = None,
) -> None:
    """Make a key and print its secret, which is shown only this once."""
    key = service.call("POST", "/v1/keys", json=given(name=name, role=role, deployments=deployment))
    service.show(key, lambda key: terminal.say(key["key"]))


def list_keys(service: Service) -> None:
    """List the keys in force."""

    def row(key: Document) -> list[str]:
        reach = ", ".join(key["deployments"] or ["all"])
        return [key["id"], key["name"], key["role"], reach, terminal.local_time(key["created_at"])]

    headings = ["id", "name", "role", "deployments", "made"]
    service.show(list(service.items("/v1/keys")), lambda keys: terminal.table(headings, map(row, keys)))


def revoke(service: Service, id: Annotated[str, Argument(metavar="ID", help="From `keys list`.")]) -> None:
    """Revoke a key, at once and on every replica."""
    service.call("DELETE", path_of("keys", id))
    service.show({"id": id, "revoked": True}, lambda _: terminal.say(f"Revoked {id}"))
