"""A table's column is held as an array of numbers, or as codes for its distinct values."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from models.arrays import Floats, Integers
from models.features.instants import instant_text

_LARGEST_EXACT_INTEGER = 2**53


class Coded(NamedTuple):
    """Row i holds `values[codes[i]]`, so each distinct value is read once. None is a missing value."""

    codes: Integers
    values: Sequence[object]


Column: TypeAlias = Floats | Coded
"""Numbers are an array with NaN for a missing one, and stored dates are datetime64. The rest are coded."""


def coded(column: Column) -> Coded:
    if isinstance(column, Coded):
        return column
    if (seconds := stored_seconds(column)) is not None:
        codes, instants = coded(seconds)
        return Coded(codes, [instant_text(each) if isinstance(each, int) else None for each in instants])
    numbers = np.unique(column)
    values = list(map(plain_number, numbers.tolist()))
    if values and 0 <= numbers[0] <= numbers.item(-1) < len(column) and not (numbers % 1).any():
        # Small whole numbers are looked up, which is up to ten times quicker than a search.
        code_of_number = np.searchsorted(numbers, np.arange(numbers.item(-1) + 1))
        return Coded(code_of_number.take(column.astype(np.intp)), values)
    return Coded(np.searchsorted(numbers, column), values)


def stored_seconds(column: Column) -> Floats | None:
    """A column of stored dates gives whole seconds since 1970. Any other column gives None."""
    if isinstance(column, Coded) or column.dtype.kind != "M":
        return None
    return np.where(np.isnan(column), np.nan, column.astype("datetime64[s]").astype(float))


def take(column: Column, rows: Integers) -> Column:
    return Coded(column.codes.take(rows), column.values) if isinstance(column, Coded) else column.take(rows)


def as_list(column: Column | list[Any]) -> list[Any]:
    if isinstance(column, list):
        return column
    codes, values = coded(column)
    return [values[code] for code in codes.tolist()]


def concatenated(blocks: Sequence[Column]) -> Column:
    """The blocks of one column are joined. A value may then have several codes."""
    if len(blocks) == 1:
        return blocks[0]
    arrays = [block for block in blocks if not isinstance(block, Coded)]
    if len(arrays) == len(blocks):
        return np.concatenate(arrays)
    codes = []
    values: list[object] = []
    for block in map(coded, blocks):
        codes.append(block.codes + len(values))
        values += block.values
    return Coded(np.concatenate(codes), values)


def distinct(column: Column) -> list[Any]:
    """The result has the values that are not missing, in sort order."""
    values: Any = (
        column.values if isinstance(column, Coded) else map(plain_number, np.unique(column).tolist())
    )
    return sorted(value for value in values if value is not None)


def plain_number(number: float) -> int | float | None:
    """A whole number becomes an integer, so that a class keeps its JSON type, and NaN becomes None."""
    if math.isnan(number):
        return None
    is_whole = isinstance(number, float) and number.is_integer() and abs(number) <= _LARGEST_EXACT_INTEGER
    return int(number) if is_whole else number
