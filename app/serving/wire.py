"""What the gateway and a wire protocol hand each other."""

from collections.abc import Callable
from typing import Any, TypeAlias

import orjson

from app.core.errors import invalid
from app.serving.snapshot import Snapshot
from models.errors import Notice

Headers: TypeAlias = dict[bytes, bytes]
Reply: TypeAlias = tuple[bytes, bytes]
"""A body and its header lines."""

Protocol: TypeAlias = Callable[[Snapshot, bytes, Headers, list[Notice]], Reply]
"""Answers a request's body. The notices are warnings to pass on."""

JSON = b"content-type: application/json\r\n"


def parse_object(body: bytes | memoryview) -> dict[str, Any]:
    try:
        document = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        detail = f"The body is not JSON: {error}. JSON has no NaN or Infinity; a missing value is null."
        raise invalid("invalid_json", detail) from None
    if type(document) is not dict:
        raise invalid("invalid_request", "The body must be a JSON object.")
    return document


def problem_type(path: str) -> str:
    """KServe's client shows an error's cause only if it comes as plain JSON."""
    return "application/json" if path.startswith("/v2") else "application/problem+json"
