"""A column of dates is read in bulk here, as `models.features.instants` would read each alone."""

import re
from collections import defaultdict
from datetime import datetime

import polars as pl

from app.datasets.cells import nulled
from app.datasets.columns.shapes import shapes
from models.features.instants import YEARS, YEARS_WITHOUT_A_DAY, match_date
from models.features.values import DateOrder

_INSTANT = pl.Datetime("us")


def read_dates(text: pl.Series, order: DateOrder) -> pl.Series:
    """Returns the instants of tidy text, and null for no date. The order is for the likes of 01/02/2024."""
    shape = shapes(text)
    distinct = shape.unique().to_list()
    shapes_by_format = defaultdict(list)
    for one in distinct:
        if match := match_date(one):
            shapes_by_format[_format(match, order)].append(one)
    instants = pl.Series(dtype=_INSTANT).clear(text.len())
    for format, members in shapes_by_format.items():
        chosen = text if len(members) == len(distinct) else nulled(text, ~shape.is_in(members))
        instants = instants.fill_null(_parse(chosen, format))
    return instants


def in_utc(instants: pl.Series) -> pl.Series:
    """Drops the zone, and clips to the years that Python has."""
    return instants.cast(_INSTANT).clip(datetime.min, datetime.max)


def _format(match: re.Match[str], order: DateOrder) -> str:
    """Returns the date with a code in place of each field: 31 Jan 24 is %d %b %y."""
    codes = {"i": order[0], "j": order[1], "b": "B", "H": "I" if match["p"] else "H", "f": ".f", "z": "#z"}
    by_length = {("Y", 2): "y", ("b", 3): "b", ("f", 4): ".3f", ("f", 7): ".6f"}
    format = match.string
    for name, field in reversed(match.groupdict().items()):
        if field:
            code = by_length.get((name[0], len(field)), codes.get(name[0], name[0]))
            format = f"{format[: match.start(name)]}%{code}{format[match.end(name) :]}"
    return format


def _parse(text: pl.Series, format: str) -> pl.Series:
    first, last = YEARS if "%d" in format else YEARS_WITHOUT_A_DAY
    if "%d" not in format:
        text = "1 " + text
        format = f"%d {format}"
    instants = in_utc(text.str.to_datetime(format, time_unit="us", strict=False, cache=False))
    if "%I" in format and instants.count() < text.count():  # 14:30 PM
        of_24_hours = format.replace("%I", "%H").replace("%p", "")
        instants = instants.fill_null(_parse(text.str.replace("(?i)[ap]m", ""), of_24_hours))
    is_likely = instants.is_between(datetime(first, 1, 1), datetime.max.replace(year=last))
    return nulled(instants, ~is_likely)
