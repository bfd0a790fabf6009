"""Features share this SQL, which reads a column's values by the rules of `values.py`."""

from collections.abc import Set

from models.features.values import NOT_A_NUMBER, NUMBER_CHARACTERS, Spelling, fold, missing_numbers
from models.sql import as_number, listed, literal

_MARK = "\u200b"
"""This character marks places in a text. No level holds it, because `tidy` removes it."""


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
