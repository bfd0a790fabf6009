"""This module turns pydantic's errors into sentences that name the field, the value and the remedy."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from app.core.errors import Problem, invalid
from app.core.schemas import PATTERNS

Schema = TypeVar("Schema", bound=BaseModel)

# These bounds keep a refusal short enough to read, however wrong the request is.
_MAX_ERRORS_READ = 50
_MAX_FIELDS_NAMED = 5
_MAX_NAME_LENGTH = 80


def validate(schema: type[Schema], document: object) -> Schema:
    try:
        return schema.model_validate(document)
    except ValidationError as error:
        raise invalid_request(error.errors()) from None


def invalid_request(errors: Sequence[Mapping[str, Any]]) -> Problem:
    if errors[0]["type"] == "json_invalid":
        return invalid("invalid_json", f"The body is not JSON: {errors[0]['ctx']['error']}.")
    # A value that fits no member of a union has an error for each member, so errors are grouped.
    findings: dict[tuple[str, str], list[str]] = {}
    for error in errors[:_MAX_ERRORS_READ]:
        findings.setdefault((_field(error["loc"]), _value(error)), []).append(_complaint(error))
    sentences = [
        f"{field}{value}: {', or '.join(dict.fromkeys(complaints))}."
        for (field, value), complaints in list(findings.items())[:_MAX_FIELDS_NAMED]
    ]
    return invalid("invalid_request", " ".join(sentences))


def _field(location: Sequence[str | int]) -> str:
    parts = location[1:] if location and location[0] in ("body", "query", "path", "header") else location
    names = (str(part)[:_MAX_NAME_LENGTH] for part in parts if not _names_a_type(str(part)))
    return ".".join(names) or "The body"


def _names_a_type(part: str) -> bool:
    """pydantic puts the member of a union that it was trying into the location."""
    return part in ("float", "int", "str", "bool") or part.startswith("constrained-") or part.endswith("]")


def _value(error: Mapping[str, Any]) -> str:
    value = error.get("input")
    silent = error["type"] in ("missing", "extra_forbidden") or isinstance(value, dict | bytes)
    return "" if silent else f" is {reprlib.repr(value)}"


def _complaint(error: Mapping[str, Any]) -> str:
    if error["type"] == "extra_forbidden":
        return "there is no such field (see /docs)"
    if error["type"] == "string_pattern_mismatch":
        return PATTERNS.get(error["ctx"]["pattern"], "holds a character that it may not")
    message = str(error["msg"]).removeprefix("Value error, ").removeprefix("Input ").rstrip(".")
    return message[:1].lower() + message[1:]
