"""The service as commands see it, with the options that they all take."""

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

_LONGEST_PAGE = 1000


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
        """Of a collection, newest first."""
        cursor = None
        while most > 0:
            page = self.call("GET", path, params=given(cursor=cursor, limit=min(most, _LONGEST_PAGE)))
            yield from page["items"]
            if not (cursor := page["next"]):
                return
            most -= len(page["items"])

    def show(self, document: Any, report: Callable[[Any], None]) -> None:
        (terminal.print_json if self.json else report)(document)

    @cached_property
    def stream(self) -> Callable[..., AbstractContextManager["Response"]]:
        """Takes what `call` takes. The import waits here, so that --help and `serve` are spared it."""
        from app.cli.connecting import connect, send

        return partial(send, connect(self.url, self.data_dir))


def path_of(collection: str, name: str) -> str:
    """A name stays one segment of the path, whatever is in it."""
    return f"/v1/{collection}/{quote(name, safe='', errors='replace').replace('.', '%2E') or '%20'}"
