"""Names, values and long expressions, spelt so that SQLite and PostgreSQL read them alike."""

from collections.abc import Iterable, Mapping, Sequence

from models.model import Label

_LONGEST_CHAIN = 100


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: Label | None) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else str(value).upper()


def listed(values: Iterable[Label]) -> str:
    return f"({', '.join(map(literal, sorted(values)))})"


def case(subject: str, results: Mapping[str, str], otherwise: str = "NULL") -> str:
    """Without a subject, the keys of `results` are conditions."""
    if not results:
        return otherwise
    branches = (f"WHEN {when} THEN {then}" for when, then in results.items())
    return " ".join(filter(None, ["CASE", subject, *branches, f"ELSE {otherwise} END"]))


def total(terms: Sequence[str]) -> str:
    """A sum in brackets within brackets, as SQLite refuses an expression more than 1,000 deep."""
    if len(terms) <= _LONGEST_CHAIN:
        return "\n    + ".join(terms)
    starts = range(0, len(terms), _LONGEST_CHAIN)
    return total([f"({total(terms[start : start + _LONGEST_CHAIN])})" for start in starts])
