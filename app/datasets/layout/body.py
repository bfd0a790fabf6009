"""Leaving out the rows below a header that are not data: blanks, repeats of the header, totals and notes."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median_high

import polars as pl

from app.datasets.cells import concatenate
from app.datasets.columns.conversion import Conversion
from app.datasets.formats.raw import RowBatch, quoted
from app.datasets.layout.head import Row, TableLayout, count_filled, is_word
from models.features.values import MARKS, Spelling, parse_amount, tidy

_FOOT_ROWS = 40  # Totals and notes are looked for among this many last rows.
# A total may differ by this share from the sum of its terms, as each was rounded when it was written.
_ROUNDING = 2e-3
_TERMS_BY_CHANCE = 2  # A number may equal the sum of so few others by chance.
# A lone cell is a sentence if it has this many words more than any other in its column.
_EXTRA_WORDS_OF_A_SENTENCE = 3

_TOTAL = re.compile(r"(?i)^\s*((grand |sub)?totals?:?|sum:?|summe|gesamt|합계|총계|合計|合计)\s*$")
_LETTER = r"[^\W\d_]"
_REMARK = re.compile(rf"^[*#(©†].*{_LETTER}|{_LETTER}:( |$)")


@dataclass(frozen=True)
class DataRows:
    """In doubt, a row is data: Total is also a brand."""

    walk_all: Callable[[], Iterator[RowBatch]]
    """Walks every row below the header. It is called a second time only to check a total."""
    layout: TableLayout
    na: tuple[str, ...]

    def walk(self) -> Iterator[RowBatch]:
        previous = None
        for batch in map(self._without_fillers, self.walk_all()):
            if previous and len(batch.places) < _FOOT_ROWS:  # A footer is told by the rows above it.
                columns = list(map(concatenate, zip(previous.columns, batch.columns, strict=True)))
                batch = RowBatch(batch.names, columns, [*previous.places, *batch.places])
            elif previous:
                yield previous
            previous = batch if batch.places else None
        if previous:
            yield self._without_footer(previous)

    def _without_fillers(self, batch: RowBatch) -> RowBatch:
        is_blank = pl.repeat(True, len(batch.places), eager=True)
        is_header = is_blank & self.layout.header
        for name, column in zip(batch.names, batch.columns, strict=True):
            text = column.as_text().str.strip_chars().fill_null("")
            is_blank &= text == ""
            is_header &= text == name
            if not (is_blank.any() or is_header.any()):
                return batch
        return batch.filter(~is_blank & ~is_header)

    def _without_footer(self, batch: RowBatch) -> RowBatch:
        if not any(is_word(tidy(column.text[-1] or "")) for column in batch.columns):
            return batch
        tail = [column[-_FOOT_ROWS:].as_text().fill_null("").to_list() for column in batch.columns]
        rows = [list(map(tidy, row)) for row in zip(*tail, strict=True)]
        places = batch.places[-_FOOT_ROWS:]
        kept = len(rows)
        while kept > 1 and self._ends_with_footer(rows[:kept], places[:kept]):
            kept -= 1
        if kept == len(rows):
            return batch
        first = f"from line {places[kept]}: {quoted(' '.join(filter(None, rows[kept])))}"
        self.layout.warnings["footer_skipped"] = (
            f"The totals or notes below the table were left out, {first}."
        )
        return batch.filter(pl.Series(batch.places) < places[kept])

    def _ends_with_footer(self, rows: Sequence[Row], places: Sequence[int]) -> bool:
        *above, row = rows
        position = next((at for at, cell in enumerate(row) if cell), 0)
        first = row[position]
        if not is_word(first) or any(other[position] == first for other in above):
            return False
        words = [other[position] for other in above if count_filled(other) > 1 and is_word(other[position])]
        if count_filled(row) > 1:
            return bool(_TOTAL.match(first)) and (not words or self._is_total(row, position, places[-1]))
        if median_high(map(count_filled, above)) <= 1 or not re.search(_LETTER, first):
            return False
        # A lone cell is a note only if it is unlike its column. Otherwise it is a row with gaps.
        is_remark = bool(_REMARK.search(first)) and not any(map(_REMARK.search, words))
        most_words = max((len(cell.split()) for cell in words), default=0)
        is_sentence = len(first.split()) >= most_words + _EXTRA_WORDS_OF_A_SENTENCE
        return is_remark or is_sentence or _is_set_apart(rows, places)

    def _is_total(self, row: Row, label: int, place: int) -> bool:
        if self._adds_up(row, label, place):
            return True
        self.layout.warnings["total_kept"] = (
            f"Line {place} is called {quoted(row[label])}, but does not hold the columns' sums, "
            "so it was kept. If it is no row of data, delete it."
        )
        return False

    def _adds_up(self, row: Row, label: int, place: int) -> bool:
        """Tells whether a row holds the sums of the rows above its place, with either decimal mark.

        Some of its numbers may be averages, so most will do, or one with too many terms to be chance.
        """
        stated = {
            (at, mark): amount
            for at, cell in enumerate(row)
            for mark in MARKS
            if (amount := parse_amount(cell, mark, any_unit=True)) and amount.number
        }
        sums = dict.fromkeys(stated, 0.0)
        terms: Counter[tuple[int, str]] = Counter()
        for batch in self.walk_all():
            is_subtotal = batch.columns[label].text.str.contains(_TOTAL.pattern).fill_null(False)
            counted = ((pl.Series(batch.places, dtype=pl.Int64) < place) & ~is_subtotal).arg_true()
            for (at, mark), amount in stated.items():
                cells = batch.columns[at][counted]
                spelling = Spelling(mark, self.na, amount.unit or _first_unit(cells.text))
                numbers = Conversion("number", spelling).apply(cells)
                sums[at, mark] += float(numbers.sum())
                terms[at, mark] += int((numbers != 0).sum())
        right = [
            key for key, total in stated.items() if math.isclose(total.number, sums[key], rel_tol=_ROUNDING)
        ]
        are_most_right = 2 * len({at for at, _ in right}) > len({at for at, _ in stated})
        return are_most_right or any(terms[key] > _TERMS_BY_CHANCE for key in right)


def _first_unit(text: pl.Series) -> str:
    """A total may be written without the unit that its terms have."""
    cells = text.drop_nulls().head(_FOOT_ROWS)
    amounts = (parse_amount(tidy(cell), mark, any_unit=True) for cell in cells for mark in MARKS)
    return next((amount.unit for amount in amounts if amount and amount.unit), "")


def _is_set_apart(rows: Sequence[Row], places: Sequence[int]) -> bool:
    """Tells whether a blank line, the first among these rows, follows the last row of several cells."""
    last = max(at for at, row in enumerate(rows) if count_filled(row) > 1)
    return last > 0 and places[last] - places[0] == last and places[-1] - places[0] >= len(places)
