"""Commands call the service's API through `Service`, whose fields are the options that they all take."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from math import inf
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias
from urllib.parse import quote

from typer import Option

from app.cli import terminal
from app.cli.options import DataDir, given

if TYPE_CHECKING:
    from httpx import Response

Document: TypeAlias = dict[str, Any]
"""A document is a JSON object that the API takes or returns."""

_MAX_PAGE_ITEMS = 1000
"""The API allows no larger `limit`."""


@dataclass(frozen=True)
class Service:
    url: Annotated[
        str | None, Option(envvar="LINSERVE_URL", help="The service's address. Default: this machine's.")
    ] = None
    data_dir: DataDir = None
    json: Annotated[bool, Option("--json", help="Print the service's answer as JSON.")] = False

    def call(self, method: str, path: str, **options: Any) -> Document:
        with self.stream(method, path, **options) as response:
            return dict(response.json()) if response.read() else {}

    def items(self, path: str, most: float = inf) -> Iterator[Document]:
        """Yields up to `most` items of a collection, newest first, fetching a page at a time."""
        cursor = None
        while most > 0:
            page = self.call("GET", path, params=given(cursor=cursor, limit=min(most, _MAX_PAGE_ITEMS)))
            yield from page["items"]
            if not (cursor := page["next"]):
                return
            most -= len(page["items"])

    def show(self, document: Any, report: Callable[[Any], None]) -> None:
        """Prints the document as JSON under --json, and with `report` otherwise."""
        if self.json:
            terminal.print_json(document)
        else:
            report(document)

    @cached_property
    def stream(self) -> Callable[..., AbstractContextManager["Response"]]:
        """This function takes the arguments of `call`, and gives the response before its body is read."""
        # The import is deferred, so that --help and `serve` do not pay for httpx.
        from app.cli.connecting import connect, send

        return partial(send, connect(self.url, self.data_dir))


def path_of(collection: str, name: str) -> str:
    """Returns an item's path. The name is escaped, so it stays one segment whatever it holds."""
    return f"/v1/{collection}/{quote(name, safe='', errors='replace').replace('.', '%2E') or '%20'}"
