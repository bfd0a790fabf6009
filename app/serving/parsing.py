"""From a request's JSON to plain Python, but for its bulk of numbers, which go straight into NumPy."""

from contextlib import suppress
from typing import Any

import numpy as np
import orjson
import simdjson

from app.core.errors import invalid
from models.arrays import Floats

_LARGE = 4096
_BULKY = 128
"""Bytes for each field, past which a body is mostly arrays. orjson is the quicker at objects."""
_MOST_FIELDS = 16
"""simdjson finds a field by walking those before it."""


def parse_object(body: bytes, bulk: tuple[str, ...]) -> dict[str, Any]:
    """In a large body, the field at the path `bulk` is an array if it holds numbers, or even rows of them."""
    if len(body) > _LARGE and len(body) > _BULKY * _count(":", body):
        with suppress(ValueError, LookupError, RuntimeError):  # orjson names the fault better.
            document = _unpack(simdjson.Parser().parse(body), bulk)
            if type(document) is dict and _has_every_bracket(document, body):
                return document
    try:
        document = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        detail = f"The body is not JSON: {error}. JSON has no NaN or Infinity; a missing value is null."
        raise invalid("invalid_json", detail) from None
    if type(document) is not dict:
        raise invalid("invalid_request", "The body must be a JSON object.")
    return document


def _unpack(value: Any, path: tuple[str, ...] | None) -> Any:
    """`path` is what remains of the way to the bulk, or None if that lies elsewhere."""
    if isinstance(value, simdjson.Object):
        if not path or len(value) > _MOST_FIELDS:
            return value.as_dict()
        return {key: _unpack(value[key], path[1:] if key == path[0] else None) for key in value}
    if not isinstance(value, simdjson.Array):
        return value
    if path:
        return [_unpack(element, path) for element in value]
    numbers = None if path is None else _numbers(value)
    return value.as_list() if numbers is None else numbers


def _numbers(array: Any) -> Floats | None:
    with suppress(TypeError, ValueError):
        numbers = np.frombuffer(array.as_buffer(of_type="d"))
        widths = set(map(len, array)) if numbers.size and isinstance(array[0], simdjson.Array) else ()
        # A long integer may be a category's level, which needs every digit.
        if len(widths) < 2 and np.abs(numbers).max() < 2**53:
            return numbers.reshape(len(array), *widths)
    return None


def _has_every_bracket(document: dict[str, Any], body: bytes) -> bool:
    """simdjson's buffer flattens any nesting, so it would take [1, [2]] for [1, 2]."""
    outline = orjson.dumps(document, default=lambda rows: "[" * (len(rows) + 1 if rows.ndim > 1 else 1))
    return _count("[", outline) == _count("[", body)


def _count(character: str, text: bytes) -> int:
    """Several times faster than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(character)))
