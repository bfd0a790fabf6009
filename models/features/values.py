"""These rules say what one value means. Uploads, prediction requests and batch files all follow them."""

import math
import re
import unicodedata
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

Mark: TypeAlias = Literal[".", ","]
MARKS: tuple[Mark, ...] = (".", ",")
DateOrder: TypeAlias = Literal["dmy", "mdy"]

NUMBER_CHARACTERS = "0123456789.e+-"

# These texts mean a missing value in any column.
ABSENT = frozenset(
    {"", "?", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "null", "Null", "\\N"}
    | {"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
)
# These mean a missing value among numbers, in any letter case. In a category, NA may be North America.
NOT_A_NUMBER = frozenset(
    {"na", "n.a.", "n.a", "none", "nil", "missing", "(null)", ".", "..", "...", "-", "--", "–", "—"}
    | {text.casefold() for text in ABSENT}
)
TRUTHS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero"], 1.0),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso"], 0.0),
}

_CURRENCY = r"[A-Z]{0,2}\$|[¢-¥֏৳฿៛₠-⃀]|USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|KRW|INR|kr\.?|zł|원|円"
_MEASURE = r"[%°]|°[CF]|[kmµ]g|lbs?|oz|[cmk]m|m²|ft|sq ?ft|km/h|mph|m[lL]|kWh?|b?hp|cc|CC|mmHg|kcal|ms"
_is_currency = re.compile(_CURRENCY).fullmatch
_is_measure = re.compile(_MEASURE).fullmatch

# Any short word beside a number may be its unit: Rp 500, 500 Kč, 4.2 mmol/L. Only its column can tell.
_LETTER = r"[^\W\d_²³]"
_ANY_PREFIX = rf"{_LETTER}{{1,3}}(?:\.|(?= ))|(?![a-zA-Z]){_LETTER}"
_ANY_SUFFIX = (
    r"(?!(?i:st|nd|rd|th|am|pm)$)"  # 9th and 10 am are no amounts.
    rf"(?:{_LETTER}|[°‰])(?:{_LETTER}|[./²³]){{0,11}}[23]?|(?:{_CURRENCY})/{_LETTER}{{1,6}}[²³23]?"
)
_SIGNED = re.compile(
    rf"([-+]?) ?({_CURRENCY}|{_ANY_PREFIX})? ?([-+]?)([.,]?\d(?:[\d.,' ]*[\d.,])?(?:[eE][-+]?\d+)?)"
    rf" ?({_CURRENCY}|{_MEASURE}|{_ANY_SUFFIX})?(-?)"
)
# In 650,- and 650.- the dash stands for "no cents". It is no minus sign.
_NO_CENTS = re.compile(r"(?<=\d)[.,]--?(?!\d)")
_DIGITS = {
    # The whole digits may be grouped in threes or the Indian way. The fraction and the exponent follow.
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}(?!,))"
        rf"(?:[{mark}](\d*))?([eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_PLURAL = re.compile(r"(?<=[a-zA-Z]{3})s$")  # "1 day" and "2 days" have one unit.
_LOOKALIKES = str.maketrans({"−": "-", "–": "-", "’": "'"})
_INVISIBLE = str.maketrans(dict.fromkeys("\0\u200b\u200e\u200f\ufeff"))


@dataclass(frozen=True)
class Spelling:
    """A spelling says how a column's values were written in its file."""

    decimal: Mark = "."
    na: tuple[str, ...] = ()
    unit: str = ""
    """The unit is the sign on the numbers, such as %, € or kg. It does not scale them: 12% is 12."""
    dates: DateOrder | None = None
    """Dates such as 01/02/2024 are in this order, if the file or its options told."""


class Amount(NamedTuple):
    number: float
    unit: str = ""


def read_number(value: object, spelling: Spelling) -> float:
    """The result is a finite number, or NaN for a missing one. Anything else raises ValueError."""
    if value is None:
        return math.nan
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(value)
    mark = spelling.decimal if isinstance(value, str) else "."
    text = (
        tidy(value) if isinstance(value, str) else repr(float(value) if isinstance(value, float) else value)
    )
    if is_missing(text, spelling):
        return math.nan
    # A program that sends "7.25" means that, even for a column that was written as 7,25.
    amount = parse_amount(text, mark, any_unit=True) or parse_amount(text, ".", any_unit=True)
    if amount is None or not unit_fits(amount.unit, spelling.unit):
        raise ValueError(value)
    return math.nan if amount.number in missing_numbers(spelling) else amount.number


def read_boolean(value: object, spelling: Spelling) -> float:
    """The result is 1.0 or 0.0, or NaN for a missing value. Anything else raises ValueError."""
    text = read_level(value, spelling)
    if text is None or is_missing(text, spelling):
        return math.nan
    truth = parse_truth(text)
    if truth is None:
        raise ValueError(value)
    return truth


def read_level(value: object, spelling: Spelling) -> str | None:
    """The values 2, 2.0 and " 2" are the level "2". A missing one is None; a container raises ValueError."""
    if value is None or value != value:
        return None
    if isinstance(value, bool):
        text = "true" if value else "false"
    elif isinstance(value, int | float):
        text = str(value + 0).removesuffix(".0")  # Adding 0 turns -0.0 into 0.0.
    elif isinstance(value, str):
        text = tidy(value)
    else:
        raise ValueError(value)
    return None if text in ABSENT or text in spelling.na else text


def tidy(text: str) -> str:
    """Tidy text lacks the differences that nobody can see: padding, kinds of space, forms of an accent."""
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def fold(text: str) -> str:
    """Folding makes the ways of typing one level equal: "Dr.", "DR" and "Ｄｒ" are all "dr"."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def is_missing(text: str, spelling: Spelling) -> bool:
    """The text must be tidy, and from a column of numbers, booleans or dates."""
    return text.casefold() in NOT_A_NUMBER or text in spelling.na


def missing_numbers(spelling: Spelling) -> list[float]:
    """These numbers, such as -999, stand for a missing value however they are written."""
    return [amount.number for text in spelling.na if (amount := parse_amount(text, spelling.decimal))]


def is_number(text: str) -> bool:
    """The text must be tidy, and may have either decimal mark."""
    return any(parse_amount(text, mark) for mark in MARKS)


def parse_truth(text: str) -> float | None:
    return TRUTHS.get(text.casefold())


def parse_amount(text: str, decimal: Mark, any_unit: bool = False) -> Amount | None:
    """Tidy text may spell a finite number in many ways, such as 1e3, 1,234.5, -$5, (5) or 12 %.

    Its unit must be a common one, unless the caller passes `any_unit` and judges the unit itself.
    """
    if not text.isascii():
        text = "".join(_narrow(character) for character in text.translate(_LOOKALIKES))
    if "-" in text:
        text = _NO_CENTS.sub("", text)
    bracketed = text.startswith("(") and text.endswith(")")
    signed = _SIGNED.fullmatch(text[1:-1] if bracketed else text)
    if not signed:
        return None
    outer_sign, prefix, inner_sign, body, suffix, last_sign = signed.groups("")
    sign = "-" * bracketed + outer_sign + inner_sign + last_sign
    digits = _DIGITS[decimal].fullmatch(body)
    if not digits or len(sign) > 1 or (prefix and suffix):
        return None
    whole, fraction, exponent = digits.groups("")
    if not whole.isdecimal():
        if whole and exponent:
            return None
        whole = "".join(filter(str.isdecimal, whole))
    unit = prefix or suffix
    if unit and not is_common_unit(unit):
        if not any_unit:
            return None
        unit = _PLURAL.sub("", unit)
    number = float(f"{sign}{whole}.{fraction}{exponent}")
    return Amount(number, unit) if math.isfinite(number) else None


def is_common_unit(unit: str) -> bool:
    """A common unit, such as € or kg, is so well known that one value is enough to show it."""
    return bool(_is_currency(unit) or _is_measure(unit))


def is_measure(unit: str) -> bool:
    """A measure is a unit that is known not to be money."""
    return bool(_is_measure(unit))


def unit_fits(unit: str, expected: str) -> bool:
    """A unit fits if it leaves no doubt of the scale. Beside plain numbers, 12% could be 12 or 0.12."""
    return unit in ("", expected) or (not expected and bool(_is_currency(unit)))


def _narrow(character: str) -> str:
    """A full-width digit or sign becomes the usual one. Normalising everything would turn 10² into 102."""
    return unicodedata.normalize("NFKC", character) if "\uff00" < character < "\uffef" else character
