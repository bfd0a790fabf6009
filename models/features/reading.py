"""A reader turns what callers send, whether records, columns or a matrix, into cells."""

import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle, starmap
from operator import call, itemgetter
from types import NoneType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from models.arrays import Floats, Integers
from models.errors import Refusal
from models.features import AnyFeature
from models.features.base import CellReader
from models.features.columns import Coded, as_list
from models.features.text import Text
from models.features.values import tidy
from models.wording import listing, nearest

Sent: TypeAlias = NDArray[Any] | Coded | list[Any]
"""These are the values of one input. An array holds only numbers."""

_NUMBERS = {float, int, NoneType}
"""NumPy reads these types as a feature would. It would wrongly take True for 1, and "1_0" for 10."""
_FEW_ROWS = 16
"""More rows than this are read faster a column at a time."""
_MOST_LISTED_NAMES = 40
"""A message lists this many inputs, which is all of them for most models."""
_MOST_COMPARED_KEYS = 1000
_LONGEST_COMPARED_KEY = 200
"""The search for a misspelt input is bounded by these two, because it runs in a serving worker."""


@dataclass(slots=True)
class Reading:
    cells: Floats
    sent: Callable[[int, int], object] = lambda row, at: None
    """Messages look up the value as it was sent, by its row and its input's position."""
    texts: Mapping[int, Sequence[object]] = field(default_factory=dict)
    """A text does not fit in a cell, so the input at each of these positions also keeps its values."""

    def take(self, rows: Integers) -> "Reading":
        texts = {at: [values[row] for row in rows.tolist()] for at, values in self.texts.items()}
        return Reading(self.cells[rows], lambda row, at: self.sent(int(rows[row]), at), texts)


class Reader:
    def __init__(self, inputs: Sequence[AnyFeature]) -> None:
        self.inputs = inputs
        self.names = [input.name for input in inputs]
        self._pick = itemgetter(*self.names) if len(inputs) > 1 else lambda row: (row[self.names[0]],)
        self._numbers_are_cells = [input.numbers_are_cells for input in inputs]
        self._only_numbers = all(self._numbers_are_cells)
        self.text_positions = [at for at, input in enumerate(inputs) if isinstance(input, Text)]

    def records(self, records: Sequence[Any]) -> Reading:
        """A record is an object keyed by input name, or an array in the order of the inputs."""
        width = len(self.names)
        values: list[Any] = []
        try:
            for row in records:
                values += row if type(row) is list and len(row) == width else self._pick(row)
        except (KeyError, TypeError):
            values = [value for at, row in enumerate(records) for value in self._row(at, row)]
        if self._only_numbers and set(map(type, values)) <= _NUMBERS:
            cells = np.fromiter(values, np.float64, len(values))
        elif len(records) <= _FEW_ROWS:
            cells = np.fromiter(map(call, cycle(self._cell_readers), values), np.float64)
        else:
            cells = np.stack([self._list(at, values[at::width]) for at in range(width)], axis=1)
        texts = {at: values[at::width] for at in self.text_positions}
        return Reading(cells.reshape(-1, width), lambda row, at: values[row * width + at], texts)

    def columns(self, columns: Mapping[str, Sent]) -> Reading:
        """The columns are keyed by name. Those that are not inputs are ignored."""
        try:
            picked = self._pick_by_name(columns)
        except KeyError:
            raise Refusal("absent_input", f"The data has no {self._absent(columns)}") from None
        if all(type(column) is list and len(column) <= _FEW_ROWS for column in picked):
            return self.records(list(map(list, zip(*picked, strict=True))))
        parts = list(starmap(self._column, enumerate(picked)))
        texts = {at: as_list(picked[at]) for at in self.text_positions}
        return Reading(np.array(parts, float).T, lambda row, at: _value(picked[at], row), texts)

    def matrix(self, matrix: NDArray[Any]) -> Reading:
        """The matrix holds numbers, with a column for each input in order."""
        if matrix.shape[1:] != (len(self.names),):
            raise self._misshapen(0, matrix[0].tolist())
        if self._only_numbers:
            return Reading(matrix.astype(float, copy=False), lambda row, at: matrix[row, at].item())
        if len(matrix) <= _FEW_ROWS:
            return self.records(matrix.tolist())
        return self.columns(dict(zip(self.names, matrix.T, strict=True)))

    @cached_property
    def _cell_readers(self) -> list[CellReader]:
        return [input.cell_reader() for input in self.inputs]

    def _column(self, at: int, column: Sent) -> NDArray[Any]:
        if isinstance(column, list):
            return self._list(at, column)
        return self.inputs[at].read_column(column, self._cell_readers[at])

    def _list(self, at: int, values: Sequence[Any]) -> Floats:
        types = set(map(type, values)) - {NoneType}
        read = self._cell_readers[at]
        if self._numbers_are_cells[at] and types <= _NUMBERS:
            return np.fromiter(values, float, len(values))
        # Each distinct value is read once, unless there are several types: True, 1 and 1.0 are one key.
        if types in ({str}, {int}, {float}, {bool}):
            read = {value: read(value) for value in set(values)}.__getitem__
        return np.fromiter(map(read, values), float, len(values))

    def _row(self, at: int, row: Any) -> Sequence[Any]:
        """The row's values are put in the order of the inputs, or the row is refused."""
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
        names = listing(self.names, _MOST_LISTED_NAMES)
        return Refusal(
            "misshapen_row",
            f"Row {at} {found}. Each of the instances must be an object keyed by input name, "
            f"or an array of {len(self.names)} values in this order: {names}.",
        )

    def _absent(self, given: Mapping[str, object]) -> str:
        present = {*given, *map(tidy, given)}
        absent = [name for name in self.names if name not in present]
        spare = list(given.keys() - self.names)[:_MOST_COMPARED_KEYS]
        near = nearest(absent[0], [key for key in spare if len(key) < _LONGEST_COMPARED_KEY])
        hint = "" if near is None else f" Is {near!r} meant to be {absent[0]!r}?"
        return f"{listing(absent, _MOST_LISTED_NAMES)}, which the model needs.{hint}"


Read: TypeAlias = Callable[[Reader], Reading]
"""A request's rows are kept as this function, so that any model's reader can read them."""


def _value(column: Sent, row: int) -> object:
    if isinstance(column, Coded):
        return column.values[column.codes[row]]
    return column[row] if isinstance(column, list) else column[row].item()
