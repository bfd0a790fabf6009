"""Whether a row that is called a total is one. Total is also a brand, and a kind of eclipse."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from app.datasets.columns.cells import tidy_cells
from app.datasets.columns.reading import ColumnReading
from app.datasets.formats.layout.head import Row
from app.datasets.formats.source import Batch
from models.values import MARKS, Spelling, parse_amount, tidy

TOTAL = re.compile(r"(?i)^\s*((grand |sub)?totals?:?|sum:?|summe|gesamt|합계|총계|合計|合计)\s*$")
_ROUNDING = 2e-3


def adds_up(
    tail: Sequence[Row], label: int, place: int, batches: Iterator[Batch], na: tuple[str, ...]
) -> bool:
    """Whether the last row of `tail` holds the sums of the rows above its `place`, subtotals aside.

    Some of its numbers may be averages, so most will do, or one with too many terms to be chance.
    """
    stated = {
        (at, Spelling(decimal=mark, unit=_unit(tail, at), na=na)): amount.number
        for at, cell in enumerate(tail[-1])
        for mark in MARKS
        if (amount := parse_amount(tidy(cell), mark)) and amount.number
    }
    sums, terms = dict.fromkeys(stated, 0.0), Counter[int]()
    for batch in batches:
        is_total = batch.columns[label].cast(pl.String).str.contains(TOTAL.pattern).fill_null(False)
        counted = (pl.Series(batch.places, dtype=pl.Int64) < place) & ~is_total
        found: dict[int, int] = {}
        for at, spelling in stated:
            numbers = (
                ColumnReading("number", spelling).apply(tidy_cells(batch.columns[at].filter(counted))).series
            )
            sums[at, spelling] += float(numbers.sum())
            found[at] = max(found.get(at, 0), int((numbers != 0).sum()))
        terms.update(found)
    right = {key[0] for key, total in stated.items() if math.isclose(total, sums[key], rel_tol=_ROUNDING)}
    return 2 * len(right) > len(terms) or any(terms[at] > 2 for at in right)


def _unit(rows: Sequence[Row], at: int) -> str:
    amounts = (parse_amount(tidy(row[at]), mark) for row in rows for mark in MARKS)
    return next((amount.unit for amount in amounts if amount and amount.unit), "")
