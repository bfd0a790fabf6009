"""Dates and times, as instants in UTC. One without a zone is taken to be in UTC."""

import re
from collections import defaultdict
from datetime import datetime
from typing import Literal, TypeAlias

import polars as pl

from app.datasets.columns.cells import shapes

Order: TypeAlias = Literal["dmy", "mdy"]

INSTANT = pl.Datetime("us")

# A group's first letter is its code in `strptime`, but i and j are the day and month in either order.
_YEAR = r"\d{4}|\d\d"
_MONTH = r"sep(?=t\b)|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAYS = (
    r"(?P<Y1>\d{4})[-/.](?P<m1>\d\d?)[-/.](?P<d1>\d\d?)",
    r"(?P<Y2>\d{4})-(?P<m2>\d\d)",
    rf"(?=\d\d\.\d\d|[\d.]*\d{{4}})(?P<d3>\d\d?)\.(?P<m3>\d\d?)\.(?P<Y3>{_YEAR})",
    rf"(?P<i>\d\d?)[-/](?P<j>\d\d?)[-/](?P<Y4>{_YEAR})",
    rf"(?P<d5>\d\d?)[- /]?(?P<b5>{_MONTH})t?,?[- /]?(?P<Y5>{_YEAR})",
    rf"(?P<b6>{_MONTH})t?\.?[- ](?P<d6>\d\d?),?[- ](?P<Y6>{_YEAR})",
    rf"(?P<b7>{_MONTH})t?[- ](?P<Y7>\d{{4}})",
)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_TIME = (
    r"[T, ]+(?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d)(?P<f>\.\d+)?)?"
    r" ?(?P<p>[ap]m)? ?(?:z|utc|gmt)?(?P<z>[-+]\d\d(?::?\d\d)?)?"
)
_DATE = re.compile(f"(?:{_WEEKDAY})?(?:{'|'.join(_DAYS)})(?:{_TIME})?", re.IGNORECASE | re.ASCII)


def looks_like_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def read_dates(text: pl.Series, *orders: Order) -> list[pl.Series]:
    """The instants for each order, which matters only for the likes of 01/02/2024. Null for no date."""
    shape, alike = shapes(text), defaultdict(list)
    distinct = shape.unique().to_list()
    for one in distinct:
        if match := _DATE.fullmatch(one):
            alike[tuple(_format(match, order) for order in orders)].append(one)
    found = [pl.Series(dtype=INSTANT).clear(text.len()) for _ in orders]
    for formats, members in alike.items():
        chosen = text if len(members) == len(distinct) else text.set(~shape.is_in(members), None)
        parsed = {format: _parse(chosen, format) for format in set(formats)}
        found = [instants.fill_null(parsed[format]) for instants, format in zip(found, formats, strict=True)]
    return found


def in_utc(instants: pl.Series) -> pl.Series:
    """Without a zone, and within the years that Python has."""
    return instants.cast(INSTANT).clip(datetime.min, datetime.max)


def _format(match: re.Match[str], order: Order) -> str:
    """The date with a code in place of each field: 31 Jan 24 is %d %b %y."""
    codes = {"i": order[0], "j": order[1], "b": "B", "H": "I" if match["p"] else "H", "f": ".f", "z": "#z"}
    by_length = {("Y", 2): "y", ("b", 3): "b", ("f", 4): ".3f", ("f", 7): ".6f"}
    format = match.string
    for name, field in reversed(match.groupdict().items()):
        if field:
            code = by_length.get((name[0], len(field)), codes.get(name[0], name[0]))
            format = f"{format[: match.start(name)]}%{code}{format[match.end(name) :]}"
    return format


def _parse(text: pl.Series, format: str) -> pl.Series:
    first, last = 2, 9999
    if "%d" not in format:
        text, format, first, last = "1 " + text, f"%d {format}", 1900, 2099  # 4711-08 is more likely a code.
    instants = in_utc(text.str.to_datetime(format, time_unit="us", strict=False, cache=False))
    if "%I" in format and instants.count() < text.count():  # 14:30 PM
        of_24_hours = format.replace("%I", "%H").replace("%p", "")
        instants = instants.fill_null(_parse(text.str.replace("(?i)[ap]m", ""), of_24_hours))
    is_likely = instants.is_between(datetime(first, 1, 1), datetime.max.replace(year=last))
    return instants.set(~is_likely.fill_null(True), None)
