import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.features.values import Spelling, read_boolean, read_level, read_number

PLAIN, COMMA, PERCENT = Spelling(), Spelling(decimal=","), Spelling(unit="%")


@pytest.mark.parametrize(
    ("value", "spelling", "number"),
    [
        *[(two, PLAIN, 2) for two in (2, 2.0, "2", " 2 ", "2.", "+2", "2e0", "02", "２", "\u00a02")],
        (".5", PLAIN, 0.5),
        ("1,395", PLAIN, 1395),
        ("12,34,567.5", PLAIN, 1234567.5),
        ("1'234.5", PLAIN, 1234.5),
        *[(loss, PLAIN, -1200) for loss in ("-$1,200", "$-1,200", "($1,200)", "1200-", "−1200", "-1200 EUR")],
        ("7,25", COMMA, 7.25),
        ("2.480,50 €", COMMA, 2480.5),
        ("2\u202f480,5", COMMA, 2480.5),
        ("1.234", COMMA, 1234),
        (1.234, COMMA, 1.234),
        ("7.25", COMMA, 7.25),
        ("12.5 %", PERCENT, 12.5),
        (12.5, PERCENT, 12.5),
    ],
)
def test_a_number_however_it_is_spelt(value, spelling, number):
    assert read_number(value, spelling) == number


@pytest.mark.parametrize(
    "value",
    [
        "12..5",
        "7,25",
        "1,23,4",
        "12%",
        "10²",
        "1_000",
        "0x1F",
        "--1",
        "(-1)",
        "$1€",
        "inf",
        "1e999",
        "1 2",
        "5 kg",
        True,
        [1],
        math.inf,
        10**400,
    ],
    ids=lambda value: repr(value)[:10],
)
def test_what_is_no_number_is_refused(value):
    with pytest.raises(ValueError):
        read_number(value, PLAIN)


def test_another_currency_is_refused():
    assert read_number("$5", Spelling(unit="$")) == 5
    with pytest.raises(ValueError):
        read_number("€5", Spelling(unit="$"))


@pytest.mark.parametrize("value", [None, math.nan, "", " ", "NA", "n/a", "Null", "?", "-", "#DIV/0!"])
def test_missing_numbers_and_booleans(value):
    assert math.isnan(read_number(value, PLAIN))
    assert math.isnan(read_boolean(value, PLAIN))


@pytest.mark.parametrize("value", [-999, -999.0, "-999", "-999.00", "unknown"])
def test_declared_markers_are_missing(value):
    assert math.isnan(read_number(value, Spelling(na=("-999", "unknown"))))


def test_booleans():
    assert {read_boolean(value, PLAIN) for value in (True, "TRUE", 1, 1.0, " yes", "T")} == {1}
    assert {read_boolean(value, PLAIN) for value in (False, "False", 0, "0", "N")} == {0}
    for value in "maybe", 2:
        with pytest.raises(ValueError):
            read_boolean(value, PLAIN)


def test_levels():
    assert {read_level(value, PLAIN) for value in (2, 2.0, " 2")} == {"2"}
    assert read_level(-0.0, PLAIN) == "0"
    assert read_level("Ma\u0301laga\u00a0 Este\u200b", PLAIN) == "Málaga Este"
    assert [read_level(value, PLAIN) for value in ("00501", "NA", "None")] == ["00501", "NA", "None"]
    assert {read_level(value, Spelling(na=("NA",))) for value in ("", "N/A", "NA", None)} == {None}


@settings(derandomize=True, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_no_digit_is_lost(number):
    assert read_number(repr(number), PLAIN) == read_number(number, COMMA) == number
    assert read_number(repr(number).replace(".", ","), COMMA) == number
    grouped = f"{number:,.2f}"
    assert read_number(grouped, PLAIN) == float(f"{number:.2f}")
