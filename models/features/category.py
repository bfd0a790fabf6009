"""A category has a term for each level, and scores a level that training never saw as their average."""

import math
import reprlib
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from models import sql
from models.arrays import Floats
from models.features import sql_reading
from models.features.base import (
    MISSING_NAME,
    CellReader,
    DriftBins,
    Factor,
    FaultCode,
    Feature,
    cell_of,
)
from models.features.columns import Column, coded
from models.features.instants import instant_text, is_instant, read_instant
from models.features.levels import LevelFinder
from models.features.values import ABSENT, NUMBER_CHARACTERS, TRUTHS, Spelling, fold, parse_amount, read_level
from models.validation import require, require_names, require_shares
from models.wording import listing

LevelWeights: TypeAlias = Counter[str | None]

_LEVELS_WITH_OWN_BIN = 15
"""Rarer levels share one bin for drift, because nearly empty bins would make the index noisy."""
_REFUSED_CODE = -1
"""The SQL has no coefficient for this code, so the row's score is NULL."""


@dataclass(frozen=True)
class Category(Feature[LevelWeights]):
    """A category has a coefficient for each level. The level None is "missing"."""

    has_levels = True
    fault_beyond_limit = "unseen_level"

    name: str
    levels: tuple[str | None, ...]
    shares: tuple[float, ...]
    """Each level had this share of the training weight."""
    type: Literal["category"] = "category"
    had_missing: bool = False
    spelling: Spelling = Spelling()
    numeric: bool = False
    """The levels were numbers in the file, so "2.0" is the level "2"."""
    dated: bool = False
    """The levels were dates in the file, so "31 Jan 2024" is the level "2024-01-31"."""

    @property
    def unseen_code(self) -> int:
        return len(self.levels)

    def unseen_indicator(self, level: int) -> float:
        """An unseen level counts as every known level in part, and so scores as their average."""
        return self.shares[level]

    def scores_by_code(self, coefficients: Floats) -> Floats:
        """The [levels, outputs] coefficients gain a last row, which is the score of an unseen level."""
        unseen = np.array([list(map(self.unseen_indicator, range(len(self.levels))))])
        return np.concatenate([coefficients, unseen @ coefficients])

    def summarise(self, column: Column, weights: Floats | None) -> LevelWeights:
        codes, values = coded(column)
        totals = np.bincount(codes, weights, len(values))
        summary = LevelWeights()
        for code in np.flatnonzero(totals).tolist():
            summary[read_level(values[code], self.spelling)] += totals.item(code)
        return summary

    def learn(self, summary: LevelWeights, sample: Column, sample_weights: Floats | None) -> Self:
        """The levels are in sort order, and the missing one is last."""
        had_missing = None in summary
        present = sorted((text for text in summary if text is not None), key=float if self.numeric else str)
        levels = (*present, None) if had_missing else tuple(present)
        total = sum(summary[level] for level in levels)  # A fixed order gives the same last bit every time.
        shares = tuple(summary[level] / total for level in levels)
        return replace(self, levels=levels, shares=shares, had_missing=had_missing)

    @property
    def takes_numbers(self) -> bool:
        return self.numeric

    @property
    def takes_dates(self) -> bool:
        return self.dated

    @property
    def is_case_sensitive(self) -> bool:
        return len({level and fold(level) for level in self.levels}) < len(self.levels)

    @property
    def reading_rules(self) -> Hashable:
        return super().reading_rules, self.levels, self.numeric, self.dated

    def cell_reader(self) -> CellReader:
        find = self._finder().cell

        def find_date(value: object) -> float:
            seconds = cell_of(read_instant, value, self.spelling)
            return find(instant_text(seconds)) if math.isfinite(seconds) else seconds

        return find_date if self.dated else find

    def _finder(self) -> LevelFinder:
        return LevelFinder(self.levels, self.spelling, self.numeric)

    @property
    def fill(self) -> int:
        """A missing value takes the missing level, or counts as unseen if training met none."""
        return self.levels.index(None) if None in self.levels else self.unseen_code

    @property
    def cell_limit(self) -> float:
        return self.unseen_code

    def value_of(self, cell: float) -> str | None:
        return self.levels[int(cell)]

    def describe_fault(self, code: FaultCode, value: object) -> str:
        if code == "invalid_value" and self.dated:
            return "which is not a date such as 2024-01-31."
        if code == "invalid_value" and isinstance(value, int | float):
            rivals = listing(self._finder().levels_that_spell(value))
            return f"which does not tell the levels {rivals} apart. Send it as a string."
        known = reprlib.repr([level for level in self.levels if level is not None])
        return f"which is none of the levels seen in training: {known}."

    def factors(self, position: int, power: int = 1) -> list[Factor]:
        return [Factor(position, level=level) for level in range(len(self.levels))]

    def factor_name(self, factor: Factor) -> str:
        return self.level_name(self.levels[factor.level or 0])

    def level_name(self, level: str | None) -> str:
        return f"{self.name}={MISSING_NAME if level is None else level}"

    def drift_bins(self) -> DriftBins:
        """The bins are the commonest levels, then all the rarer ones, and then the unseen."""
        ranks = np.argsort(np.argsort(-np.array(self.shares), kind="stable"))
        unseen_bin = min(len(ranks), _LEVELS_WITH_OWN_BIN + 1)
        bin_of_code = np.append(np.minimum(ranks, _LEVELS_WITH_OWN_BIN), unseen_bin)
        present = np.array([*self.shares, 0.0])
        present[self.fill] = 0.0
        shares = np.bincount(bin_of_code, present) / (present.sum() or 1.0)
        return DriftBins(shares, 0, len(self.levels) - 1, bin_of_code=bin_of_code)

    def validate(self) -> None:
        super().validate()
        require_names(f"level of {self.name!r}", self.levels)
        require_shares(self.name, self.shares, len(self.levels))
        if self.numeric:
            are_numbers = all(level is None or _is_plain_number(level) for level in self.levels)
            require(are_numbers, f"The levels of {self.name!r} are said to be numbers, and are not.")
        if self.dated:
            are_dates = all(level is None or is_instant(level) for level in self.levels)
            require(are_dates, f"The levels of {self.name!r} are said to be dates, and are not.")

    def has_factor(self, factor: Factor) -> bool:
        return factor.level in range(len(self.levels)) and factor.power == 1 and not factor.missing

    def cell_sql(self, column: str, impute: bool) -> str:
        missing = str(self.fill if impute else _REFUSED_CODE)
        codes = {level: str(code) for code, level in enumerate(self.levels) if level is not None}
        if self.dated:
            return self._code_of_date_sql(column, codes, missing)
        write = self._code_of_number_sql if self.numeric else self._code_of_text_sql
        return write(column, codes, missing)

    def _code_of_date_sql(self, column: str, codes: dict[str, str], missing: str) -> str:
        by_instant = {sql.literal(read_instant(level, Spelling())): code for level, code in codes.items()}
        instant = f"coalesce({sql_reading.instant(column)}, 0.5)"  # No date has half a second.
        found = sql.case(instant, by_instant | {"0.5": str(_REFUSED_CODE)}, str(self.unseen_code))
        return sql.case("", {sql_reading.is_missing(column, self.spelling): missing}, found)

    def _code_of_number_sql(self, column: str, codes: dict[str, str], missing: str) -> str:
        unseen = str(self.unseen_code)
        by_number = {sql.literal(float(level)): code for level, code in codes.items()}
        found = sql.case(sql.as_number(column), by_number, unseen)
        return sql.case("", sql_reading.non_numbers(column, self.spelling, missing, unseen), found)

    def _code_of_text_sql(self, column: str, codes: dict[str, str], missing: str) -> str:
        """Of several levels that fold alike, the first is found by its folded text and the rest exactly."""
        first = {fold(level): code for level, code in reversed(codes.items())}
        exact = {sql.literal(level): code for level, code in codes.items() if first[fold(level)] != code}
        truths = zip(TRUTHS, map(self.cell_reader(), TRUTHS), strict=True)
        folded = {sql.literal(word): f"{code:.0f}" for word, code in truths if code < len(codes)}
        for level in reversed(codes):
            folded |= dict.fromkeys(sql_reading.folded_forms(level), first[fold(level)])
        text = sql_reading.tidied(column)
        found = sql.case(text, exact, sql.case(sql_reading.folded(text), folded, str(self.unseen_code)))
        markers = (ABSENT | set(self.spelling.na)) - codes.keys()
        return sql.case("", {f"{text} IN {sql.listed(markers)}": missing}, found)

    def factor_sql(self, factor: Factor, cell: str) -> str:
        """A refused code gives 0 here. The category's own term is then NULL, and so is the score."""
        level = factor.level or 0
        return sql.lookup(cell, {level: 1.0, self.unseen_code: self.unseen_indicator(level)}, "0.0")


def _is_plain_number(text: str) -> bool:
    return not text.strip(NUMBER_CHARACTERS) and not text.endswith("-") and bool(parse_amount(text, "."))
