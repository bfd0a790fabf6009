"""From one value that a caller sent to its cell: a number, a level's index, or NaN if it is missing."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, TypeAlias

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

CellReader: TypeAlias = Callable[[Any], float]

UNREADABLE = math.inf
"""The cell for a value that is not of its input's type, or that could be several of its levels."""

_is_bare_number = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,20})?").fullmatch


def takes_numbers_as_they_are(input: Input) -> bool:
    """Not so where a number such as -999 marks a missing value."""
    return input.type == "number" and not missing_numbers(input.spelling)


def cell_reader(input: Input) -> CellReader:
    if isinstance(input, Category):
        return _level_reader(input)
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
    def cell(value: Any) -> float:
        try:
            return read_boolean(value, input.spelling)
        except ValueError:
            return UNREADABLE

    return cell


def _level_reader(input: Category) -> CellReader:
    exact = {level: float(code) for code, level in enumerate(input.levels) if level is not None}
    truths = {parse_truth(level): code for level, code in exact.items()} if len(exact) == 2 else {}
    if input.numeric or truths.keys() != {0.0, 1.0}:
        truths = {}
    # Most callers send exact levels, and never need these.
    folded = cache(lambda: {fold(level): code for level, code in reversed(exact.items())})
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
        code = exact[level] if level in exact else folded().get(fold(level))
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
