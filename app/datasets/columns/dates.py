"""Dates and times, as instants in UTC. One without a zone is taken to be in UTC."""

import re
from collections import defaultdict
from datetime import datetime
from typing import Literal, TypeAlias

import polars as pl

from app.datasets.cells import nulled
from app.datasets.columns.shapes import shapes

DateOrder: TypeAlias = Literal["dmy", "mdy"]

_INSTANT = pl.Datetime("us")
_YEARS = (2, 9999)  # The year 1 is what programs write for "no date".
_YEARS_WITHOUT_A_DAY = (1900, 2099)  # Outside these years, the likes of 4711-08 are more likely codes.

# A group's first letter is its code in `strptime`, but i and j are the day and month in either order.
_YEAR = r"\d{4}|\d\d"
_MONTH = r"sep(?=t\b)|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAYS = (
    r"(?P<Y1>\d{4})[-/.](?P<m1>\d\d?)[-/.](?P<d1>\d\d?)",
    r"(?P<Y8>\d{4})(?P<m8>\d\d)(?P<d8>\d\d)(?=[T ])",  # Without a time, 20141013 is a number.
    r"(?P<Y2>\d{4})-(?P<m2>\d\d)",
    rf"(?=\d\d\.\d\d|[\d.]*\d{{4}})(?P<d3>\d\d?)\.(?P<m3>\d\d?)\.(?P<Y3>{_YEAR})",
    rf"(?P<i>\d\d?)[-/](?P<j>\d\d?)[-/](?P<Y4>{_YEAR})",
    rf"(?P<d5>\d\d?)[- /]?(?P<b5>{_MONTH})t?,?[- /]?(?P<Y5>{_YEAR})",
    rf"(?P<b6>{_MONTH})t?\.?[- ](?P<d6>\d\d?),?[- ](?P<Y6>{_YEAR})",
    rf"(?P<b7>{_MONTH})t?[- ](?P<Y7>\d{{4}})",
)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_TIME = (
    r"(?:[T, ]+(?=\d\d?:)|T(?=\d{4})|(?<=\d{8}) (?=\d{6}))"
    r"(?P<H>\d\d?):?(?P<M>\d\d)(?::?(?P<S>\d\d)(?P<f>\.\d+)?)?"
    r" ?(?P<p>[ap]m)? ?(?:z|utc|gmt)?(?P<z>[-+]\d\d(?::?\d\d)?)?"
)
_DATE = re.compile(f"(?:{_WEEKDAY})?(?:{'|'.join(_DAYS)})(?:{_TIME})?", re.IGNORECASE | re.ASCII)


def match_date(text: str) -> re.Match[str] | None:
    """The match has the group `i` if the date's form lets the day or the month come first."""
    return _DATE.fullmatch(text)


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
    first, last = _YEARS if "%d" in format else _YEARS_WITHOUT_A_DAY
    if "%d" not in format:
        text = "1 " + text
        format = f"%d {format}"
    instants = in_utc(text.str.to_datetime(format, time_unit="us", strict=False, cache=False))
    if "%I" in format and instants.count() < text.count():  # 14:30 PM
        of_24_hours = format.replace("%I", "%H").replace("%p", "")
        instants = instants.fill_null(_parse(text.str.replace("(?i)[ap]m", ""), of_24_hours))
    is_likely = instants.is_between(datetime(first, 1, 1), datetime.max.replace(year=last))
    return nulled(instants, ~is_likely)
