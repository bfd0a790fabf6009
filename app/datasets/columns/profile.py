"""A summary of each stored column, which also tells features from identifiers and free text."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from app.datasets.columns.cells import MAX_LEVELS, Cells
from app.datasets.columns.evidence import Evidence
from app.datasets.columns.kinds import NUMBERS
from app.datasets.columns.reading import ColumnReading
from app.datasets.columns.verdict import Verdict
from app.datasets.formats.source import quoted
from app.datasets.schemas import ColumnProfile, Level, Stray
from models.arrays import Floats
from models.columns import Coded
from models.errors import Notice
from models.labels import class_indices

_COUNTED = 1_000
_FEW = 20
_MANY = 100
_ID_NAME = re.compile(
    r"[a-z](?:Id|ID)$|(?i:(?:^|[\W_])(?:id|uuid|guid|identifier)$|^id[\W_]|^(?:user|cust|customer|client|account|member"
    r"|order|product|item|person|patient|passenger|employee|student|loan|record|row|case|session)id$)"
)
_COUNTER_NAME = re.compile(
    r"(?:^|[\W_]|row|serial|s)(?:no|nr|num|number|#)\.?$|^(?:index|idx|row|obs|instant|row\W?_?names?)$"
    r"|^unnamed: \d+$|^__index_level_\d__$",
    re.IGNORECASE,
)
_REFERENCE_NAME = re.compile(r"[a-z]Ref$|(?i:[\W_](?:ref|reference|key|code)$)")


@dataclass
class Summary:
    filled: int = 0
    values: Counter[Any] = field(default_factory=Counter)
    """Levels and their counts, up to a limit."""
    seen: Floats = field(default_factory=lambda: np.empty(0))
    """Distinct numbers or instants, up to a limit."""
    low: Any = None
    high: Any = None
    mean: float = 0
    whole: bool = True

    def add(self, cells: Cells) -> None:
        series = cells.series.drop_nulls() if cells.series.has_nulls() else cells.series
        if not series.len():
            return
        self.filled += series.len()
        if series.dtype == pl.Float64:
            self._add_numbers(series.to_numpy())
        elif series.dtype == pl.Datetime:
            self._list(series.to_physical().to_numpy())
            self._widen(series.min(), series.max())
        elif len(self.values) <= MAX_LEVELS:
            self.values.update(cells.tally.as_dict())

    @property
    def distinct(self) -> int:
        return len(self.values) + len(self.seen)

    def _list(self, numbers: Floats) -> None:
        for part in numbers[: 2 * _COUNTED], numbers[2 * _COUNTED :]:
            if len(self.seen) <= _COUNTED and len(part):
                ordered = np.sort(np.concatenate([self.seen, part]))
                self.seen = ordered[np.append(True, ordered[1:] != ordered[:-1])][: _COUNTED + 1].copy()

    def _add_numbers(self, numbers: Floats) -> None:
        self._list(numbers)
        self.whole = self.whole and bool((numbers == np.rint(numbers)).all())
        self._widen(float(numbers.min()), float(numbers.max()))
        with np.errstate(over="ignore", invalid="ignore"):
            self.mean += (float(numbers.mean()) - self.mean) * (len(numbers) / self.filled)

    def _widen(self, low: Any, high: Any) -> None:
        self.low, self.high = (low, high) if self.low is None else (min(self.low, low), max(self.high, high))


def profile(
    name: str, unnamed: bool, rows: int, summary: Summary, verdict: Verdict, evidence: Evidence
) -> tuple[ColumnProfile, Notice | None]:
    """`unnamed` is for a column that the header passes over."""
    reading = verdict.reading
    column = ColumnProfile(
        name=name,
        type="category" if reading.type == "level" else reading.type,
        missing=rows - summary.filled,
        distinct=summary.distinct,
        spelling=reading.spelling,
    )
    if reading.type in ("number", "datetime"):
        column.min, column.max = summary.low, summary.high
    if reading.type == "number" and summary.filled:
        column.mean = summary.mean if math.isfinite(summary.mean) else None
        column.whole = summary.whole
        column.identifier = summary.whole and _numbers_name_rows(name, unnamed, summary)
    if reading.type in ("number", "boolean") and evidence.strings:
        column.strings = _as_written(evidence.strings, reading)
    notice = _describe_levels(column, summary, verdict, evidence) if reading.type == "level" else None
    return column, notice or verdict.notice


def _as_written(strings: Counter[str], reading: ColumnReading) -> list[str]:
    """Each value's most frequent spelling, in the values' order, if the values are known by those again."""
    texts = sorted(strings, key=lambda text: (strings[text], text))
    spellings = dict(zip(reading.apply(Cells(pl.Series(texts))).series.to_list(), texts, strict=True))
    values = sorted(spellings.keys() - {None})
    labels, codes = [spellings[value] for value in values], np.arange(len(values))
    return labels if labels and (class_indices(Coded(codes, values), labels) == codes).all() else []


def _numbers_name_rows(name: str, unnamed: bool, summary: Summary) -> bool:
    """Going by the name too, since 1, 2, 3 may as well be a dose or a day."""
    distinct = summary.distinct
    unique = summary.filled > 1 and distinct >= min(summary.filled, _COUNTED)
    if _ID_NAME.search(name):
        return unique or distinct > _FEW
    if _REFERENCE_NAME.search(name):
        return unique and distinct > _FEW
    is_dense = summary.filled <= summary.high - summary.low + 1 <= 2 * summary.filled
    return unique and (unnamed or (is_dense and bool(_COUNTER_NAME.search(name))))


def _describe_levels(
    column: ColumnProfile, summary: Summary, verdict: Verdict, evidence: Evidence
) -> Notice | None:
    distinct, filled = summary.distinct, summary.filled
    is_unique = distinct > 0.9 * min(filled, MAX_LEVELS)
    is_scattered = (
        distinct > min(max(_MANY, filled / 2), MAX_LEVELS)
        or distinct > max(_FEW, 0.9 * filled)
        or distinct == filled >= 10
    )
    is_prose = sum(" " in value for value in summary.values) > distinct / 2
    named_id = bool(_ID_NAME.search(column.name))
    notice = None
    if verdict.stray and not named_id:
        notice = _weigh_strays(column, verdict.stray, filled, evidence, is_scattered)
    if named_id:
        column.identifier = distinct > _FEW or distinct == filled > 1
    else:
        column.identifier = is_scattered and is_unique and not is_prose and not column.stray
    if column.stray or is_scattered or verdict.is_text:
        column.type = "text"
    else:
        ranked = sorted(summary.values.items(), key=lambda level: (-level[1], level[0]))
        column.levels = [Level(value=value, count=count) for value, count in ranked[:_FEW]]
    return notice


def _weigh_strays(
    column: ColumnProfile, stray: Stray, filled: int, evidence: Evidence, is_scattered: bool
) -> Notice | None:
    """Numbers mixed with words are numbers with mistakes, a scale such as 0, 1, 2, 3+, or codes."""
    words, share = evidence.words, evidence.total(NUMBERS) / filled
    numbers = column.distinct - len(words) - len(evidence.markers)
    is_scale = numbers <= 10 and min(words.values(), default=0) >= max(3, filled / 50)
    found = f"Column {quoted(column.name)} has {quoted(stray.value)} at {stray.place} among its numbers"
    if not is_scale and (share >= 0.9 or (len(words) <= 5 and (share >= 0.5 or numbers > _FEW))):
        column.stray = stray
        message = (
            f"{found} ({stray.count:,} such in all), so it was stored as text and cannot be trained on. "
            "Correct the file, or if that marks a missing value, upload again with `na=` set to it."
        )
        return Notice("nearly_numeric", message, (column.name,))
    if share >= 0.5 and not is_scattered:
        message = f"{found}, so it is a category. If that marks a missing value, set `na=` to it."
        return Notice("mixed_category", message, (column.name,))
    return None
