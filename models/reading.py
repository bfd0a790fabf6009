"""From what callers send, as records or as columns, to cells."""

import math
import re
import reprlib
import struct
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, starmap
from operator import call, itemgetter
from typing import Any

import numpy as np

from models.arrays import Floats
from models.columns import Coded, Column
from models.errors import Refusal
from models.inputs import Category, Input, Number
from models.values import (
    fold,
    missing_numbers,
    parse_amount,
    parse_truth,
    read_boolean,
    read_level,
    read_number,
)
from models.wording import listing, nearest

UNREADABLE = math.inf
"""The cell for a value that is not of its input's type, or that could be several of its levels."""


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
        self._names = [input.name for input in inputs]
        self._cell_readers = [_cell_reader(input) for input in inputs]
        self._pick = itemgetter(*self._names) if len(inputs) > 1 else lambda row: (row[self._names[0]],)
        self._pack = struct.Struct(f"{len(inputs)}d").pack
        self._only_numbers = all(map(_takes_numbers_as_they_are, inputs))

    def records(self, records: Sequence[Any], *, booleans: bool = True) -> Reading:
        """Objects keyed by input name, or arrays in the order of the inputs.

        A caller that knows that there are no `booleans` among the values spares us a look at each.
        """
        width = len(self._names)
        try:
            rows = [row if type(row) is list and len(row) == width else self._pick(row) for row in records]
        except (KeyError, TypeError):
            raise self._misshapen(records) from None
        # Packing refuses all but numbers, and booleans, which it would take for 0 and 1.
        plain = self._only_numbers and not (booleans and bool in map(type, chain.from_iterable(rows)))
        try:
            packed = b"".join(starmap(self._pack, rows)) if plain else b""
        except struct.error:
            plain = False
        if not plain:
            packed = b"".join([self._pack(*map(call, self._cell_readers, row)) for row in rows])
        return Reading(np.ndarray((len(rows), width), float, packed), lambda row, at: rows[row][at], plain)

    def columns(self, columns: Mapping[str, Column]) -> Reading:
        """Columns by name. Others than the inputs are ignored."""
        if absent := self._absent(columns):
            raise Refusal("absent_input", f"The data has no {absent}")
        picked = self._pick(columns)
        parts = [self._column(at, column) for at, column in enumerate(picked)]
        return Reading(np.array(parts).T, lambda row, at: _value(picked[at], row))

    def matrix(self, matrix: Floats) -> Reading:
        """Numbers, a column for each input in order."""
        if not self._only_numbers:
            return self.columns(dict(zip(self._names, matrix.T, strict=True)))
        return Reading(matrix, lambda row, at: matrix[row, at].item())

    def _column(self, at: int, column: Column) -> Floats:
        if not isinstance(column, Coded):
            if (input := self.inputs[at]).type == "number":
                markers = missing_numbers(input.spelling)
                return np.where(np.isin(column, markers), np.nan, column) if markers else column
            values, codes = np.unique(column, return_inverse=True)
            column = Coded(codes, [None if math.isnan(value) else value for value in values.tolist()])
        return np.array(list(map(self._cell_readers[at], column.values)), dtype=float)[column.codes]

    def _misshapen(self, records: Sequence[Any]) -> Refusal:
        for at, row in enumerate(records):
            if isinstance(row, dict):
                if absent := self._absent(row):
                    return Refusal("absent_input", f"Row {at} has no {absent} Send null for a missing value.")
            elif not isinstance(row, list) or len(row) != len(self._names):
                break
        found = f"has {len(row)} values" if isinstance(row, list) else f"is {reprlib.repr(row)}"
        return Refusal(
            "misshapen_row",
            f"Row {at} {found}. Each of the instances must be an object keyed by input name, "
            f"or an array of {len(self._names)} values in this order: {listing(self._names, 40)}.",
        )

    def _absent(self, given: Mapping[str, object]) -> str | None:
        absent = [name for name in self._names if name not in given]
        if not absent:
            return None
        spare = [key for key in list(given.keys() - self._names)[:1000] if len(key) < 200]
        near = nearest(absent[0], spare)
        hint = "" if near is None else f" Is {near!r} meant to be {absent[0]!r}?"
        return f"{listing(absent, 40)}, which the model needs.{hint}"


def _takes_numbers_as_they_are(input: Input) -> bool:
    """Not so where a number such as -999 marks a missing value."""
    return input.type == "number" and not missing_numbers(input.spelling)


def _cell_reader(input: Input) -> Callable[[Any], float]:
    return _number_reader(input) if isinstance(input, Number) else _level_reader(input)


def _number_reader(input: Number) -> Callable[[Any], float]:
    read = read_boolean if input.type == "boolean" else read_number
    plain = (float, int) if _takes_numbers_as_they_are(input) else ()

    def cell(value: Any) -> float:
        try:
            return float(value) if type(value) in plain else read(value, input.spelling)
        except ValueError:
            return UNREADABLE

    return cell


def _level_reader(input: Category) -> Callable[[Any], float]:
    exact = {level: float(code) for code, level in enumerate(input.levels) if level is not None}
    folded = {fold(level): code for level, code in reversed(exact.items())}
    truths = {parse_truth(level): code for level, code in exact.items()} if len(exact) == 2 else {}
    if input.numeric or truths.keys() != {0.0, 1.0}:
        truths = {}
    spelt = cache(partial(spellings, input))

    def cell(value: Any) -> float:
        if type(value) is str and value in exact:
            return exact[value]
        try:
            if input.numeric:
                with suppress(ValueError):
                    value = read_number(value, input.spelling)
            level = read_level(value, input.spelling)
        except ValueError:
            return UNREADABLE
        if level is None:
            return math.nan
        if not (input.numeric or isinstance(value, str)):
            level, *rivals = spelt().get((type(value) is bool, value), [level])
            if rivals:
                return UNREADABLE
        code = exact.get(level, folded.get(fold(level)))
        # Levels that spell yes and no also answer to any other spelling of those.
        return code if code is not None else truths.get(parse_truth(fold(level)), len(input.levels))

    return cell


def spellings(input: Category) -> dict[tuple[bool, float], list[str]]:
    """The levels that spell each truth value (keyed True) or number (False).

    A file that happens to hold only T and F of a category's levels, or only 1.0 and 2.5, has lost their text.
    """
    found: dict[tuple[bool, float], list[str]] = {}
    for level in input.levels:
        if level is None or re.match(r"0\d|\d{16}", level):
            continue  # Padded and long codes keep their text in any file.
        amount = parse_amount(level, input.spelling.decimal)
        if (meaning := amount.number if amount else parse_truth(level)) is not None:
            found.setdefault((amount is None, meaning), []).append(level)
    return found


def _value(column: Column, row: int) -> object:
    return column.values[column.codes[row]] if isinstance(column, Coded) else column[row].item()
