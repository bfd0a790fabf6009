"""The service as commands see it: where it is, which key to use, and its answers or its refusals."""

import ipaddress
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias
from urllib.parse import quote

import httpx
from typer import Option

from app.cli import terminal
from app.cli.failures import Exit, Failure
from app.cli.options import DataDir, given

if TYPE_CHECKING:
    from app.core.settings import Settings

Document: TypeAlias = dict[str, Any]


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

    def items(self, path: str) -> Iterator[Document]:
        """A whole collection, newest first."""
        cursor = None
        while True:
            page = self.call("GET", path, params=given(cursor=cursor))
            yield from page["items"]
            if not (cursor := page["next"]):
                return

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        client = self._client
        try:
            request = client.build_request(method, path, **options)
        except ValueError as error:
            raise Failure(Exit.USAGE, f"That cannot be sent: {error}.") from None
        try:
            with closing(client.send(request, stream=True)) as response:
                if not response.is_success or "html" in response.headers.get("content-type", ""):
                    raise _refusal(response)
                yield response
        except httpx.TransportError as error:
            advice = "Is `linserve serve` running? Its address goes in --url or LINSERVE_URL."
            raise Failure(Exit.UNAVAILABLE, f"No answer from {client.base_url} ({error}). {advice}") from None

    def show(self, document: Any, report: Callable[[Any], None]) -> None:
        (terminal.print_json if self.json else report)(document)

    @cached_property
    def _client(self) -> httpx.Client:
        from app.core.settings import Settings

        settings = Settings(**given(data_dir=self.data_dir))
        url = _address(self.url, settings)
        return httpx.Client(
            base_url=url,
            headers={b"Authorization": f"Bearer {find_key(url, settings)}".encode(errors="replace")},
            timeout=httpx.Timeout(120, connect=5),
            limits=httpx.Limits(max_keepalive_connections=0),  # So that nothing is left to close.
            trust_env=not _is_local(url),  # A proxy must not see what was meant for this machine.
        )


def path_of(collection: str, name: str) -> str:
    """A name stays one segment of the path, whatever is in it."""
    return f"/v1/{collection}/{quote(name, safe='', errors='replace').replace('.', '%2E') or '%20'}"


def find_key(url: httpx.URL, settings: "Settings") -> str:
    if key := os.environ.get("LINSERVE_KEY") or settings.admin_key:
        return " ".join(key.split())  # With a line break, the error about the header would quote it.
    if not _is_local(url):
        raise Failure(Exit.NOT_ALLOWED, f"Set LINSERVE_KEY to a key for {url.host}.")
    try:
        return settings.admin_key_file.read_text().strip()
    except OSError as error:
        found = f"No key in {settings.admin_key_file} ({error.strerror})."
        raise Failure(
            Exit.NOT_ALLOWED, f"{found} Set LINSERVE_KEY, or name the service's --data-dir."
        ) from None


def _address(text: str | None, settings: "Settings") -> httpx.URL:
    if text is None:
        return httpx.URL(scheme="http", host=settings.host, port=settings.port)
    with suppress(httpx.InvalidURL):
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and not url.userinfo:
            return url
    raise Failure(Exit.USAGE, "The address in --url or LINSERVE_URL must be like http://127.0.0.1:8000.")


def _is_local(url: httpx.URL) -> bool:
    try:
        address = ipaddress.ip_address(url.host)
    except ValueError:
        return url.host == "localhost"
    return address.is_loopback or address.is_unspecified


def _refusal(response: httpx.Response) -> Failure:
    if response.headers.get("content-type") != "application/problem+json":
        said = f"{response.status_code} {response.reason_phrase}"
        return Failure(Exit.UNAVAILABLE, f"{response.url} answered {said}, and not as linserve does.")
    response.read()
    problem = response.json()
    return Failure(Exit.of_status(response.status_code), problem["detail"], problem.get("code"))
