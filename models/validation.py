"""These checks are shared by the parts of a model that validate themselves when it is imported."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence

from pydantic_core import CoreSchema, core_schema

from models.errors import Refusal

LARGEST_PARAMETER = 1e140
"""Sums of smaller numbers can still be scored, and sums of their products are still finite."""


class KeyOf:
    """`Annotated[str, KeyOf(table)]` tells pydantic to accept the table's keys, as a `Literal` of them."""

    def __init__(self, table: Mapping[str, object]) -> None:
        self._table = table

    def __get_pydantic_core_schema__(self, *_: object) -> CoreSchema:
        return core_schema.literal_schema(list(self._table))


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Refusal("invalid_model", otherwise)


def require_names(what: str, names: Iterable[Hashable]) -> None:
    """Names must differ from one another, and must hold no NUL, which PostgreSQL cannot store."""
    for name, times in Counter(names).items():
        require(times == 1, f"The {what} {name!r:.200} appears {times} times.")
        require("\0" not in str(name), f"The {what} {name!r:.200} holds a NUL.")


def require_shares(name: str, shares: Sequence[float], count: int) -> None:
    in_range = all(0 <= share <= 1 for share in shares)
    valid = len(shares) == count and in_range and math.isclose(sum(shares), 1)
    require(valid, f"{name!r} needs {count} shares that add up to 1.")
