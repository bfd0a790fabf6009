"""Reaching the service: its address, the key to use, and a request that ends in an answer or a Failure."""

import ipaddress
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import httpx

from app.cli.failures import Exit, Failure
from app.cli.options import given

if TYPE_CHECKING:
    from app.core.settings import Settings


def connect(address: str | None, data_dir: Path | None) -> httpx.Client:
    @cache
    def settings() -> "Settings":
        """They take longer to import than a command takes to run, and matter only beside the service."""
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
        timeout=httpx.Timeout(120, connect=5),
        limits=httpx.Limits(max_keepalive_connections=0),  # So that nothing is left to close.
        trust_env=not _is_local(url),  # A proxy must not see what was meant for this machine.
        verify=url.scheme == "https",  # Plain HTTP has no certificate, and loading the authorities is slow.
    )


@contextmanager
def send(client: httpx.Client, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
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


def find_key(url: httpx.URL, settings: Callable[[], "Settings"]) -> str:
    if key := os.environ.get("LINSERVE_KEY") or settings().admin_key:
        return " ".join(key.split())  # With a line break, the error about the header would quote it.
    if not _is_local(url):
        raise Failure(Exit.NOT_ALLOWED, f"Set LINSERVE_KEY to a key for {url.host}.")
    file = settings().admin_key_file
    try:
        return file.read_text().strip()
    except OSError as error:
        advice = "Set LINSERVE_KEY, or name the service's --data-dir."
        raise Failure(Exit.NOT_ALLOWED, f"No key in {file} ({error.strerror}). {advice}") from None


def _parsed(address: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(address)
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
    detail = problem["detail"].replace('send "force": true', "add --force")
    if problem.get("code") == "deployment_not_found":
        detail += " `linserve status` lists them."
    return Failure(Exit.of_status(response.status_code), detail, problem.get("code"))
