"""A request's JSON becomes plain Python, except for its bulk of numbers, which go straight into NumPy."""

from codecs import BOM_UTF8
from contextlib import suppress
from typing import Any

import numpy as np
import orjson
from simdjson import Array, Object, Parser

from app.core.counting import count
from app.core.errors import invalid
from models.arrays import Floats

_LARGE = 4096
"""orjson parses a body of fewer bytes sooner than simdjson can be set up."""
_BULKY = 128
"""With more bytes than this for each field, a body is mostly arrays. orjson is the quicker at objects."""
_MOST_FIELDS = 16
"""simdjson finds a field by walking those before it."""


def parse_object(body: bytes, bulk: tuple[str, ...]) -> dict[str, Any]:
    """In a large body, the field at the path `bulk` is an array if it holds numbers, or even rows of them."""
    if len(body) > _LARGE and len(body) > _BULKY * count(body, ":") and b"\\" not in body:
        with suppress(ValueError, TypeError, RuntimeError):  # Whatever is odd is left to orjson.
            document = _follow(Parser().parse(body), bulk)
            if type(document) is dict and _has_every_bracket(document, body):
                return document
    try:
        document = orjson.loads(body.removeprefix(BOM_UTF8))
    except orjson.JSONDecodeError as error:
        detail = f"The body is not JSON: {error}. JSON has no NaN or Infinity; a missing value is null."
        raise invalid("invalid_json", detail) from None
    if type(document) is not dict:
        raise invalid("invalid_request", "The body must be a JSON object.")
    return document


def _follow(value: Any, path: tuple[str, ...]) -> Any:
    if isinstance(value, Array):
        return [_follow(element, path) for element in value] if path else _numbers(value)
    if not (path and isinstance(value, Object)):
        return _plain(value)
    if len(value) > _MOST_FIELDS or len(set(value)) < len(value):
        raise ValueError("too many fields, or a repeated one")
    return {key: _follow(value[key], path[1:]) if key == path[0] else _plain(value[key]) for key in value}


def _plain(value: Any) -> Any:
    if isinstance(value, Array):
        return value.as_list()
    return value.as_dict() if isinstance(value, Object) else value


def _numbers(array: Any) -> Floats | Any:
    """Numbers, or equally long rows of them, become an array. Anything else becomes a plain list."""
    with suppress(TypeError, ValueError):
        numbers = np.frombuffer(array.as_buffer(of_type="d"))
        widths = set(map(len, array)) if numbers.size and isinstance(array[0], Array) else ()
        # A long integer may be a category's level, which needs every digit.
        if len(widths) < 2 and np.abs(numbers).max() < 2**53:
            return numbers.reshape(len(array), *widths)
    return array.as_list()


def _has_every_bracket(document: dict[str, Any], body: bytes) -> bool:
    """simdjson's buffer flattens any nesting, so it would take [1, [2]] for [1, 2]."""
    outline = orjson.dumps(document, default=lambda rows: "[" * (len(rows) + 1 if rows.ndim > 1 else 1))
    return count(outline, "[") == count(body, "[")
