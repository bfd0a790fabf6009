"""A request reads one date at a time, and an upload reads them in bulk. The two must agree."""

import math
import random
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from app.datasets.columns.dates import read_dates
from models.features.instants import read_instant
from models.features.values import Spelling

DAYS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d/%m/%Y",
    "%m/%d/%y",
    "%d %b %Y",
    "%d-%b-%y",
    "%B %d, %Y",
    "%a, %d %b %Y",
]
TIMES = [
    "",
    "T%H:%M",
    "T%H:%M:%S",
    " %H:%M:%S.%f",
    "T%H:%M:%SZ",
    "T%H:%M:%S+05:30",
    " %H:%M:%S -0330",
    " %I:%M %p",
    " %H:%M %p",
]
ODD = [
    "2024-02-30",
    "2024-13-01",
    "0001-01-01",
    "2024-03",
    "Sept 2024",
    "3 Sept 2024",
    "4711-08",
    "2024-01-01 25:00",
]


def alone(text, order):
    try:
        return read_instant(text, Spelling(dates=order))
    except ValueError:
        return None


@pytest.mark.parametrize("order", ["dmy", "mdy"])
def test_a_date_means_the_same_alone_and_in_a_column(order):
    draw = random.Random(0)
    moments = (datetime(1930, 1, 1) + timedelta(seconds=draw.uniform(0, 4.5e9)) for _ in range(3000))
    texts = [moment.strftime(draw.choice(DAYS) + draw.choice(TIMES)) for moment in moments] + ODD
    instants = read_dates(pl.Series(texts), order).to_list()
    in_bulk = [each and math.floor(each.replace(tzinfo=UTC).timestamp()) for each in instants]
    assert sum(each is not None for each in in_bulk) > 2500
    assert [(text, alone(text, order)) for text in texts] == list(zip(texts, in_bulk, strict=True))


def test_without_a_known_order_only_a_certain_date_is_read():
    assert alone("13/02/2024", None) == alone("02/13/2024", None) == alone("2024-02-13", None) == 1707782400
    assert alone("01/02/2024", None) is None
    assert alone(20240213, None) is None


def test_a_marker_is_missing_however_it_is_written():
    assert math.isnan(read_instant("1 Jan 1900", Spelling(na=("1900-01-01",))))
