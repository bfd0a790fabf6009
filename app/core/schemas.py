"""Shapes that requests and answers share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints
from sqlalchemy import ColumnElement, Connection, Row, Select

Item = TypeVar("Item")

NO_NUL = r"^[^\x00]*$"
NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]*$"
CURSOR = r"^\w{1,40}$"
PATTERNS = {
    NO_NUL: "should not hold a NUL character",
    NAME: "should start with a letter or digit, and hold only A to Z, a to z, 0 to 9, '.', '_' and '-'",
    CURSOR: "should be the `next` of an earlier page",
}
"""Each pattern that a request is held to, with what to tell a client whose text does not match."""

Moment = AwareDatetime
"""Takes the epoch seconds that the database holds, and is written as ISO 8601 in UTC."""

Words = Annotated[str, StringConstraints(max_length=2000, pattern=NO_NUL)]
"""Users' own text. PostgreSQL cannot store a NUL."""


class Body(BaseModel):
    """A request body: an unknown field or a number that is not finite is an error."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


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
        """One page of `query`, newest first. `order` is an id or a count, and must be among its columns."""
        if self.cursor is not None:
            counted = int(self.cursor) if self.cursor.isdecimal() and len(self.cursor) < 10 else 0
            query = query.where(order < (counted if order.type.python_type is int else self.cursor))
        rows = connection.execute(query.order_by(order.desc()).limit(self.limit + 1)).all()
        last = str(rows[self.limit - 1]._mapping[order]) if len(rows) > self.limit else None
        return Page(items=[item(row) for row in rows[: self.limit]], next=last)
