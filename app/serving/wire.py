"""What the gateway and a wire protocol hand each other."""

from collections.abc import Callable
from typing import TypeAlias

from app.serving.snapshot import Snapshot
from models.errors import Notice

Headers: TypeAlias = dict[bytes, bytes]
Reply: TypeAlias = tuple[bytes, bytes]
"""A body and its header lines."""

Protocol: TypeAlias = Callable[[Snapshot, bytes, Headers, list[Notice]], Reply]
"""Answers a request's body. The notices are warnings to pass on."""

JSON = b"content-type: application/json\r\n"


def problem_type(path: str) -> str:
    """KServe's client shows an error's cause only if it comes as plain JSON."""
    return "application/json" if path.startswith("/v2") else "application/problem+json"
