"""The requests and responses of several packages share these schemas."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, islice
from typing import Annotated, Any, Generic, TypeVar

from pydantic import (
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    StringConstraints,
    model_validator,
)
from pydantic_core import CoreSchema, to_json
from sqlalchemy import ColumnElement, Connection, Row, Select

from app.core.settings import MiB

Item = TypeVar("Item")

_UNKNOWN_FIELDS_SEEN = 5
"""A refusal names no more errors than this, so further unknown fields need not be validated."""
_ROWS_PER_FETCH = 50
"""A page may end early, and its rows may be large, so few are fetched ahead."""
_MAX_CURSOR_DIGITS = 9
"""A longer number might overflow an INTEGER column."""
_PAGE_BYTES = 16 * MiB
"""A page ends early once it holds this much JSON, as a few datasets of thousands of columns do."""

NO_NUL = r"^[^\x00]*$"
NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]*$"
CURSOR = r"^\w{1,40}$"
PATTERNS = {
    NO_NUL: "should not hold a NUL character",
    NAME: "should start with a letter or digit, and hold only A to Z, a to z, 0 to 9, '.', '_' and '-'",
    CURSOR: "should be the `next` of an earlier page",
}
"""For each pattern that requests must match, this gives what to tell a client whose text does not."""

Moment = AwareDatetime
"""A moment is read from the epoch seconds that the database holds, and is written as ISO 8601 in UTC."""

Words = Annotated[str, StringConstraints(max_length=2000, pattern=NO_NUL)]
"""This type is for text that users write. It excludes NUL, which PostgreSQL cannot store."""


def _stop_at_first_error(schema: Any, handler: GetCoreSchemaHandler) -> None:
    """Sets `fail_fast` on every list, tuple and dictionary within one of pydantic's core schemas."""
    if isinstance(schema, dict):
        if schema.get("type") == "definition-ref":
            schema = handler.resolve_ref_schema(schema)
        if schema.get("type") in ("list", "tuple", "dict"):
            schema["fail_fast"] = True
        schema = [part for name, part in schema.items() if name not in ("default", "metadata")]
    if isinstance(schema, list | tuple):
        for part in schema:
            _stop_at_first_error(part, handler)


class Body(BaseModel):
    """Request bodies derive from this class, which refuses unknown fields and numbers that are not finite."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        """By default pydantic reports every error, and a million of them take gigabytes."""
        schema = handler(source)
        _stop_at_first_error(schema, handler)
        return schema

    @model_validator(mode="before")
    @classmethod
    def _with_few_unknown_fields(cls, given: Any) -> Any:
        """Each unknown field is an error of its own, so only the first few are looked at."""
        known = cls.model_fields
        if not isinstance(given, dict) or len(given) <= len(known) + _UNKNOWN_FIELDS_SEEN:
            return given
        names = chain(islice(given, len(known) + _UNKNOWN_FIELDS_SEEN), known)
        return {name: given[name] for name in names if name in given}


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="Send it back as `cursor` for the next page.")


@dataclass(frozen=True)
class Paging:
    limit: int
    cursor: str | None

    def fetch(
        self,
        connection: Connection,
        query: Select[*tuple[Any, ...]],
        order: ColumnElement[Any],
        item: Callable[[Row[*tuple[Any, ...]]], Item],
    ) -> Page[Item]:
        """Returns one page of `query`, newest first. `order` must be its column of ids or serial numbers."""
        if self.cursor is not None:
            is_number = self.cursor.isdecimal() and len(self.cursor) <= _MAX_CURSOR_DIGITS
            number = int(self.cursor) if is_number else 0
            query = query.where(order < (number if order.type.python_type is int else self.cursor))
        query = query.order_by(order.desc()).limit(self.limit + 1)
        items: list[Item] = []
        size = 0
        last = None
        streamed = query.execution_options(stream_results=True, max_row_buffer=_ROWS_PER_FETCH)
        with connection.execute(streamed) as rows:
            for row in rows:
                if len(items) == self.limit or size > _PAGE_BYTES:
                    return Page(items=items, next=str(last))
                items.append(item(row))
                size += len(to_json(items[-1]))
                last = row._mapping[order]
        return Page(items=items, next=None)
