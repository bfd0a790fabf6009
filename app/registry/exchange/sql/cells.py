"""SQL reads a column as `models.features.reading` reads a value, and gives NULL for what that refuses."""

from app.registry.exchange.sql.text import case, identifier, listed, literal
from models.features.inputs import Category, Input, Number
from models.features.reading import Reader
from models.features.values import ABSENT, NOT_A_NUMBER, TRUTHS, Spelling, fold, missing_numbers
from models.scoring import LARGEST, OnMissing

_DIGITS = "0123456789.e+-"
_TRANSFORMS = {
    None: ("TRUE", "{}"),
    "log": ("{} > 0", "ln({})"),
    "log1p": ("{} > -1", "ln(1 + {})"),
    "sqrt": ("{} >= 0", "sqrt({})"),
}
"""Where each is defined, and how it is written."""
_REFUSED = -1
_MARK = "\u200b"
"""No level holds it, as reading a value removes it."""


def cell(input: Input, on_missing: OnMissing) -> str:
    """A number after its transform, or the index of a category's level."""
    # Unqualified, a name that is not in the table would be a string to SQLite.
    column = f"t.{identifier(input.name)}"
    fills = input.had_missing or on_missing == "impute"
    if isinstance(input, Category):
        missing = (*input.levels, None).index(None) if fills else _REFUSED
        return (_numbered_level if input.numeric else _named_level)(column, input, str(missing))
    return (_boolean if input.type == "boolean" else _number)(column, input, fills)


def _number(column: str, number: Number, fills: bool) -> str:
    domain, transform = _TRANSFORMS[number.transform]
    value = _as_number(column)
    sound = f"abs({value}) < {literal(LARGEST)}" + f" AND {domain.format(value)}" * bool(number.transform)
    fill = transform.format(_as_number(literal(number.mean))) if fills else "NULL"
    return case("", _gaps(column, number.spelling, fill, "NULL") | {sound: transform.format(value)})


def _boolean(column: str, boolean: Number, fills: bool) -> str:
    text = _lowered(column)
    results = {_is_marked(column, boolean.spelling, NOT_A_NUMBER): literal(boolean.mean if fills else None)}
    for truth in (0.0, 1.0):
        results[f"{text} IN {listed(word for word in TRUTHS if TRUTHS[word] == truth)}"] = literal(truth)
    return _as_number(case("", results))


def _numbered_level(column: str, category: Category, missing: str) -> str:
    unseen = str(len(category.levels))
    codes = {literal(float(level)): str(code) for code, level in enumerate(category.levels) if level}
    return case(
        "", _gaps(column, category.spelling, missing, unseen), case(_as_number(column), codes, unseen)
    )


def _named_level(column: str, category: Category, missing: str) -> str:
    levels = {level: str(code) for code, level in enumerate(category.levels) if level is not None}
    first = {fold(level): code for level, code in reversed(levels.items())}
    exact = {literal(level): code for level, code in levels.items() if first[fold(level)] != code}
    folded = {spelling: first[fold(level)] for level in reversed(levels) for spelling in _lowercases(level)}
    truths = Reader([category]).records([[word] for word in TRUTHS]).cells[:, 0].tolist()
    folded = {literal(w): f"{c:.0f}" for w, c in zip(TRUTHS, truths, strict=True) if c < len(levels)} | folded
    text = _tidied(column)
    found = case(text, exact, case(_folded(text), folded, str(len(category.levels))))
    return case(
        "", {f"{text} IN {listed((ABSENT | set(category.spelling.na)) - levels.keys())}": missing}, found
    )


def _folded(text: str) -> str:
    """In lower case and without a final full stop. The rest of `fold`, SQLite cannot do."""
    return f"replace(replace(lower({text}) || '{_MARK}', '.{_MARK}', ''), '{_MARK}', '')"


def _lowercases(level: str) -> list[str]:
    """SQLite lowers only A to Z, so a level with other letters is listed in each of its usual cases."""
    if level.isascii():
        return [literal(fold(level))]
    stem = level.removesuffix(".")
    cases = stem, fold(level), stem.lower(), stem.upper(), stem.title(), stem.capitalize()
    return [f"lower({literal(text)})" for text in cases]


def _gaps(column: str, spelling: Spelling, missing: str, unreadable: str) -> dict[str, str]:
    """The branches that keep from a cast what is no number: SQLite would make a 0 of it."""
    markers = {m for m in NOT_A_NUMBER if missing != unreadable or not m.strip(_DIGITS)}
    gaps = {
        _is_marked(column, spelling, markers): missing,
        f"ltrim({_lowered(column)}, '{_DIGITS}') <> ''": unreadable,
    }
    if numbers := missing_numbers(spelling):
        gaps[f"{_as_number(column)} IN {listed(numbers)}"] = missing
    return gaps


def _is_marked(column: str, spelling: Spelling, markers: frozenset[str] | set[str]) -> str:
    return f"coalesce({_lowered(column)}, '') IN {listed({*markers, *map(str.lower, spelling.na)})}"


def _as_number(value: str) -> str:
    return f"CAST({value} AS DOUBLE PRECISION)"


def _lowered(column: str) -> str:
    return f"lower(trim(CAST({column} AS TEXT)))"


def _tidied(column: str) -> str:
    """With each run of spaces, tabs and line breaks as one space, and none at the ends."""
    text = f"coalesce(CAST({column} AS TEXT), '')"
    for space in "\t\n\r\xa0":
        text = f"replace({text}, '{space}', ' ')"
    # Each space gains a mark behind it, and a space behind a mark is one too many.
    return f"trim(replace(replace(replace({text}, ' ', ' {_MARK}'), '{_MARK} ', ''), '{_MARK}', ''))"
