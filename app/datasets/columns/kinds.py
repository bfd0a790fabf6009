"""What kind of thing a cell is, judged one value at a time or, among many, one shape at a time."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import NamedTuple

import polars as pl

from app.datasets.columns.cells import FEW, Tally, shapes
from app.datasets.columns.dates import looks_like_date, read_dates
from models.values import Spelling, is_missing, parse_amount

NUMBERS = (
    "whole",  # 12, which needs no decimal mark
    ".",  # 2.5 or 1,234.5
    ",",  # 2,5 or 1.234,5
    "1.234",  # These two are numbers under either mark, but not the same one.
    "1,234",
)
DATES = ("date", "dmy", "mdy", "either order")  # 2024-01-02, 31/01/2024, 01/31/2024, 01/02/2024
CODES = ("padded", "long")  # 007, and a whole number that a float would round
MARKER = "marker"  # NA, which is missing among numbers and a level among words
WORD = "word"
LEVELS = (WORD, *CODES)

_PADDED = re.compile(r"0\d+")
_MAY_NOT_FIT = r"^[-+]?([0-9]{17}|9[0-9]{15})[0-9]*$|[0-9.,][eE][-+]?[0-9]{3}$"
_SURELY_LEVELS = 1_000


class Kind(NamedTuple):
    name: str
    unit: str = ""
    size: float = 0
    """Of a number, or the largest of several."""


def kind_of(text: str) -> Kind:
    """Of one tidy cell. Whether a date's day comes first is left to `sort_by_kind`."""
    if is_missing(text, Spelling()):
        return Kind(MARKER)
    if _PADDED.fullmatch(text):
        return Kind("padded")
    point, comma = parse_amount(text, "."), parse_amount(text, ",")
    if (amount := point or comma) is None:
        return Kind("date" if looks_like_date(text) else WORD)
    if text.lstrip("+-").isdecimal() and Decimal(text) != amount.number:
        return Kind("long")
    if point and comma:
        name = "whole" if point == comma else "1,234" if "," in text else "1.234"
    else:
        name = "." if point else ","
    return Kind(name, amount.unit, abs(amount.number))


def sort_by_kind(tally: Tally, kind_of: Callable[[str], Kind]) -> Iterator[tuple[Kind, Tally]]:
    """The values in parts, each of one kind and unit."""
    keys, samples = _samples(tally)
    members, sizes, levels = defaultdict(list), defaultdict[tuple[str, str], float](float), 0
    for key, sample in samples:
        name, unit, size = kind_of(sample)
        members[name, unit].append(key)
        sizes[name, unit] = max(sizes[name, unit], size)
        if (levels := levels + (name in LEVELS)) > _SURELY_LEVELS:
            break
    # The kind with most keys is whatever the others leave, which includes any that were not judged.
    *others, commonest = sorted(members, key=lambda kind: (kind[0] in LEVELS, len(members[kind]))) or [
        (WORD, "")
    ]
    for kind in others:
        chosen = keys.is_in(members[kind])
        yield from _by_order(Kind(*kind, sizes[kind]), tally.where(chosen))
        tally, keys = tally.where(~chosen), keys.filter(~chosen)
    yield from _by_order(Kind(*commonest, sizes[commonest]), tally)


def _samples(tally: Tally) -> tuple[pl.Series, Iterator[tuple[str, str]]]:
    """A key for each value, and the value that speaks for each key, the commonest first."""
    text = tally.values
    if text.len() <= FEW:
        return text, ((value, value) for value in text.to_list())
    keys = text.zip_with(text.str.contains(_MAY_NOT_FIT), shapes(text))
    groups = pl.DataFrame({"key": keys, "text": text, "count": tally.counts}).group_by("key")
    greatest = groups.agg(pl.max("text"), pl.sum("count")).sort("count", descending=True)
    return keys, greatest.drop("count").iter_rows()


def _by_order(kind: Kind, tally: Tally) -> Iterator[tuple[Kind, Tally]]:
    """Dates are parted by the orders that they can be read in. One that no calendar has is a word."""
    if kind.name != "date":
        yield kind, tally
        return
    dmy, mdy = read_dates(tally.values, "dmy", "mdy")
    parts = {
        "date": dmy == mdy,
        "either order": dmy != mdy,
        "dmy": dmy.is_not_null() & mdy.is_null(),
        "mdy": dmy.is_null() & mdy.is_not_null(),
        WORD: dmy.is_null() & mdy.is_null(),
    }
    yield from ((Kind(name), tally.where(chosen)) for name, chosen in parts.items() if chosen.any())
