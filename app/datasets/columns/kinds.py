"""What kind of thing a cell's text is, before its column has been judged."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from enum import Flag, auto
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from app.datasets.cells import FEW_VALUES
from app.datasets.columns.dates import read_dates
from app.datasets.columns.shapes import shapes
from models.features.instants import match_date
from models.features.values import Spelling, is_missing, parse_amount


class CellForm(Flag):
    MARKER = auto()  # NA, which is missing among numbers and a level among words
    WORD = auto()
    PADDED = auto()  # 007
    LONG = auto()  # a whole number that a float would round
    BIT = auto()  # 0 or 1
    WHOLE = auto()
    TRAILING_MINUS = auto()  # 2-, which is a grade at school and a debit in a ledger
    TYPED_FRACTION = auto()  # a number that the file holds as such, and so has no decimal mark
    POINT = auto()  # 2.5 or 1,234.5
    COMMA = auto()  # 2,5 or 1.234,5
    COMMA_OR_THOUSANDS = auto()  # 1,234
    POINT_OR_THOUSANDS = auto()  # 1.234
    POINT_OR_ROUND_THOUSANDS = auto()  # 1.230
    DATE = auto()  # 2024-01-02
    DAY_FIRST = auto()  # 31/01/2024
    MONTH_FIRST = auto()  # 01/31/2024
    EITHER_FIRST = auto()  # 01/02/2024

    CODES = PADDED | LONG
    LEVELS = WORD | CODES
    INTEGERS = BIT | WHOLE | TRAILING_MINUS
    FRACTIONS = TYPED_FRACTION | POINT | COMMA
    AMBIGUOUS = COMMA_OR_THOUSANDS | POINT_OR_THOUSANDS | POINT_OR_ROUND_THOUSANDS
    NUMBERS = INTEGERS | FRACTIONS | AMBIGUOUS
    DATES = DATE | DAY_FIRST | MONTH_FIRST | EITHER_FIRST


class CellKind(NamedTuple):
    form: CellForm
    unit: str = ""


WORD = CellKind(CellForm.WORD)

# A column with more shapes of words than this is text, whatever its rarer shapes are.
_MOST_WORD_SHAPES = 1000
_LONGEST_VALUE = 400  # The largest float has 309 digits.
_REMEMBERED_VALUES = 2**16  # Columns often share their values, and batches always do.

# The shape does not settle a single digit, a number that a float may not hold, or a unit such as m2.
_DIGITS_MATTER = r"^.$|^[-+]?[0-9]{16,}$|[0-9.,][eE][-+]?[0-9]{3}$|[0-9] ?[^0-9 .,]{1,12}[23]$"


def classify(text: str) -> tuple[CellKind, float]:
    """Returns the kind of a tidy cell and, if it is a number, its absolute value."""
    return _classify(text) if len(text) <= _LONGEST_VALUE else (WORD, 0)


@lru_cache(_REMEMBERED_VALUES)
def _classify(text: str) -> tuple[CellKind, float]:
    if is_missing(text, Spelling()):
        return CellKind(CellForm.MARKER), 0
    if re.fullmatch(r"0\d+", text):
        return CellKind(CellForm.PADDED), 0
    if date := match_date(text):
        return CellKind(CellForm.EITHER_FIRST if date["i"] else CellForm.DATE), 0
    with_point = parse_amount(text, ".", any_unit=True)
    with_comma = parse_amount(text, ",", any_unit=True)
    if (amount := with_point or with_comma) is None:
        return WORD, 0
    if text.lstrip("+-").isdecimal() and Decimal(text) != amount.number:
        return CellKind(CellForm.LONG), 0
    if not (with_point and with_comma):
        form = CellForm.POINT if with_point else CellForm.COMMA
    elif with_point != with_comma and re.search(r"\d,\d", text):
        form = CellForm.COMMA_OR_THOUSANDS
    elif with_point != with_comma:
        is_round = re.search(r"\d\.\d\d0", text)
        form = CellForm.POINT_OR_ROUND_THOUSANDS if is_round else CellForm.POINT_OR_THOUSANDS
    elif re.fullmatch(r"\d+-", text):
        form = CellForm.TRAILING_MINUS
    else:
        form = CellForm.BIT if text in ("0", "1") else CellForm.WHOLE
    return CellKind(form, amount.unit), abs(amount.number)


def group_by_kind(values: list[str]) -> Iterator[tuple[CellKind, float, list[str]]]:
    """Yields distinct tidy values in groups of one kind, each with the size of its largest number."""
    members: dict[CellKind, list[str]] = defaultdict(list)
    sizes: dict[CellKind, float] = defaultdict(float)
    word_shapes = 0
    for alike in _group_by_shape(values):
        kind, size = classify(max(alike)) if word_shapes < _MOST_WORD_SHAPES else (WORD, 0)
        word_shapes += kind.form in CellForm.LEVELS
        members[kind] += alike
        sizes[kind] = max(sizes[kind], size)
    for kind, group in members.items():
        if kind.form in CellForm.DATES:
            yield from _group_dates(kind.form, pl.Series(group))
        else:
            yield kind, sizes[kind], group


def _group_by_shape(values: list[str]) -> list[list[str]]:
    """Returns the groups with the largest first."""
    if len(values) <= FEW_VALUES:
        return [[value] for value in values]
    text = pl.Series(values)
    keys = text.zip_with(text.str.contains(_DIGITS_MATTER), shapes(text))
    groups = pl.DataFrame({"key": keys, "text": text}).group_by("key").agg("text")["text"]
    return sorted(groups.to_list(), key=len, reverse=True)


def _group_dates(form: CellForm, text: pl.Series) -> Iterator[tuple[CellKind, float, list[str]]]:
    """Parts dates by the orders in which they can be read. A date that no calendar has is a word."""
    day_first = read_dates(text, "dmy")
    month_first = read_dates(text, "mdy") if form == CellForm.EITHER_FIRST else day_first
    masks = {
        CellForm.DATE: day_first == month_first,
        CellForm.EITHER_FIRST: day_first != month_first,
        CellForm.DAY_FIRST: day_first.is_not_null() & month_first.is_null(),
        CellForm.MONTH_FIRST: day_first.is_null() & month_first.is_not_null(),
        CellForm.WORD: day_first.is_null() & month_first.is_null(),
    }
    for found, mask in masks.items():
        if mask.any():
            yield CellKind(found), 0, text.filter(mask).to_list()
