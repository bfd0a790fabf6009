"""From one value that a caller sent to its cell: a number, a level's index, or NaN if it is missing."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeAlias

from models.features.inputs import Category, Input, Number
from models.features.values import (
    TRUTHS,
    fold,
    missing_numbers,
    parse_amount,
    parse_truth,
    read_boolean,
    read_level,
    read_number,
)

CellReader: TypeAlias = Callable[[Any], float]

UNREADABLE = math.inf
"""The cell for a value that is not of its input's type, or that could be several of its levels."""

# Shortcuts for the commonest values. `models.features.values` would read them the same.
_USUAL_TRUTHS: dict[object, float] = {False: 0.0, True: 1.0} | {
    spelt: truth for word, truth in TRUTHS.items() for spelt in (word, word.title(), word.upper())
}
_is_bare_number = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,20})?").fullmatch


def takes_numbers(input: Input) -> bool:
    """Tells whether an input reads its values as numbers, which a category of numbers does too."""
    return input.numeric if isinstance(input, Category) else input.type == "number"


def takes_numbers_as_they_are(input: Input) -> bool:
    """Not so where a number such as -999 marks a missing value."""
    return input.type == "number" and not missing_numbers(input.spelling)


def cell_reader(input: Input) -> CellReader:
    if isinstance(input, Category):
        return _Levels(input).cell
    return _boolean_reader(input) if input.type == "boolean" else _number_reader(input)


def _number_reader(input: Number) -> CellReader:
    plain = (float, int) if takes_numbers_as_they_are(input) else ()
    plain_text = str if plain and input.spelling.decimal == "." else None

    def cell(value: Any) -> float:
        if type(value) in plain or (type(value) is plain_text and _is_bare_number(value)):
            return float(value)
        try:
            return read_number(value, input.spelling)
        except ValueError:
            return UNREADABLE

    return cell


def _boolean_reader(input: Number) -> CellReader:
    usual = {} if input.spelling.na else _USUAL_TRUTHS

    def cell(value: Any) -> float:
        if type(value) not in (list, dict) and value in usual:
            return usual[value]
        try:
            return read_boolean(value, input.spelling)
        except ValueError:
            return UNREADABLE

    return cell


class _Levels:
    """Most callers send a level exactly, so what serves a wider search is made when first needed."""

    def __init__(self, input: Category) -> None:
        self._input = input
        # A file may be scored with further missing markers, which then outrank levels of the same text.
        missing = input.spelling.na
        self._exact = {
            level: float(code)
            for code, level in enumerate(input.levels)
            if level is not None and level not in missing
        }
        self._by_number: dict[float, float] = {}

    def cell(self, value: Any) -> float:
        if type(value) is str and value in self._exact:
            return self._exact[value]
        if not (self._input.numeric and type(value) in (int, float)):
            return self._search(value)
        if value in self._by_number:
            return self._by_number[value]
        if (code := self._search(value)) < len(self._input.levels):  # So it never outgrows the levels.
            self._by_number[value] = code
        return code

    def _search(self, value: Any) -> float:
        input = self._input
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
            level, *rivals = self._spellings.get((type(value) is bool, value), [level])
            if rivals:
                return UNREADABLE
        code = self._exact[level] if level in self._exact else self._folded.get(fold(level))
        return code if code is not None else self._truths.get(parse_truth(fold(level)), len(input.levels))

    @cached_property
    def _folded(self) -> dict[str, float]:
        return {fold(level): code for level, code in reversed(self._exact.items())}

    @cached_property
    def _spellings(self) -> dict[tuple[bool, float], list[str]]:
        return spellings(self._input)

    @cached_property
    def _truths(self) -> dict[float | None, float]:
        """Two levels that spell yes and no also answer to any other spelling of those."""
        if self._input.numeric or len(self._exact) != 2:
            return {}
        truths = {parse_truth(level): code for level, code in self._exact.items()}
        return truths if truths.keys() == {0.0, 1.0} else {}


def spellings(input: Category) -> dict[tuple[bool, float], list[str]]:
    """Returns the levels that spell each truth value (keyed True) or number (keyed False).

    A caller, a workbook or a Parquet file may give the level "2.50" as the number 2.5, or "T" as true.
    """
    found: dict[tuple[bool, float], list[str]] = {}
    for level in input.levels:
        if level is None or re.match(r"0\d|\d{16}", level):
            continue  # Padded and long codes keep their text in any file.
        amount = parse_amount(level, input.spelling.decimal)
        if (meaning := amount.number if amount else parse_truth(level)) is not None:
            found.setdefault((amount is None, meaning), []).append(level)
    return found
