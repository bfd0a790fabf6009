"""These rules say what instant a date means, in whole seconds since 1970. One without a zone is in UTC."""

import math
import re
from contextlib import suppress
from datetime import datetime, timedelta

from models.features.values import DateOrder, Spelling, is_missing, tidy

YEARS = (2, 9999)  # The year 1 is what programs write for "no date".
YEARS_WITHOUT_A_DAY = (1900, 2099)  # Outside these years, the likes of 4711-08 are more likely codes.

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
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {spelt: at for at, name in enumerate(_MONTHS.split(), 1) for spelt in (name, name[:3])}
_FIRST_SHORT_YEAR = 1970  # A year of two digits lies in the century that starts here.
_EPOCH = datetime(1970, 1, 1)


def match_date(text: str) -> re.Match[str] | None:
    """The match has the group `i` if the date's form lets the day or the month come first."""
    return _DATE.fullmatch(text)


def read_instant(value: object, spelling: Spelling) -> float:
    """The result is NaN for a missing value. Anything else that is not one certain date raises ValueError."""
    if value is None or value != value:
        return math.nan
    if not isinstance(value, str):
        raise ValueError(value)  # The number 20240131 could be a day, or a count of seconds.
    text = tidy(value)
    if is_missing(text, spelling):
        return math.nan
    meanings = _meanings(text, spelling.dates)
    if len(meanings) != 1:
        raise ValueError(value)
    is_marker = any(meanings == _meanings(marker, spelling.dates) for marker in spelling.na)
    return math.nan if is_marker else meanings.pop()


def is_instant(text: str) -> bool:
    return len(_meanings(text, None)) == 1


def instant_text(seconds: float) -> str:
    """An instant is written in the ISO form, and without its time if that is midnight."""
    return (_EPOCH + timedelta(seconds=math.floor(seconds))).isoformat().removesuffix("T00:00:00")


def _meanings(text: str, order: DateOrder | None) -> set[float]:
    """Where the order is unknown, a date such as 01/02/2024 has two meanings."""
    match = match_date(text)
    if match is None:
        return set()
    fields = {name[0]: field for name, field in match.groupdict().items() if field}
    readings = [fields]
    if "i" in fields:
        orders = [order] if order else ["dmy", "mdy"]
        readings = [fields | {each[0]: fields["i"], each[1]: fields["j"]} for each in orders]
    meanings = set()
    for reading in readings:
        with suppress(ValueError, KeyError):
            meanings.add(_seconds(reading))
    return meanings


def _seconds(fields: dict[str, str]) -> float:
    year = int(fields["Y"])
    if len(fields["Y"]) == 2:
        year = _FIRST_SHORT_YEAR + (year - _FIRST_SHORT_YEAR) % 100
    first, last = YEARS if "d" in fields else YEARS_WITHOUT_A_DAY
    if not first <= year <= last:
        raise ValueError(year)
    month = _MONTH_NUMBERS[fields["b"].lower()] if "b" in fields else int(fields["m"])
    hour = int(fields.get("H", 0))
    if "p" in fields and 1 <= hour <= 12:
        hour = hour % 12 + 12 * (fields["p"].lower() == "pm")
    local = datetime(
        year, month, int(fields.get("d", 1)), hour, int(fields.get("M", 0)), int(fields.get("S", 0))
    )
    zone = fields.get("z", "+00").replace(":", "")
    zone_minutes = 60 * int(zone[:3]) + int(zone[0] + (zone[3:] or "0"))
    return (local - _EPOCH).total_seconds() - 60 * zone_minutes
