"""Typing and profiling columns."""

import random
from datetime import datetime

import polars as pl
import pytest

from app.datasets.cells import Cells
from models.features.values import Spelling, read_level, read_number


@pytest.fixture
def column(read):
    """Reads the cells as a column beside a constant one."""

    def column(cells, name="x", delimiter=",", **options):
        lines = [
            f'"{cell}"{delimiter}7' if delimiter in str(cell) else f"{cell}{delimiter}7" for cell in cells
        ]
        result = read("\n".join([f"{name}{delimiter}y", *lines]), **options)
        return result[name], result.values[name], result.warnings

    return column


@pytest.mark.usefixtures("any_batches")
@pytest.mark.parametrize(
    ("early", "late", "type", "first", "last"),
    [
        ("0", "0.25", "number", 0, 0.25),
        ("", "3", "number", None, 3),
        ("NA", "3", "number", None, 3),
        ("NA", "EU", "category", "NA", "EU"),
        ("1.50", " 2 ", "number", 1.5, 2),
        ("1.50", "12..5", "text", "1.50", "12..5"),
        ("1.50", "inf", "text", "1.50", "inf"),
        ("1.50", "NaN", "number", 1.5, None),
        ("1.234", "7,25", "number", 1234, 7.25),
        ("501", "00501", "category", "501", "00501"),
        ("1", "9007199254740993", "category", "1", "9007199254740993"),
        ("1", "123456789012345678901", "category", "1", "123456789012345678901"),
        ("1", "FALSE", "boolean", True, False),
        ("Lugo", "LUGO ", "category", "Lugo", "Lugo"),
        ("01/02/2024", "01/31/2024", "datetime", datetime(2024, 1, 2), datetime(2024, 1, 31)),
    ],
)
def test_types_come_from_every_row(column, early, late, type, first, last):
    profile, values, _ = column([early] * 300 + [late])
    assert (profile.type, values) == (type, [first] * 300 + [last])


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("x;y / 7,25;1 / 2.480,50;0", [7.25, 2480.5]),
        ('x,y / "1,395",1 / 477,0', [1395, 477]),
        ("x;y / 1.395;0,5 / 477;1,5", [1395, 477]),
        ("x;y / 1,395;0.5 / 477;1.5", [1395, 477]),
        ("x,y / 1.395,1 / 477,0", [1.395, 477]),
        ("x,y / 12 kg,1 / 7.5kg,0", [12, 7.5]),
        ("x,y / 12%,1 / 7.5 %,0", [12, 7.5]),
        ('x,y / "$1,200.50",1 / ($3),0 / 4,1', [1200.5, -3, 4]),
        ("x,y / 1e20,1 / 100000000000000000000,0", [1e20, 1e20]),
        ("x,y / 1.5,2.5 / NA,NA / 2.5,1.5", [1.5, None, 2.5]),
    ],
)
def test_numbers(read, content, values):
    assert read(content).values["x"] == values


@pytest.mark.usefixtures("any_batches")
def test_a_late_thousands_point_among_decimal_commas(column):
    assert column(["2,5"] * 300 + ["1.234"], delimiter=";")[1][-2:] == [2.5, 1234]


@pytest.mark.parametrize("cell", ["1,395", "1.395"])
def test_an_ambiguous_mark_must_be_settled(read, refusal, cell):
    content = f"n;y / 477;0 / {cell};1"
    refusal(content, "ambiguous_decimal", "'n'", "line 3", cell, "decimal=")
    assert {read(content, decimal=mark).values["n"][1] for mark in ".,"} == {1395, 1.395}


@pytest.mark.parametrize("form", ["${:,.2f}", "({:,.0f})", "{:,.1f} €", "{:.1f}%", "-${:.3e}", "{:,.2f}-"])
@pytest.mark.parametrize("decimal", ".,")
def test_bulk_reading_agrees_with_reading_one_value(column, form, decimal):
    generator = random.Random(0)
    cells = [form.format(generator.uniform(0, 10 ** generator.randint(0, 8))) for _ in range(2500)]
    cells = [cell.translate(str.maketrans(".,", ",." if decimal == "," else ".,")) for cell in cells]
    profile, values, _ = column(cells, delimiter="\t")
    assert profile.spelling.decimal == decimal
    assert values == [read_number(cell, profile.spelling) for cell in cells]


def test_bulk_tidying_agrees_with_reading_one_value():
    cells = [f"a{chr(code)}" for code in range(0x10000) if not 0xD800 <= code < 0xE000]
    cells += [" a", "a  b", "a\r\n b", "N/A", " ? ", "\u200b"]
    assert Cells(pl.Series(cells)).tidied.text.to_list() == [read_level(cell, Spelling()) for cell in cells]


@pytest.mark.parametrize("odd", ["9007199254740993", "0900719925474099"])
def test_one_code_among_many_numbers_of_its_length_is_noticed(column, odd):
    profile, values, _ = column([*range(2**53 + 2, 2**53 + 1000, 2), odd])
    assert (profile.type, values[-1]) == ("text", odd)


def test_na_is_a_level_among_words_and_a_gap_among_numbers(read):
    content = "region,spend,paid / NA,4,Yes / EU,NA,NA / N/A,-,No"
    result = read(content)
    assert result.values == {
        "region": ["NA", "EU", None],
        "spend": [4, None, None],
        "paid": ["Yes", None, "No"],
    }
    assert "na=NA" in result.warnings["na_is_a_level"]
    assert read(content, na=["NA"]).values["region"] == [None, "EU", None]


@pytest.mark.parametrize("filler", ["1", "1.5", "$1"])
def test_declared_markers(column, filler):
    profile, values, _ = column([filler, -999, "-999.0", "unknown", filler], na=["-999,unknown"])
    assert (profile.type, profile.missing, values[1:4]) == ("number", 3, [None] * 3)


@pytest.mark.parametrize(
    ("cells", "line", "value"),
    [
        ([*range(999), "12..5"], 1001, "12..5"),
        ([0, 1] * 500 + ["l"], 1002, "l"),
        ([1.5, "n.d.", 2.5, 3.5], 3, "n.d."),
        ([*range(30), *["unknown"] * 70], 32, "unknown"),
        ([1.5, 2.5, "3,5", 4.5], 4, "3,5"),
        (["$1", "$2", "€3"], 4, "€3"),
        (["2 kg", "3 kg", "4 lb"], 4, "4 lb"),
        ([0.25, "12%", 0.5], 3, "12%"),
        ([*range(30), "2024-03-01"], 32, "2024-03-01"),
    ],
)
def test_nearly_all_numbers_is_never_silently_a_category(column, cells, line, value):
    profile, values, warnings = column(cells)
    assert (profile.type, profile.stray.place, profile.stray.value) == ("text", f"line {line}", value)
    assert values == [str(cell) for cell in cells]
    assert all(part in warnings["nearly_numeric"] for part in ("'x'", f"line {line}", value, "na="))


def test_a_scale_with_a_word_in_it_is_a_category_and_says_so(column):
    profile, _, warnings = column([0, 1, 2] * 30 + ["3+"] * 8)
    assert (profile.type, profile.stray) == ("category", None)
    assert "3+" in warnings["mixed_category"]


@pytest.mark.parametrize(
    ("cells", "type", "values"),
    [
        (["true", "FALSE", "NA"], "boolean", [True, False, None]),
        (["T", "F"], "boolean", [True, False]),
        (["Y", "yes", "no", "0"], "boolean", [True, True, False, False]),
        (["Yes", "No", "YES", "Yes"], "category", ["Yes", "No", "Yes", "Yes"]),
        (["F", "F"], "category", ["F", "F"]),
        (["M", "F", "m", "f", "M", "F"], "category", ["M", "F"] * 3),
        (["AA", "Aa", "aa"], "category", ["AA", "Aa", "aa"]),
        (["None", "none", "Some", "None"], "category", ["None", "None", "Some", "None"]),
        ([0, 1], "number", [0, 1]),
    ],
)
def test_booleans_and_levels(column, cells, type, values):
    profile, stored, _ = column(cells)
    assert (profile.type, stored) == (type, values)


def test_the_usual_dates(column):
    days = [
        "2024-01-31",
        "2024/1/31",
        "31.01.2024",
        "31/01/24",
        "31 Jan 2024",
        "31-JAN-24",
        "January 31, 2024",
        "Wednesday, 31 January 2024",
        "31JAN2024",
    ]
    assert column(days)[1] == [datetime(2024, 1, 31)] * len(days)
    assert column(["Sept. 1, 2024", "1 Sept 2024", "SEP 2024", "2024-09"])[1] == [datetime(2024, 9, 1)] * 4
    times = [
        *("2024-01-31 14:30", "2024-01-31T14:30:00Z", "2024-01-31T20:00:00.000+05:30"),
        *(
            "2024-01-31 11:00:00-0330",
            "1/31/2024 2:30 PM",
            "1/31/2024 14:30 PM",
            "Wed, 31 Jan 2024 14:30:00 GMT",
        ),
    ]
    assert column([*times, "NA"])[1] == [datetime(2024, 1, 31, 14, 30)] * len(times) + [None]


def test_an_instant_past_the_year_9999_is_the_last_there_is(column):
    profile, values, _ = column(["31/12/9999 23:59-11:00", "30/12/2024 10:00+01:00"])
    assert (profile.type, values) == ("datetime", [datetime.max, datetime(2024, 12, 30, 9)])


def test_doubtful_dates_stay_text_until_settled(column):
    cells = ["01/02/2024", "03/04/2024"]
    profile, _, warnings = column(cells)
    assert profile.type == "text"
    assert "dates=dmy" in warnings["ambiguous_dates"]
    assert [column(cells, dates=order)[1][0].month for order in ("dmy", "mdy")] == [2, 1]
    assert column(["31/01/2024", "01/31/2024"])[0].type == "text"
    assert "line 22" in column(["2024-01-31"] * 20 + ["2024-02-30"])[2]["nearly_dates"]


@pytest.mark.parametrize(
    ("name", "cells", "type", "identifier"),
    [
        *[
            (name, range(1, 51), "number", True)
            for name in ("Id", "PassengerId", "user_id", "RowNumber", "S.No")
        ],
        *[(name, range(1, 51), "number", False) for name in ("x", "year", "paid", "dose")],
        ("index", range(100, 600, 10), "number", False),
        ("order_ref", [f"R{n}" for n in range(60_000)], "text", True),
        ("order_ref", range(1000, 9000, 7), "number", True),
        ("status_code", [200, 404] * 25, "number", False),
        ("comment", [f"said {n} things" for n in range(50)], "text", False),
        ("shop", [f"S{n % 30}" for n in range(50)], "category", False),
        ("ticket", [f"S{n % 700}" for n in range(900)], "text", False),
        ("store", [f"S{n % 200}" for n in range(1000)], "category", False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_identifiers_and_free_text(column, name, cells, type, identifier):
    profile, _, _ = column(cells, name)
    assert (profile.type, profile.identifier) == (type, identifier)


@pytest.mark.usefixtures("any_batches")
def test_the_profile_covers_every_row(column):
    numbers, _, _ = column([*range(400), "", 399])
    assert (numbers.missing, numbers.distinct, numbers.min, numbers.max, numbers.whole) == (
        1,
        400,
        0,
        399,
        True,
    )
    assert numbers.mean == pytest.approx((399 * 200 + 399) / 401)
    assert numbers.spelling == Spelling()
    words, _, _ = column(["b"] * 100 + ["a"] * 200 + [""])
    assert [(level.value, level.count) for level in words.levels] == [("a", 200), ("b", 100)]
