"""These functions write names, values and long expressions so that SQLite and PostgreSQL read them alike."""

from collections.abc import Iterable, Mapping, Sequence

LARGEST_EXPONENT = 700
"""PostgreSQL raises an error where exp overflows or underflows. exp(-700) does not, and is 0 beside 1."""

_LONGEST_SUM = 100
"""A longer sum is put in brackets, because SQLite refuses an expression that is more than 1,000 deep."""


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: str | float | None) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else str(value).upper()


def listed(values: Iterable[str | float]) -> str:
    return f"({', '.join(map(literal, sorted(values)))})"


def as_number(value: str) -> str:
    return f"CAST({value} AS DOUBLE PRECISION)"


def case(subject: str, results: Mapping[str, str], otherwise: str = "NULL") -> str:
    """Without a subject, the keys of `results` are conditions."""
    if not results:
        return otherwise
    branches = (f"WHEN {when} THEN {then}" for when, then in results.items())
    return " ".join(filter(None, ["CASE", subject, *branches, f"ELSE {otherwise} END"]))


def lookup(code: str, values: Mapping[int, float], otherwise: str = "NULL") -> str:
    return case(code, {str(key): literal(value) for key, value in values.items()}, otherwise)


def total(addends: Sequence[str]) -> str:
    if len(addends) <= _LONGEST_SUM:
        return "\n    + ".join(addends)
    starts = range(0, len(addends), _LONGEST_SUM)
    return total([f"({total(addends[start : start + _LONGEST_SUM])})" for start in starts])
