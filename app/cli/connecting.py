"""This module finds the service's address and a key, and turns a request that fails into a `Failure`."""

import ipaddress
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import httpx

from app.cli.failures import ExitCode, Failure
from app.cli.options import given

if TYPE_CHECKING:
    from app.core.settings import Settings

_CONNECT_SECONDS = 5
"""A service that is down is reported after this long."""
_RESPONSE_SECONDS = 120
"""This outlasts any request but an upload or a download, which set no timeout."""


def connect(address: str | None, data_dir: Path | None) -> httpx.Client:
    @cache
    def settings() -> "Settings":
        """The settings are slow to import, and are needed only when the address or the key is not given."""
        from app.core.settings import Settings

        return Settings(**given(data_dir=data_dir))

    url = (
        httpx.URL(scheme="http", host=settings().host, port=settings().port)
        if address is None
        else _parsed(address)
    )
    return httpx.Client(
        base_url=url,
        headers={b"Authorization": f"Bearer {find_key(url, settings)}".encode(errors="replace")},
        timeout=httpx.Timeout(_RESPONSE_SECONDS, connect=_CONNECT_SECONDS),
        limits=httpx.Limits(max_keepalive_connections=0),  # The client then never needs closing.
        trust_env=not _is_local(url),  # A proxy must not see what was meant for this machine.
        verify=url.scheme == "https",  # Loading the root certificates is slow, and HTTP needs none.
    )


@contextmanager
def send(client: httpx.Client, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
    try:
        request = client.build_request(method, path, **options)
    except ValueError as error:
        raise Failure(ExitCode.USAGE, f"That cannot be sent: {error}.") from None
    try:
        with closing(client.send(request, stream=True)) as response:
            if not response.is_success or "html" in response.headers.get("content-type", ""):
                raise _refusal(response)
            yield response
    except httpx.TransportError as error:
        advice = "Is `linserve serve` running? Its address goes in --url or LINSERVE_URL."
        raise Failure(ExitCode.UNAVAILABLE, f"No answer from {client.base_url} ({error}). {advice}") from None


def find_key(url: httpx.URL, settings: Callable[[], "Settings"]) -> str:
    if key := os.environ.get("LINSERVE_KEY") or settings().admin_key:
        # A line break would make the header invalid, and the error about that would quote the key.
        return " ".join(key.split())
    if not _is_local(url):
        raise Failure(ExitCode.NOT_ALLOWED, f"Set LINSERVE_KEY to a key for {url.host}.")
    file = settings().admin_key_file
    try:
        return file.read_text().strip()
    except OSError as error:
        advice = "Set LINSERVE_KEY, or name the service's --data-dir."
        raise Failure(ExitCode.NOT_ALLOWED, f"No key in {file} ({error.strerror}). {advice}") from None


def _parsed(address: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(address)
        if url.scheme in ("http", "https") and url.host and not url.userinfo:
            return url
    raise Failure(ExitCode.USAGE, "The address in --url or LINSERVE_URL must be like http://127.0.0.1:8000.")


def _is_local(url: httpx.URL) -> bool:
    try:
        address = ipaddress.ip_address(url.host)
    except ValueError:
        return url.host == "localhost"
    return address.is_loopback or address.is_unspecified


def _refusal(response: httpx.Response) -> Failure:
    if response.headers.get("content-type") != "application/problem+json":
        said = f"{response.status_code} {response.reason_phrase}"
        return Failure(ExitCode.UNAVAILABLE, f"{response.url} answered {said}, and not as linserve does.")
    response.read()
    problem = response.json()
    detail = problem["detail"].replace('send "force": true', "add --force")
    if problem.get("code") == "deployment_not_found":
        detail += " `linserve status` lists them."
    return Failure(ExitCode.of_status(response.status_code), detail, problem.get("code"))
