"""The profile of a stored column, which also tells features from identifiers and free text."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from app.datasets.cells import Cells
from app.datasets.columns.conversion import Conversion
from app.datasets.columns.evidence import MAX_LEVELS, NEARLY_ALL, ColumnEvidence
from app.datasets.columns.inference import FEW_LEVELS, InferredColumn
from app.datasets.columns.kinds import CellForm
from app.datasets.formats.raw import quoted
from app.datasets.schemas import ColumnProfile, Level
from models.arrays import Floats
from models.errors import Notice
from models.features.columns import Coded
from models.features.words import has_several_words
from models.labels import class_indices

_MANY_LEVELS = 100  # More levels than this are free text, unless each has two rows on average.
_FEWEST_UNIQUE_ROWS = 10  # In fewer rows, the levels of a category may all differ by chance.
_MOST_STEPS = 10  # A scale such as 0, 1, 2, 3+ has no more numbers than this.
_FEWEST_STEP_ROWS = 3  # Each word of a scale fills at least so many rows,
_STEP_SHARE = 0.02  # and this share of them. A rarer word is a slip.
_COUNTED_NUMBERS = 1000  # No request is checked against a higher count of distinct numbers.
# So few different words among many numbers are markers or slips, however often they occur.
_MOST_SLIP_SPELLINGS = 5

_ID_NAME = re.compile(
    r"[a-z](?:Id|ID)$|(?i:(?:^|[\W_])(?:id|uuid|guid|identifier)$|^id[\W_]|^(?:user|cust|customer|client|account|member"
    r"|order|product|item|person|patient|passenger|employee|student|loan|record|row|case|session)id$)"
)
_COUNTER_NAME = re.compile(
    r"(?:^|[\W_]|row|serial|s)(?:no|nr|num|number|#)\.?$|^(?:index|idx|row|obs|instant|row\W?_?names?)$"
    r"|^unnamed: \d+$",
    re.IGNORECASE,
)
_REFERENCE_NAME = re.compile(r"[a-z]Ref$|(?i:[\W_](?:ref|reference|key|code)$)")
_PANDAS_INDEX_NAME = re.compile(r"__index_level_\d+__|__null_dask_index__")


@dataclass
class ColumnProfiler:
    """Running statistics of a column's stored values."""

    filled: int = 0
    missing: int = 0
    levels: Counter[Any] = field(default_factory=Counter)
    """The levels and their counts, until there are too many for a category."""
    numbers: Floats = field(default_factory=lambda: np.empty(0))
    """The distinct numbers or instants, until there are more than are counted."""
    low: Any = None
    high: Any = None
    mean: float = 0
    whole: bool = True

    @property
    def distinct(self) -> int:
        return len(self.levels) + len(self.numbers)

    def add(self, values: pl.Series) -> None:
        self.missing += values.null_count()
        values = values.drop_nulls() if values.has_nulls() else values
        if not values.len():
            return
        self.filled += values.len()
        if values.dtype == pl.Float64:
            numbers = values.to_numpy()
            self._add_range(numbers, float(numbers.min()), float(numbers.max()))
            self.whole = self.whole and bool((numbers == np.rint(numbers)).all())
            with np.errstate(over="ignore", invalid="ignore"):
                self.mean += (float(numbers.mean()) - self.mean) * (len(numbers) / self.filled)
        elif values.dtype == pl.Datetime:
            self._add_range(values.to_physical().to_numpy(), values.min(), values.max())
        elif len(self.levels) <= MAX_LEVELS:
            self.levels.update(dict(values.alias("").value_counts().head(MAX_LEVELS + 1).iter_rows()))

    def _add_range(self, numbers: Floats, low: Any, high: Any) -> None:
        self.low = low if self.low is None else min(self.low, low)
        self.high = high if self.high is None else max(self.high, high)
        # In most columns the first few numbers already exceed the count, and the rest need not be sorted.
        for part in np.split(numbers, [2 * _COUNTED_NUMBERS]):
            if len(self.numbers) <= _COUNTED_NUMBERS and len(part):
                ordered = np.sort(np.concatenate([self.numbers, part]))
                is_new = np.append(True, ordered[1:] != ordered[:-1])
                self.numbers = ordered[is_new][: _COUNTED_NUMBERS + 1].copy()

    def profile(self, column: InferredColumn) -> ColumnProfile:
        """Returns the column's profile. What the stored values show may replace the column's notice."""
        conversion = column.conversion
        evidence = column.evidence
        profile = ColumnProfile(
            name=column.name,
            type=conversion.type,
            missing=self.missing,
            distinct=self.distinct,
            min=self.low,
            max=self.high,
            spelling=conversion.spelling,
        )
        if conversion.type == "number" and self.filled:
            profile.mean = self.mean if math.isfinite(self.mean) else None
            profile.whole = self.whole
            profile.identifier = self.whole and self._numbers_name_rows(column)
            profile.without_unit = evidence.count(CellForm.NUMBERS, "") if conversion.spelling.unit else 0
        if conversion.type in ("number", "boolean") and evidence.strings:
            profile.strings = _as_written(evidence.strings, conversion)
        if evidence.has_percentages:
            profile.percentages = True
            message = f"Column {quoted(column.name)} holds fractions shown in percent: 12% is 0.12."
            column.notice = Notice("percentages", message, (column.name,))
        if conversion.type == "category":
            self._describe_levels(profile, column)
        profile.identifier |= bool(_PANDAS_INDEX_NAME.fullmatch(column.name))
        return profile

    def _numbers_name_rows(self, column: InferredColumn) -> bool:
        """This goes by the column's name too, since 1, 2, 3 may as well be a dose or a day."""
        is_unique = self.filled > 1 and self.distinct >= min(self.filled, _COUNTED_NUMBERS)
        if _ID_NAME.search(column.name):
            return is_unique or self.distinct > FEW_LEVELS
        if _REFERENCE_NAME.search(column.name):
            return is_unique and self.distinct > FEW_LEVELS
        is_dense = self.filled <= self.high - self.low + 1 <= 2 * self.filled
        return is_unique and (column.is_unnamed or (is_dense and bool(_COUNTER_NAME.search(column.name))))

    def _describe_levels(self, profile: ColumnProfile, column: InferredColumn) -> None:
        """Tells a category from an identifier, from free text, and from numbers with slips among them."""
        distinct = self.distinct
        filled = self.filled
        most_levels = min(max(_MANY_LEVELS, filled / 2), max(FEW_LEVELS, NEARLY_ALL * filled), MAX_LEVELS)
        seldom_repeats = distinct > most_levels or distinct == filled >= _FEWEST_UNIQUE_ROWS
        stray = column.stray
        found = f"Column {quoted(column.name)} has {quoted(stray.value)} at {stray.place}" if stray else ""
        is_prose = False
        if _ID_NAME.search(column.name) or _PANDAS_INDEX_NAME.fullmatch(column.name):
            profile.identifier = distinct > FEW_LEVELS or distinct == filled > 1
        elif stray and self._is_nearly_numeric(column.evidence):
            profile.stray = stray
            message = (
                f"{found} among its numbers ({stray.count:,} such in all), so it was stored as text and "
                "cannot be trained on. Correct the file, or if that marks a missing value, set `na=` to it."
            )
            column.notice = Notice("nearly_numeric", message, (column.name,))
        elif seldom_repeats:
            is_prose = sum(map(has_several_words, self.levels)) > distinct / 2
            profile.identifier = distinct > NEARLY_ALL * min(filled, MAX_LEVELS) and not is_prose
        elif stray and 2 * column.evidence.count(CellForm.NUMBERS) >= filled:
            message = f"{found} among its numbers, so it is a category. If that marks a gap, set `na=` to it."
            column.notice = Notice("mixed_category", message, (column.name,))
        if profile.stray or seldom_repeats or column.is_text:
            profile.type = "text"
            profile.codes = not is_prose or column.is_text
        else:
            ranked = sorted(self.levels.items(), key=lambda level: (-level[1], level[0]))
            profile.levels = [Level(value=value, count=count) for value, count in ranked[:FEW_LEVELS]]

    def _is_nearly_numeric(self, evidence: ColumnEvidence) -> bool:
        share = evidence.count(CellForm.NUMBERS) / self.filled
        numbers = self.distinct - len(evidence.words) - len(evidence.markers)
        rarest_word = min(evidence.words.values(), default=0)
        is_scale = numbers <= _MOST_STEPS and rarest_word >= max(_FEWEST_STEP_ROWS, _STEP_SHARE * self.filled)
        has_slips = len(evidence.words) <= _MOST_SLIP_SPELLINGS and (2 * share >= 1 or numbers > FEW_LEVELS)
        return not is_scale and (share >= NEARLY_ALL or has_slips)


def _as_written(strings: Counter[str], conversion: Conversion) -> list[str]:
    """Returns each value's most frequent spelling, in the values' order, if those can serve as its labels."""
    texts = sorted(strings, key=lambda text: (strings[text], text))
    spellings = dict(zip(conversion.apply(Cells(pl.Series(texts))).to_list(), texts, strict=True))
    values = sorted(spellings.keys() - {None})
    labels = [spellings[value] for value in values]
    codes = np.arange(len(values))
    return labels if labels and (class_indices(Coded(codes, values), labels) == codes).all() else []
