"""Where the table is, among the lines of a text file or the rows of a sheet."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high
from typing import TypeAlias

import polars as pl

from app.datasets.formats.source import Batch, quoted
from app.datasets.schemas import ReadOptions
from models.errors import Notice, Refusal
from models.values import Spelling, is_missing, parse_amount, tidy

Row: TypeAlias = Sequence[str]

HEAD_ROWS = 200
"""How many rows the layout is found from. Types are not: they come from every row."""

_FOOT_ROWS = 40
_DATE_OR_TRUTH = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?|true|false", re.IGNORECASE)
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe|gesamt|합계|총계|合計|合计", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    start: int
    """The index of the table's first row, which may be its header."""
    header: bool
    names: list[str]
    """One for each cell of a row; empty where a column has none."""
    notices: dict[str, Notice]

    @property
    def body(self) -> int:
        return self.start + self.header


def find_layout(head: Sequence[Row], options: ReadOptions) -> Layout:
    rows = [[tidy(cell) for cell in row] for row in head]
    filled = [row for row in rows if any(row)]
    if not filled:
        raise Refusal("empty_table", "The file holds no table: it is empty, or all its lines are blank.")
    typed = _typed_columns(filled[len(filled) // 2 :])
    start = rows.index(filled[0]) if options.skip is not None else _find_start(rows, typed)
    below = [row for row in rows[start + 1 :] if any(row)]
    header = _is_header(rows[start], below, typed) if options.header is None else options.header
    width = Counter(len(row) for row in below or [rows[start]]).most_common(1)[0][0]
    if header:
        names = [_unquoted(name) for name in rows[start]]
        names += [""] * (width - len(names))
    else:
        names = [""] * max(len(row) for row in [rows[start], *below])
    while len(names) > width and not names[-1] and not any(any(row[len(names) - 1 :]) for row in below):
        names.pop()
    return Layout(start, header, names, _notices(rows[:start], header, options))


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or a truth value, which a name seldom is."""
    return bool(parse_amount(cell, ".") or parse_amount(cell, ",") or _DATE_OR_TRUTH.fullmatch(cell))


def _is_word(cell: str) -> bool:
    return not is_missing(cell, Spelling()) and not is_value(cell)


def _count(row: Row) -> int:
    return sum(map(bool, row))


def _typed_columns(rows: Sequence[Row]) -> set[int]:
    """The columns that hold more values than words."""
    votes: Counter[int] = Counter()
    for row in rows[:: len(rows) // 10 + 1]:
        for position, cell in enumerate(row):
            if not is_missing(cell, Spelling()):
                votes[position] += 1 if is_value(cell) else -1
    return set(+votes)


def _find_start(rows: Sequence[Row], typed: set[int]) -> int:
    """The first row that belongs to the table rather than to a title or a list of export details."""
    usual = median_high(_count(row) for row in rows if any(row))
    best: tuple[int, int, int] | None = None
    section = 0
    for index, row in enumerate(rows):
        section += not any(row)
        # A name may be missing over the row labels, but a title starts at the left.
        count = _count(row) + (len(row) == 2 == usual and not row[0])
        if not any(row) or count * 2 <= usual or (usual > 1 and row[0].startswith("# ") and count < usual):
            continue
        cells = [row[position] for position in typed if position < len(row)]
        values, words = sum(map(is_value, cells)), sum(map(_is_word, cells))
        if (values > words and not _heads_preamble(rows[index:], typed)) or (not typed and count >= usual):
            return -best[2] if best and (typed or best[0] >= usual) else index
        if words and words >= values:
            # The fullest row of words; of equals, the first after the last blank row.
            best = max(best or (0, 0, 0), (min(count, usual), section, -index))
    return -best[2] if best else next(index for index, row in enumerate(rows) if any(row))


def _heads_preamble(rows: Sequence[Row], typed: set[int]) -> bool:
    """Whether these rows start with details such as `Rows,40`, parted by a blank row from a header."""
    for above, row in pairwise(rows[:12]):
        if _count(above) > 2:
            return False
        if not any(above) and any(row):
            return _count(row) > 1 and all(at < len(row) and _is_word(row[at]) for at in typed)
    return False


def _is_header(row: Row, below: Sequence[Row], typed: set[int]) -> bool:
    over_values = [row[position] for position in sorted(typed) if position < len(row)]
    if not below or any(map(_is_word, over_values)):
        return True
    columns = {at: [other[at] for other in below if at < len(other)] for at, cell in enumerate(row) if cell}
    recurs = [row[at] in cells for at, cells in columns.items() if at not in typed]
    if not any(map(is_value, over_values)):
        return sum(recurs) * 2 <= len(recurs)
    # The names may be numbers too: years, wavelengths, or 0, 1, 2.
    if any(recurs):
        return False
    numbers = [int(cell) for cell in over_values if cell.isdecimal() and len(cell) < 10]
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if len(steps) != 1 or min(steps) < 1 or len(numbers) < sum(map(bool, over_values)):
        return False
    is_new = all(row[at] not in cells for at, cells in columns.items() if row[at] not in ("0", "1"))
    return is_new and (
        len(numbers) > 3 or 1900 <= numbers[0] <= 2100 or (numbers[0] == 0 and len(numbers) > 2)
    )


def _unquoted(name: str) -> str:
    return name[1:-1] if len(name) > 1 and name[0] == name[-1] == "'" else name


def _notices(above: Sequence[Row], header: bool, options: ReadOptions) -> dict[str, Notice]:
    notices = []
    if titles := [" ".join(filter(None, row)) for row in above if any(row)]:
        message = (
            f"The {len(above)} line(s) above the table were left out, starting with {quoted(titles[0])}. "
            "If the table starts elsewhere, set `skip=` to the number of lines above it."
        )
        notices.append(Notice("lines_skipped", message))
    if not header and options.header is None and not options.names:
        message = (
            "The first row looks like data, so the columns are called column_1, column_2 and so on. "
            "Name them with `names=`, or set `header=true` if that row does hold the names."
        )
        notices.append(Notice("no_header", message))
    return {notice.code: notice for notice in notices}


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
    if not any(column.dtype == pl.String and _is_word(tidy(column[-1] or "")) for column in batch.columns):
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
    if not _is_word(first) or any(tidy(other[position]) == first for other in above):
        return False
    if _TOTAL.fullmatch(first):
        return True
    # A lone remark, in a table whose rows are otherwise well filled or start with a value.
    usual = median_high(map(_count, above))
    starts_with_value = all(not _is_word(tidy(other[position])) for other in above if _count(other) > 1)
    return _count(row) == 1 and (usual > 2 or (usual == 2 and starts_with_value))
