"""A dataset's columns by name, with errors that guess what was meant."""

from collections.abc import Iterable

from app.core.errors import invalid
from app.datasets.schemas import ColumnProfile, Dataset
from models.inputs import Input
from models.labels import as_label
from models.model import Label
from models.wording import listing, nearest


class Columns:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self._by_name = {column.name: column for column in dataset.columns}

    def find(self, name: str, field: str) -> ColumnProfile:
        """`field` is the part of the request that names it."""
        if name in self._by_name:
            return self._by_name[name]
        near = nearest(name, self._by_name)
        hint = f"It has {listing(list(self._by_name), 30)}." if near is None else f"Did you mean {near!r}?"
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

    def require_readable(self, inputs: Iterable[Input], field: str) -> None:
        """Another dataset's inputs must be here, with numbers where they are numbers, in the same units."""
        for input in inputs:
            column = self.find(input.name, field)
            if input.type == "number" and column.distinct:
                self.number(input.name, field)
            require_same_meaning(column, input)


def refuse_stray(column: ColumnProfile, otherwise: str = "") -> None:
    """Numbers with a slip among them must become neither a category nor a silent omission."""
    if stray := column.stray:
        others = f", and {stray.count - 1:,} more of its values are not numbers" if stray.count > 1 else ""
        raise invalid(
            "stray_value",
            f"{column.name!r} is a column of numbers but for {stray.value!r} at {stray.place}{others}. "
            f"Correct the file, or upload it with na={stray.value} to read that as missing{otherwise}.",
        )


def require_same_meaning(column: ColumnProfile, input: Input) -> None:
    """A bad cell spoils only its row. These would be stored as numbers, and give every row a wrong answer."""
    unit = column.spelling.unit
    if column.type == "datetime" and input.type == "number":
        raise invalid("not_a_number", f"{column.name!r} holds dates, and the model takes a number there.")
    if (
        column.type == "number"
        and unit
        and unit != input.spelling.unit
        and (input.spelling.unit or unit == "%")
    ):
        trained = f"in {input.spelling.unit}" if input.spelling.unit else "without a unit"
        detail = (
            f"{column.name!r} is in {unit} here, and was {trained} in training. Write it as it was there."
        )
        raise invalid("unit_mismatch", detail)


def describe(column: ColumnProfile) -> str:
    levels = [level.value for level in column.levels]
    return f"{column.name!r} is a {column.type} column" + (f" with {listing(levels, 5)}" if levels else "")


def known_labels(column: ColumnProfile) -> list[Label] | None:
    """All of a column's values in sort order, where its profile tells them."""
    if column.strings:
        return [*column.strings]
    if column.type == "boolean":
        return [False, True] if column.distinct == 2 else None
    if isinstance(column.min, float) and isinstance(column.max, float) and column.distinct <= 2:
        return [label for label in map(as_label, sorted({column.min, column.max})) if label is not None]
    if column.type == "category" and len(column.levels) == column.distinct:
        return [*sorted(level.value for level in column.levels)]
    return None


def magnitude(column: ColumnProfile) -> float:
    return max((abs(bound) for bound in (column.min, column.max) if isinstance(bound, float)), default=0.0)
