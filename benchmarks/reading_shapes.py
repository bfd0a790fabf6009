"""Made-up tables of many shapes, and the ways they are saved."""

import gzip
import io
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

WORDS = ["late", "café", "parcel", "refund", "twice,", "again", "never", "Málaga", "thanks", "box", "torn"]


def numbers(random, rows, width=24):
    return pl.DataFrame(random.normal(size=(rows, width)).round(4), schema=[f"x{at}" for at in range(width)])


def levels(random, rows, count, stem="level"):
    return pl.Series([f"{stem} {at}" for at in range(count)]).gather(random.zipf(1.3, rows) % count)


def mixed(random, rows):
    plan, city = levels(random, rows, 4, "plan"), levels(random, rows, 300, "région")
    return numbers(random, rows).with_columns(plan=plan, city=city)


def categories(random, rows):
    return pl.DataFrame({f"c{at}": levels(random, rows, [2, 5, 30, 1000][at % 4]) for at in range(24)})


def counts(random, rows):
    return pl.DataFrame(random.geometric(0.1, (rows, 50)) - 1)


def wide(random, rows):
    return numbers(random, max(rows // 200, 20), 5000)


def wide_categories(random, rows):
    return pl.DataFrame({f"c{at}": levels(random, max(rows // 100, 20), 3) for at in range(2000)})


def remarks(random, rows, between=" "):
    words = [pl.Series(WORDS).gather(random.integers(0, len(WORDS), rows)) for _ in range(10)]
    remark = pl.format('{} "{}" {} {} {}' + between + "{} {} {} {} {}", *words)
    return numbers(random, rows, 8).with_columns(remark=remark)


def dates(random, rows):
    forms = "%F", "%F %T", "%FT%T%.3fZ", "%d/%m/%Y", "%m/%d/%Y %I:%M %p", "%d %b %Y"
    instants = pl.Series(random.integers(1.6e12, 1.7e12, rows)).cast(pl.Datetime("ms"))
    return numbers(random, rows, 4).with_columns(
        instants.dt.strftime(form).alias(f"when{at}") for at, form in enumerate(forms)
    )


def amounts(random, rows):
    forms = ["${:,.2f}", "{:.1f}%", "{:,.0f}", "{:.2f} €"] * 2
    sizes = random.lognormal([7, 2, 9, 4] * 2, 1, (rows, len(forms))).T
    return pl.DataFrame({f"x{at}": list(map(form.format, sizes[at])) for at, form in enumerate(forms)})


def gaps(random, rows):
    return mixed(random, rows).select(
        pl.when(pl.Series(random.random(rows) < 0.4)).then(pl.nth(at)) for at in range(26)
    )


def identifiers(random, rows):
    return numbers(random, rows, 8).with_columns(
        id=np.arange(rows),
        token=pl.Series([random.bytes(16).hex() for _ in range(rows)]),
        email=pl.format("user{}@example.org", pl.Series(random.permutation(rows))),
        zip=pl.Series(random.integers(0, 30_000, rows)).cast(pl.String).str.zfill(5),
    )


def nested(random, rows):
    table = mixed(random, rows)
    return table.select("plan", "city", paid=pl.col("x0") > 0, usage=pl.struct(table.columns[:24]))


def saved(table, method="csv", **options):
    getattr(table, f"write_{method}")(file := io.BytesIO(), **options)
    return file.getvalue()


def encoded(table, encoding):
    return saved(table, line_terminator="\r\n").decode().encode(encoding)


@dataclass(frozen=True)
class Shape:
    make: Callable
    save: Callable = saved
    reader: str = "csv"
    """The peers' function, with what they must be told."""
    polars: dict = field(default_factory=dict)
    pandas: dict = field(default_factory=dict)
    share: float = 1
    """Of the rows asked for."""

    def content(self, rows):
        return self.save(self.make(np.random.default_rng(0), max(int(rows * self.share), min(rows, 500))))


SHAPES = {
    "24 numbers and 2 categories": Shape(mixed),
    "24 categories": Shape(categories),
    "50 counts": Shape(counts),
    "5,000 columns of numbers": Shape(wide),
    "2,000 columns of categories": Shape(wide_categories),
    "Quoted remarks": Shape(remarks),
    "Remarks of two lines": Shape(partial(remarks, between="\n")),
    "Every cell quoted": Shape(mixed, partial(saved, quote_style="always")),
    "Dates in six forms": Shape(dates),
    "Currency and percent": Shape(amounts),
    "Decimal commas": Shape(
        mixed,
        partial(saved, separator=";", decimal_comma=True),
        polars={"separator": ";", "decimal_comma": True},
        pandas={"sep": ";", "decimal": ","},
    ),
    "60% blank": Shape(gaps),
    "60% NA": Shape(gaps, partial(saved, null_value="NA"), polars={"null_values": "NA"}),
    "Identifiers": Shape(identifiers),
    **{
        name: Shape(mixed, partial(encoded, encoding=name), "csv", {"encoding": name}, {"encoding": name})
        for name in ("cp1252", "UTF-16")
    },
    "Gzipped": Shape(mixed, lambda table: gzip.compress(saved(table), 1), pandas={"compression": "gzip"}),
    "JSON": Shape(mixed, partial(saved, method="json"), "json"),
    "JSON, indented": Shape(
        categories, lambda table: json.dumps(table.to_dicts(), indent=2).encode(), "json", share=0.5
    ),
    "JSON, nested": Shape(nested, partial(saved, method="json"), "json"),
    "JSON in an envelope": Shape(mixed, lambda table: b'{"data": %s}' % saved(table, "json"), "json"),
    "JSON Lines": Shape(mixed, partial(saved, method="ndjson"), "ndjson", pandas={"lines": True}),
    "Parquet": Shape(mixed, partial(saved, method="parquet"), "parquet"),
    "xlsx": Shape(mixed, partial(saved, method="excel"), "excel", pandas={"engine": "calamine"}, share=0.1),
}
