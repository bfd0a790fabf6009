"""A text is cut into tokens: its words, the pairs of neighbouring words, and the stems of long words."""

import re
import unicodedata
from itertools import pairwise

MOST_CHARACTERS = 10_000
"""Only this much of a text is read, which bounds the time of a request. It is about three pages."""

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff\U00020000-\U0003134f"
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words, so each character is one."""
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
"""Accents and vowel signs belong to their word, though `\\w` does not match them."""
_SYMBOLS = "?!%$€£\u2600-\u27bf\U0001f300-\U0001faff"
"""These signs and emoji say as much as a word does."""
_find_words = re.compile(rf"[{_UNSPACED}{_SYMBOLS}]|(?:[^\W{_UNSPACED}]+|[{_MARKS}])+").findall
_find_word_break = re.compile(f" |[{_UNSPACED}]{{2}}.{{6}}").search
"""A short run of characters is more likely a name than a sentence."""
_STEM_LETTERS = 4
"""The first letters of a word stand for all its forms, and survive most typing errors."""


def tokens(text: str) -> list[str]:
    """The text "Card declined" gives "card", "declined", "card declined", "card…" and "decl…"."""
    words = _find_words(unicodedata.normalize("NFKC", text[:MOST_CHARACTERS])[:MOST_CHARACTERS].casefold())
    pairs = map(" ".join, pairwise(words))
    stems = [word[:_STEM_LETTERS] + "…" for word in words if len(word) >= _STEM_LETTERS]
    return [*words, *pairs, *stems]


def has_several_words(text: str) -> bool:
    return _find_word_break(text) is not None
