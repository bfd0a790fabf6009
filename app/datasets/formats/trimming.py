"""Rows within a table's bounds that are not its data."""

import re
from collections.abc import Iterator, Sequence
from statistics import median_high

import polars as pl

from app.datasets.formats.layout import Layout, Row, filled, is_value, is_word
from app.datasets.formats.source import Batch, quoted
from models.errors import Notice
from models.values import tidy

_FOOT_ROWS = 40
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe|gesamt|합계|총계|合計|合计", re.IGNORECASE)


def table_rows(batches: Iterator[Batch], layout: Layout, notices: dict[str, Notice]) -> Iterator[Batch]:
    """The batches without blank rows, repeats of the header, or totals and notes at the foot."""
    held = None
    for batch in batches:
        batch = _without_fillers(batch, layout)
        if batch.places:
            if held:
                yield held
            held = batch
    if held:
        yield _without_footer(held, notices)


def _without_fillers(batch: Batch, layout: Layout) -> Batch:
    blank = pl.repeat(True, len(batch.places), eager=True)
    repeat = blank & layout.header
    for name, column in zip(batch.names, batch.columns, strict=True):
        if column.dtype == pl.String:
            text = column.str.strip_chars().fill_null("")
            blank, repeat = blank & (text == ""), repeat & (text == name)
        else:
            blank, repeat = blank & column.is_null(), repeat & False
        if not (blank.any() or repeat.any()):
            return batch
    keep = ~(blank | repeat)
    places = pl.Series(batch.places).filter(keep).to_list()
    return Batch(batch.names, [column.filter(keep) for column in batch.columns], places)


def _without_footer(batch: Batch, notices: dict[str, Notice]) -> Batch:
    if not any(column.dtype == pl.String and is_word(tidy(column[-1] or "")) for column in batch.columns):
        return batch
    tail = [column.tail(_FOOT_ROWS).cast(pl.String).fill_null("").to_list() for column in batch.columns]
    rows = list(zip(*tail, strict=True))
    kept = len(rows)
    while kept > 1 and _is_footer(rows[kept - 1], rows[: kept - 1]):
        kept -= 1
    if kept == len(rows):
        return batch
    stop = len(batch.places) - len(rows) + kept
    notices["footer_skipped"] = Notice(
        "footer_skipped",
        f"The totals or notes below the table were left out, from line {batch.places[stop]}: "
        f"{quoted(' '.join(filter(None, rows[kept])))}.",
    )
    return Batch(batch.names, [column.head(stop) for column in batch.columns], batch.places[:stop])


def _is_footer(row: Row, above: Sequence[Row]) -> bool:
    position, first = next((at, tidy(cell)) for at, cell in enumerate(row) if cell.strip())
    if not is_word(first) or any(tidy(other[position]) == first for other in above):
        return False
    if _TOTAL.fullmatch(first):
        return True
    usual = median_high(map(filled, above))
    if filled(row) > 1 or usual == 1:
        return False
    # A lone cell is a remark only if it is unlike its column: otherwise it is a row with gaps.
    column = [tidy(other[position]) for other in above if filled(other) > 1]
    if not any(map(is_word, column)):
        return any(map(is_value, column)) or " " in first
    return usual > 2 and " " in first and (len(first.split()) > 2 or not first.replace(" ", "").isalnum())
