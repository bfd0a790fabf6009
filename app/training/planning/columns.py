"""A dataset's columns are found by name here, with errors that guess what was meant."""

import math
from collections.abc import Iterable

from app.core.errors import Problem, invalid
from app.datasets.schemas import ColumnProfile, Dataset
from models.features import AnyFeature
from models.features.columns import plain_number
from models.features.values import tidy, unit_fits
from models.labels import Label
from models.wording import listing, nearest

MOST_LISTED_COLUMNS = 30
"""A message lists this many columns, which is all of them for most tables."""
_MOST_LISTED_LEVELS = 5
"""A few levels are enough to show what a column holds."""


class Columns:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self._by_name = {column.name: column for column in dataset.columns}

    def find(self, name: str, field: str) -> ColumnProfile:
        """`field` is the part of the request that names it. An imported model's names may be untidy."""
        if column := self._by_name.get(name) or self._by_name.get(tidy(name)):
            return column
        near = nearest(name, self._by_name)
        hint = (
            f"It has {listing(list(self._by_name), MOST_LISTED_COLUMNS)}."
            if near is None
            else f"Did you mean {near!r}?"
        )
        raise invalid(
            "unknown_column", f"The dataset {self.dataset.id} has no column {name!r} (`{field}`). {hint}"
        )

    def find_all(self, names: Iterable[str] | None, field: str) -> dict[str, ColumnProfile]:
        return {name: self.find(name, field) for name in names or ()}

    def number(self, name: str, field: str) -> ColumnProfile:
        column = self.find(name, field)
        refuse_stray(column)
        if column.type not in ("number", "boolean"):
            raise invalid("not_a_number", f"`{field}` needs numbers, and {describe(column)}.")
        return column

    def require_readable(self, inputs: Iterable[AnyFeature], field: str) -> None:
        """A dataset is refused if its profile shows a value that these inputs cannot take."""
        for input in inputs:
            column = self.find(input.name, field)
            shown = [column.stray.value] if column.stray else [level.value for level in column.levels]
            if input.is_continuous and any(map(math.isinf, map(input.cell_reader(), shown))):
                self.number(input.name, field)
            require_same_meaning(column, input)

    def require_like(self, inputs: Iterable[AnyFeature]) -> None:
        """A model that replaces another must take numbers where that one does, and in the same units."""
        for input in inputs:
            column = self.find(input.name, "like")
            if input.takes_dates and column.type != "datetime":
                raise invalid("not_a_date", f"The model takes a date, and {describe(column)}.")
            if input.is_continuous and column.distinct:
                self.number(input.name, "like")
                _require_unit(column, input)
                if column.percentages and input.spelling.unit == "%":
                    raise _unit_mismatch(column, "in fractions that are shown as percent", input)


def refuse_stray(column: ColumnProfile, otherwise: str = "") -> None:
    """A column of numbers with a typo is refused, so that it is not silently dropped or made a category."""
    if stray := column.stray:
        others = f", and {stray.count - 1:,} more of its values are not numbers" if stray.count > 1 else ""
        raise invalid(
            "stray_value",
            f"{column.name!r} is a column of numbers but for {stray.value!r} at {stray.place}{others}. "
            f"Correct the file, or upload it with na={stray.value} to read that as missing{otherwise}.",
        )


def require_same_meaning(column: ColumnProfile, input: AnyFeature) -> None:
    """A column of dates or of another unit is refused whole, because none of its rows could be scored."""
    if column.type == "datetime" and input.is_continuous:
        raise invalid("not_a_number", f"{column.name!r} holds dates, and the model takes a number there.")
    if input.takes_dates and column.distinct and column.type in ("number", "boolean"):
        raise invalid(
            "not_a_date", f"{column.name!r} holds {column.type}s, and the model takes a date there."
        )
    if input.takes_numbers and not column.without_unit:
        _require_unit(column, input)


def _require_unit(column: ColumnProfile, input: AnyFeature) -> None:
    if column.type == "number" and not unit_fits(column.spelling.unit, input.spelling.unit):
        raise _unit_mismatch(column, f"in {column.spelling.unit}", input)


def _unit_mismatch(column: ColumnProfile, here: str, input: AnyFeature) -> Problem:
    trained = f"in {input.spelling.unit}" if input.spelling.unit else "without a unit"
    detail = f"{column.name!r} is {here} here, and was {trained} in training. Write it as it was there."
    return invalid("unit_mismatch", detail)


def describe(column: ColumnProfile) -> str:
    levels = [level.value for level in column.levels]
    return f"{column.name!r} is a {column.type} column" + (
        f" with {listing(levels, _MOST_LISTED_LEVELS)}" if levels else ""
    )


def known_labels(column: ColumnProfile) -> list[Label] | None:
    """The result is all of a column's values in sort order, or None if its profile does not tell them."""
    if column.strings:
        return [*column.strings]
    if column.type == "boolean":
        return [False, True] if column.distinct == 2 else None
    if isinstance(column.min, float) and isinstance(column.max, float) and column.distinct <= 2:
        return [label for label in map(plain_number, sorted({column.min, column.max})) if label is not None]
    if column.type == "category" and len(column.levels) == column.distinct:
        return [*sorted(level.value for level in column.levels)]
    return None


def magnitude(column: ColumnProfile) -> float:
    return max((abs(bound) for bound in (column.min, column.max) if isinstance(bound, float)), default=0.0)
