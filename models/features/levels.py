"""A level finder tells which level of a category a caller's value means."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from models.features.base import UNREADABLE
from models.features.values import Spelling, fold, parse_amount, parse_truth, read_level, read_number

_is_padded_or_long = re.compile(r"0\d|\d{16}").match
"""Such a code keeps its text in any file, so no number stands for it."""


class LevelFinder:
    """Most callers send a level exactly, so the tables for a wider search are made when first needed."""

    def __init__(self, levels: Sequence[str | None], spelling: Spelling, numeric: bool) -> None:
        self._levels = levels
        self._spelling = spelling
        self._numeric = numeric
        self._unseen = len(levels)
        # A file may be scored with further missing markers, which then outrank levels of the same text.
        self._by_text = {
            level: float(code)
            for code, level in enumerate(levels)
            if level is not None and level not in spelling.na
        }
        self._found_numbers: dict[float, float] = {}

    def cell(self, value: Any) -> float:
        if type(value) is str and value in self._by_text:
            return self._by_text[value]
        if not (self._numeric and type(value) in (int, float)):
            return self._search(value)
        if value in self._found_numbers:
            return self._found_numbers[value]
        code = self._search(value)
        if code < self._unseen:  # Only matches are remembered, so that callers cannot fill the memory.
            self._found_numbers[value] = code
        return code

    def levels_that_spell(self, value: float) -> list[str]:
        """A caller, a workbook or a Parquet file may give the level "2.50" as 2.5, or "T" as true."""
        return self._by_meaning.get((type(value) is bool, value), [])

    def _search(self, value: Any) -> float:
        if self._numeric:
            with suppress(ValueError):
                value = read_number(value, self._spelling)
        try:
            text = read_level(value, self._spelling)
        except ValueError:
            return UNREADABLE
        if text is None:
            return math.nan
        if not (self._numeric or isinstance(value, str)):
            text, *rivals = self.levels_that_spell(value) or [text]
            if rivals:
                return UNREADABLE
        if text in self._by_text:
            return self._by_text[text]
        if (folded := fold(text)) in self._by_folded_text:
            return self._by_folded_text[folded]
        if isinstance(value, float) and not value.is_integer():
            return self._by_float32.get(value, self._unseen)
        return self._by_truth.get(parse_truth(folded), self._unseen)

    @cached_property
    def _by_folded_text(self) -> dict[str, float]:
        return {fold(level): code for level, code in reversed(self._by_text.items())}

    @cached_property
    def _by_meaning(self) -> dict[tuple[bool, float], list[str]]:
        """A key is (True, a truth value) or (False, a number), because Python takes True and 1 as equal."""
        decimal = "." if self._numeric else self._spelling.decimal
        found = defaultdict(list)
        for level in self._levels:
            if level is None or _is_padded_or_long(level):
                continue
            amount = parse_amount(level, decimal)
            if (meaning := amount.number if amount else parse_truth(level)) is not None:
                found[amount is None, meaning].append(level)
        return found

    @cached_property
    def _by_float32(self) -> dict[float, float]:
        """An FP32 tensor sends the level 0.1 as 0.10000000149. Levels that round alike are left out."""
        found: defaultdict[float, list[str]] = defaultdict(list)
        for (_, number), levels in self._by_meaning.items():
            if not number.is_integer():
                found[float(np.float32(number))] += [level for level in levels if level in self._by_text]
        return {number: self._by_text[levels[0]] for number, levels in found.items() if len(levels) == 1}

    @cached_property
    def _by_truth(self) -> dict[float | None, float]:
        """Two levels that spell yes and no also answer to any other spelling of those."""
        if self._numeric or len(self._by_text) != 2:
            return {}
        truths = {parse_truth(level): code for level, code in self._by_text.items()}
        return truths if truths.keys() == {0.0, 1.0} else {}
