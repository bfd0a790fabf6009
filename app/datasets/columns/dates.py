"""Dates and times, as instants in UTC. One without a zone is taken to be in UTC."""

from datetime import datetime
from typing import Literal, TypeAlias

import polars as pl

Order: TypeAlias = Literal["dmy", "mdy"]

_TYPE = pl.Datetime("us")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d|\d{4}-\d\d"
    rf"|(?:\d\d?[- /]?{_MONTH},?[- /]?|{_MONTH}\.?[- ]\d\d?,?[- ])(?:\d{{4}}|\d\d)|{_MONTH}[- ]\d{{4}}"
)
_TIME = (
    r"(?<hour>[01]?\d|2[0-3]):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d(?:\.\d+)?))?\s?(?<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?<east>[-+]\d\d):?(?<more>\d\d)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_ISO = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}


def looks_like_dates(text: pl.Series) -> bool:
    return text.str.contains(rf"(?i-u)^\s*{_WEEKDAY}(?:{_DATE})(?:\s*$|[T, ]+\d\d?:)").any()


def read_dates(text: pl.Series, *orders: Order) -> list[pl.Series]:
    """The instants for each order, which matters only for the likes of 01/02/2024. Null for no date."""
    text = text.str.strip_chars()
    length = text.str.len_bytes().max()
    if isinstance(length, int) and length in _ISO and text.str.contains("^[1-9][0-9]{3}-").all():
        stamps = text.str.to_datetime(_ISO[length], time_unit="us", strict=False)
        if stamps.null_count() == text.null_count():
            return [stamps for _ in orders]
    # Instants seldom repeat, but days and times of day do.
    time = text.str.extract("[T, ]+[0-9][0-9]?:.*", 0).fill_null("")
    day = text.str.strip_suffix(time)
    days, times = day.unique(), time.unique()
    elapsed = time.replace_strict(times, _times(times), return_dtype=pl.Duration("us"))
    instants = (
        day.replace_strict(days, _days(days, order), return_dtype=_TYPE) + elapsed for order in orders
    )
    return [instant.clip(upper_bound=datetime.max) for instant in instants]


def _days(text: pl.Series, order: Order) -> pl.Series:
    text = text.str.extract(rf"(?i-u)^{_WEEKDAY}({_DATE})$")
    day_first = text.str.contains("^[0-9]+[.]") | (order == "dmy")
    fields = pl.DataFrame(
        {"text": text.str.to_lowercase().str.extract_all("[0-9]+|[a-z]+"), "day_first": day_first}
    ).with_columns(pl.col("text").list.eval(pl.element().str.replace(r"^([a-z]{3}).*", "$1")).list.join(" "))
    spelt = pl.col("text")

    def tried(pattern: str, form: str) -> pl.Expr:
        return pl.when(spelt.str.contains(f"(?-u){pattern}")).then(spelt.str.to_date(form, strict=False))

    def by_year(year: str, pattern: str) -> list[pl.Expr]:
        numeric = rf"^\d\d? \d\d? {pattern}$"
        return [
            pl.when("day_first")
            .then(tried(numeric, f"%d %m {year}"))
            .otherwise(tried(numeric, f"%m %d {year}")),
            tried(rf"^\d+ [a-z]+ {pattern}$", f"%d %b {year}"),
            tried(rf"^[a-z]+ \d+ {pattern}$", f"%b %d {year}"),
        ]

    dates = pl.coalesce(
        tried(r"^\d{4} \d+ \d+$", "%Y %m %d"),
        *by_year("%Y", r"\d{4}"),
        *by_year("%y", r"\d\d"),
        pl.when(spelt.str.contains(r"^(19|20)\d\d \d+$")).then(
            (spelt + " 1").str.to_date("%Y %m %d", strict=False)
        ),
        pl.when(spelt.str.contains(r"^[a-z]+ \d{4}$")).then(
            ("1 " + spelt).str.to_date("%d %b %Y", strict=False)
        ),
    )
    return fields.select(pl.when(dates.dt.year() > 1).then(dates.cast(_TYPE))).to_series()


def _times(text: pl.Series) -> pl.Series:
    """From midnight in UTC to the time of day that was written."""
    hour, minute, second, east, more = (
        pl.col(name).cast(pl.Float64, strict=False).fill_null(0)
        for name in ("hour", "minute", "second", "east", "more")
    )
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + (half == "pm") * 12)
    more = pl.when(pl.col("east").str.starts_with("-")).then(-more).otherwise(more)
    seconds = ((hour - east) * 60 + minute - more) * 60 + second
    elapsed = pl.duration(microseconds=(seconds * 1e6).round().cast(pl.Int64))
    parts = text.str.extract_groups(rf"(?i-u)^[T, ]+{_TIME}$").struct.unnest()
    return parts.select(pl.when(pl.col("hour").is_not_null() | (text == "")).then(elapsed)).to_series()
