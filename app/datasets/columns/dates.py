"""Dates and times, as instants in UTC. One without a zone is taken to be in UTC."""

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
_STAMP = rf"(?i)^\s*(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?<date>{_DATE})(?:(?:T|,? +){_TIME})?\s*$"
_ISO = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S", 20: "%Y-%m-%dT%H:%M:%SZ"}


def looks_like_dates(text: pl.Series) -> bool:
    return text.str.contains(_STAMP).any()


def order_matters(text: pl.Series) -> bool:
    return text.str.contains(r"^\D*\d\d?[-/]\d").any()


def read_dates(text: pl.Series, order: Order) -> pl.Series:
    """Null where the text is no date. `order` matters only for the likes of 01/02/2024."""
    first = text.drop_nulls().first()
    if isinstance(first, str) and first[:4].isdecimal() and (form := _ISO.get(len(first))):
        if first[10:11] == "T":
            form = form.replace(" ", "T")
        stamps = text.str.to_datetime(form, time_unit="us", strict=False, cache=False)
        if stamps.null_count() == text.null_count() and (text.str.len_bytes() == len(first)).all():
            return stamps
    parts = text.str.extract_groups(_STAMP).struct.unnest()
    days = parts["date"].unique()
    midnight = parts["date"].replace_strict(days, _days(days, order), return_dtype=_TYPE)
    return parts.select(midnight + pl.duration(microseconds=_microseconds())).to_series()


def _days(text: pl.Series, order: Order) -> pl.Series:
    day_first = text.str.contains(r"^\d\d?\.") | (order == "dmy")
    fields = pl.DataFrame(
        {"text": text.str.to_lowercase().str.extract_all(r"\d+|[a-z]+"), "day_first": day_first}
    ).with_columns(pl.col("text").list.eval(pl.element().str.replace(r"^([a-z]{3}).*", "$1")).list.join(" "))
    spelt = pl.col("text")

    def tried(pattern: str, form: str) -> pl.Expr:
        return pl.when(spelt.str.contains(pattern)).then(spelt.str.to_date(form, strict=False))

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
    return fields.select(dates.cast(_TYPE)).to_series()


def _microseconds() -> pl.Expr:
    """From midnight in UTC to the time of day that was written."""
    hour, minute, second, east, more = (
        pl.col(name).cast(pl.Float64, strict=False).fill_null(0)
        for name in ("hour", "minute", "second", "east", "more")
    )
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + (half == "pm") * 12)
    more = pl.when(pl.col("east").str.starts_with("-")).then(-more).otherwise(more)
    return ((((hour - east) * 60 + minute - more) * 60 + second) * 1e6).round().cast(pl.Int64)
