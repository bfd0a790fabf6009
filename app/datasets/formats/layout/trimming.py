"""Rows within a table's bounds that are not its data."""

import re
from collections.abc import Callable, Iterator, Sequence
from statistics import median_high
from typing import TypeAlias

import polars as pl

from app.datasets.formats.layout.head import Layout, Row, filled, is_word
from app.datasets.formats.layout.totals import TOTAL, adds_up
from app.datasets.formats.source import Batch, quoted
from models.errors import Notice
from models.values import tidy

_FOOT_ROWS = 40
_LETTER = r"[^\W\d_]"
_NOTE = re.compile(rf"^[*#(©†].*{_LETTER}|{_LETTER}:( |$)")

_SumCheck: TypeAlias = Callable[[Sequence[Row], int, int], bool]


def table_rows(
    walk: Callable[[], Iterator[Batch]], layout: Layout, na: Sequence[str], notices: dict[str, Notice]
) -> Iterator[Batch]:
    """The batches without blank rows, repeats of the header, or totals and notes at the foot.

    The table is walked a second time only to check a total.
    """

    def is_sum(tail: Sequence[Row], label: int, place: int) -> bool:
        if adds_up(tail, label, place, walk(), tuple(na)):
            return True
        message = (
            f"Line {place} is called {quoted(tail[-1][label])}, but does not hold the columns' sums, "
            "so it was kept. If it is no row of data, delete it."
        )
        notices["total_kept"] = Notice("total_kept", message)
        return False

    held = None
    for batch in walk():
        batch = _without_fillers(batch, layout)
        if batch.places:
            if held:
                yield held
            held = batch
    if held:
        yield _without_footer(held, is_sum, notices)


def _without_fillers(batch: Batch, layout: Layout) -> Batch:
    blank = pl.repeat(True, len(batch.places), eager=True)
    repeat = blank & layout.header
    for name, column in zip(batch.names, batch.columns, strict=True):
        if column.dtype == pl.String:
            text = column.str.strip_chars().fill_null("")
            blank, repeat = blank & (text == ""), repeat & (text == name)
        else:
            blank, repeat = blank & column.is_null(), repeat & column.is_null() & (not name)
        if not (blank.any() or repeat.any()):
            return batch
    keep = ~(blank | repeat)
    places = pl.Series(batch.places).filter(keep).to_list()
    return Batch(batch.names, [column.filter(keep) for column in batch.columns], places)


def _without_footer(batch: Batch, is_sum: _SumCheck, notices: dict[str, Notice]) -> Batch:
    if not any(column.dtype == pl.String and is_word(tidy(column[-1] or "")) for column in batch.columns):
        return batch
    tail = [[cell or "" for cell in column.tail(_FOOT_ROWS).cast(pl.String)] for column in batch.columns]
    rows, places = list(zip(*tail, strict=True)), batch.places[-_FOOT_ROWS:]
    kept = len(rows)
    while kept > 1 and _is_footer(rows[:kept], places[:kept], is_sum):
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


def _is_footer(rows: Sequence[Row], places: Sequence[int], is_sum: _SumCheck) -> bool:
    """Whether the last of these rows shows itself to be no data. In doubt, it is data."""
    *above, row = rows
    position, first = next((at, tidy(cell)) for at, cell in enumerate(row) if cell.strip())
    if not is_word(first) or any(tidy(other[position]) == first for other in above):
        return False
    if median_high(map(filled, above)) == 1 == filled(row):
        return False
    words = [cell for other in above if filled(other) > 1 and is_word(cell := tidy(other[position]))]
    if TOTAL.match(first) and filled(row) > 1:
        return not words or is_sum(rows, position, places[-1])
    if filled(row) > 1 or not re.search(_LETTER, first):
        return False
    # A lone cell is a remark only if it is unlike its column: otherwise it is a row with gaps.
    is_marked = bool(_NOTE.search(first)) and not any(map(_NOTE.search, words))
    is_sentence = len(first.split()) > 2 + max((len(cell.split()) for cell in words), default=0)
    return is_marked or is_sentence or _is_set_apart(rows, places)


def _is_set_apart(rows: Sequence[Row], places: Sequence[int]) -> bool:
    """Whether a blank line, the first among these rows, follows the last that has several cells."""
    last = max(at for at, row in enumerate(rows) if filled(row) > 1)
    return last > 0 and places[last] - places[0] == last and places[-1] - places[0] >= len(places)
