"""From what callers send, as records, columns or a matrix, to cells."""

import math
import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, starmap
from operator import call, itemgetter
from types import NoneType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from models.arrays import Floats
from models.errors import Refusal
from models.features.cells import CellReader, cell_reader, takes_numbers_as_they_are
from models.features.columns import Coded
from models.features.inputs import Input
from models.features.values import missing_numbers, tidy
from models.wording import listing, nearest

Sent: TypeAlias = NDArray[Any] | Coded | list[Any]
"""One input's values. An array holds only numbers."""

_NUMBERS = {float, int, NoneType}
"""What NumPy reads as we would. It would also take True for 1, and "1_0" for 10."""
_FEW_ROWS = 16
"""More are read faster a column at a time."""


@dataclass(slots=True)
class Reading:
    cells: Floats
    sent: Callable[[int, int], object]
    """The value as it came, by row and input, for messages."""
    plain: bool = False
    """Whether every value is known to be a number, so that none can be missing, unseen or unreadable."""


class Reader:
    def __init__(self, inputs: Sequence[Input]) -> None:
        self.inputs = inputs
        self.names = [input.name for input in inputs]
        self._pick = itemgetter(*self.names) if len(inputs) > 1 else lambda row: (row[self.names[0]],)
        self._as_they_are = list(map(takes_numbers_as_they_are, inputs))
        self._only_numbers = all(self._as_they_are)

    def records(self, records: Sequence[Any]) -> Reading:
        """Objects keyed by input name, or arrays in the order of the inputs."""
        width = len(self.names)
        values: list[Any] = []
        try:
            for row in records:
                values += row if type(row) is list and len(row) == width else self._pick(row)
        except (KeyError, TypeError):
            values = [value for at, row in enumerate(records) for value in self._row(at, row)]
        plain = False
        if self._only_numbers and (types := set(map(type, values))) <= _NUMBERS:
            cells, plain = np.fromiter(values, np.float64, len(values)), NoneType not in types
        elif len(records) <= _FEW_ROWS:
            cells = np.fromiter(map(call, cycle(self._cell_readers), values), np.float64)
        else:
            cells = np.stack([self._list(at, values[at::width]) for at in range(width)], axis=1)
        return Reading(cells.reshape(-1, width), lambda row, at: values[row * width + at], plain)

    def columns(self, columns: Mapping[str, Sent]) -> Reading:
        """Columns by name. Others than the inputs are ignored."""
        try:
            picked = self._pick_by_name(columns)
        except KeyError:
            raise Refusal("absent_input", f"The data has no {self._absent(columns)}") from None
        if all(type(column) is list and len(column) <= _FEW_ROWS for column in picked):
            return self.records(list(map(list, zip(*picked, strict=True))))
        parts = list(starmap(self._column, enumerate(picked)))
        return Reading(np.array(parts, float).T, lambda row, at: _value(picked[at], row))

    def matrix(self, matrix: NDArray[Any]) -> Reading:
        """Numbers, a column for each input in order."""
        if matrix.shape[1:] != (len(self.names),):
            raise self._misshapen(0, matrix[0].tolist())
        if self._only_numbers:
            return Reading(matrix.astype(float, copy=False), lambda row, at: matrix[row, at].item())
        if len(matrix) <= _FEW_ROWS:
            return self.records(matrix.tolist())
        return self.columns(dict(zip(self.names, matrix.T, strict=True)))

    @cached_property
    def _cell_readers(self) -> list[CellReader]:
        return list(map(cell_reader, self.inputs))

    def _column(self, at: int, column: Sent) -> NDArray[Any]:
        if isinstance(column, list):
            return self._list(at, column)
        if not isinstance(column, Coded):
            if (input := self.inputs[at]).type == "number":
                markers = missing_numbers(input.spelling)
                return np.where(np.isin(column, markers), np.nan, column) if markers else column
            values, codes = np.unique(column, return_inverse=True)
            column = Coded(codes, [None if math.isnan(value) else value for value in values.tolist()])
        return np.array(list(map(self._cell_readers[at], column.values)), float)[column.codes]

    def _list(self, at: int, values: Sequence[Any]) -> Floats:
        types, read = set(map(type, values)) - {NoneType}, self._cell_readers[at]
        if self._as_they_are[at] and types <= _NUMBERS:
            return np.fromiter(values, float, len(values))
        # Each distinct value is read once, unless there are several types: True, 1 and 1.0 are one key.
        if types in ({str}, {int}, {float}, {bool}):
            read = {value: read(value) for value in set(values)}.__getitem__
        return np.fromiter(map(read, values), float, len(values))

    def _row(self, at: int, row: Any) -> Sequence[Any]:
        """Returns one row's values in the order of the inputs, or refuses the row."""
        if isinstance(row, list) and len(row) == len(self.names):
            return row
        if not isinstance(row, dict):
            raise self._misshapen(at, row)
        try:
            return self._pick_by_name(row)
        except KeyError:
            message = f"Row {at} has no {self._absent(row)} Send null for a missing value."
            raise Refusal("absent_input", message) from None

    def _pick_by_name(self, given: Mapping[str, Any]) -> Sequence[Any]:
        """An upload tidies the names in a file's header, so a caller may use those names as they stood."""
        try:
            return self._pick(given)
        except KeyError:
            return self._pick({tidy(name): value for name, value in given.items()} | dict(given))

    def _misshapen(self, at: int, row: Any) -> Refusal:
        found = f"has {len(row)} values" if isinstance(row, list) else f"is {reprlib.repr(row)}"
        return Refusal(
            "misshapen_row",
            f"Row {at} {found}. Each of the instances must be an object keyed by input name, "
            f"or an array of {len(self.names)} values in this order: {listing(self.names, 40)}.",
        )

    def _absent(self, given: Mapping[str, object]) -> str:
        present = {*given, *map(tidy, given)}
        absent = [name for name in self.names if name not in present]
        spare = [key for key in list(given.keys() - self.names)[:1000] if len(key) < 200]
        near = nearest(absent[0], spare)
        hint = "" if near is None else f" Is {near!r} meant to be {absent[0]!r}?"
        return f"{listing(absent, 40)}, which the model needs.{hint}"


Read: TypeAlias = Callable[[Reader], Reading]
"""A request's rows, which any model's reader can be asked to read."""


def _value(column: Sent, row: int) -> object:
    if isinstance(column, Coded):
        return column.values[column.codes[row]]
    return column[row] if isinstance(column, list) else column[row].item()
