"""Features share this SQL, which reads a column's values by the rules of `values.py`."""

from collections.abc import Set

from models.features.values import NOT_A_NUMBER, NUMBER_CHARACTERS, Spelling, fold, missing_numbers
from models.sql import as_number, case, listed, literal

_MARK = "\u200b"
"""This character marks places in a text. No level holds it, because `tidy` removes it."""
_DAYS_BEFORE_1970 = 719_469
"""The count starts on the day before 1 March of the year 0."""
_ISO_SHAPES = ["0000-00-00", *(f"0000-00-00{mark}{time}" for mark in " T" for time in ("00:00", "00:00:00"))]
_ZONES = ["", "Z", "+00", "-00", "+0000", "-0000"]


def non_numbers(column: str, spelling: Spelling, missing: str, unreadable: str) -> dict[str, str]:
    """These CASE branches catch whatever is no number before it is cast, as SQLite would make a 0 of it."""
    markers = {text for text in NOT_A_NUMBER if missing != unreadable or not text.strip(NUMBER_CHARACTERS)}
    branches = {
        is_missing(column, spelling, markers): missing,
        f"ltrim({lowered(column)}, '{NUMBER_CHARACTERS}') <> ''": unreadable,
    }
    if numbers := missing_numbers(spelling):
        branches[f"{as_number(column)} IN {listed(numbers)}"] = missing
    return branches


def is_missing(column: str, spelling: Spelling, markers: Set[str] = NOT_A_NUMBER) -> str:
    return f"coalesce({lowered(column)}, '') IN {listed({*markers, *map(str.lower, spelling.na)})}"


def gap(column: str, spelling: Spelling) -> str:
    """The condition holds where a number, a boolean or a date is missing."""
    if missing_numbers(spelling):
        return f"({case('', non_numbers(column, spelling, 'TRUE', 'FALSE'), 'FALSE')})"
    return is_missing(column, spelling)


def instant(column: str) -> str:
    """The result is the seconds since 1970 of a date in the ISO form, or NULL for any other value.

    The databases share no function for dates, but both write a date as ISO text, whose digits can be read.
    """
    text = f"trim(CAST({column} AS TEXT))"

    def field(start: int, length: int = 2, source: str = text) -> str:
        return f"CAST('0' || substr({source}, {start}, {length}) AS BIGINT)"

    # A year that starts in March has its leap day last, and months whose lengths repeat every five.
    year = f"({field(1, 4)} - {case('', {f'{field(6)} < 3': '1'}, '0')})"
    month = f"({field(6)} + {case('', {f'{field(6)} < 3': '9'}, '-3')})"
    leap_days = f"{year} / 4 - {year} / 100 + {year} / 400"
    days = f"365 * {year} + {leap_days} + (153 * {month} + 2) / 5 + {field(9)} - {_DAYS_BEFORE_1970}"
    zone = f"replace(ltrim(substr({text}, 20), '.0123456789'), ':', '')"
    zone_sign = case(f"substr({zone}, 1, 1)", {"'-'": "-1"}, "1")
    hours = f"{field(12)} - {zone_sign} * {field(2, source=zone)}"
    minutes = f"{field(15)} - {zone_sign} * {field(4, source=zone)}"
    seconds = f"86400 * ({days}) + 3600 * ({hours}) + 60 * ({minutes}) + {field(18)}"
    is_iso = (
        f"{_shape(f'substr({text}, 1, 19)')} IN {listed(_ISO_SHAPES)} AND {_shape(zone)} IN {listed(_ZONES)}"
    )
    return as_number(case("", {is_iso: seconds}))


def _shape(text: str) -> str:
    """Every digit becomes 0."""
    for digit in "123456789":
        text = f"replace({text}, '{digit}', '0')"
    return text


def lowered(column: str) -> str:
    return f"lower(trim(CAST({column} AS TEXT)))"


def tidied(column: str) -> str:
    """Each run of spaces, tabs and line breaks becomes one space, and those at the ends are dropped."""
    text = f"coalesce(CAST({column} AS TEXT), '')"
    for space in "\t\n\r\xa0":
        text = f"replace({text}, '{space}', ' ')"
    # A mark is put after each space. Any space that then follows a mark is a repeat, and is removed.
    return f"trim(replace(replace(replace({text}, ' ', ' {_MARK}'), '{_MARK} ', ''), '{_MARK}', ''))"


def folded(text: str) -> str:
    """The text is lowered and loses a final full stop. SQLite cannot do the rest of `fold`."""
    return f"replace(replace(lower({text}) || '{_MARK}', '.{_MARK}', ''), '{_MARK}', '')"


def folded_forms(level: str) -> list[str]:
    """SQLite lowers only A to Z, so a level with other letters is listed in each of its usual cases."""
    if level.isascii():
        return [literal(fold(level))]
    stem = level.removesuffix(".")
    cases = stem, fold(level), stem.lower(), stem.upper(), stem.title(), stem.capitalize()
    return [f"lower({literal(text)})" for text in cases]
