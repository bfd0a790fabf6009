"""Where the table is, among the lines of a text file or the rows of a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high
from typing import TypeAlias

from app.datasets.formats.source import quoted
from app.datasets.schemas import ReadOptions
from models.errors import Notice, Refusal
from models.values import Spelling, is_missing, is_number, tidy

Row: TypeAlias = Sequence[str]

HEAD_ROWS = 200
"""How many rows the layout is found from. Types are not: they come from every row."""

_PLAIN = re.compile(r"-?\d{1,20}\.?\d*")  # Most values, and far quicker to tell.
_DATE_OR_TRUTH = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?|true|false", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    start: int
    """The index of the table's first row, which may be its header."""
    header: bool
    names: list[str]
    """One for each cell of a row; empty where a column has none."""
    body: int
    """The index of the first row of data."""
    notices: dict[str, Notice]


def find_layout(head: Sequence[Row], options: ReadOptions) -> Layout:
    rows = [[tidy(cell) for cell in row] for row in head]
    used = [row for row in rows if any(row)]
    if not used:
        raise Refusal("empty_table", "The file holds no table: it is empty, or all its lines are blank.")
    typed = _typed_columns(used[len(used) // 2 :])
    start = rows.index(used[0]) if options.skip is not None else _find_start(rows, typed)
    below = [row for row in rows[start + 1 :] if any(row)]
    header = _is_header(rows[start], below, typed) if options.header is None else options.header
    units = rows[start + 1] if header and len(below) > 2 and _are_units(rows[start + 1], typed) else []
    names = _names(rows[start], below) if header else [""] * max(map(len, [rows[start], *below]))
    notices = _notices(rows[:start], units, header, options)
    return Layout(start, header, names, start + header + bool(units), notices)


def _names(header: Row, below: Sequence[Row]) -> list[str]:
    width = Counter(map(len, below or [header])).most_common(1)[0][0]
    # NumPy writes its header as a comment.
    first = [] if header[0] == "#" and len(header) == width + 1 else [header[0].removeprefix("# ")]
    names = [_unquoted(name) for name in (*first, *header[1:])]
    used = max((at + 1 for row in (names, *below) for at, cell in enumerate(row) if cell), default=0)
    return (names + [""] * width)[: max(width, min(used, len(names)))]


def _are_units(row: Row, typed: set[int]) -> bool:
    """Whether a row holds no value, and over the columns of values a known unit, dashes or several words."""
    words = {row[at] for at in typed if at < len(row) and is_word(row[at])}
    marked = (word.startswith(("(", "[", "---", "--+", "===")) or is_number(f"1.5 {word}") for word in words)
    return not any(map(is_value, row)) and (len(words) > 1 or any(marked))


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or a truth value, which a name seldom is."""
    return bool(_PLAIN.fullmatch(cell) or _DATE_OR_TRUTH.fullmatch(cell)) or is_number(cell)


def is_word(cell: str) -> bool:
    return not is_missing(cell, Spelling()) and not is_value(cell)


def filled(row: Row) -> int:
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
    usual = median_high(filled(row) for row in rows if any(row))
    width = median_high(len(row) for row in rows if any(row))
    best: tuple[bool, int, int, int] | None = None
    section = 0
    for index, row in enumerate(rows):
        section += not any(row)
        # A name may be missing over the row labels, but a title starts at the left.
        count = filled(row) + (len(row) == 2 == usual and not row[0])
        if not any(row) or count * 2 <= usual:
            continue
        if _is_comment(row) and (count < usual or _header_follows(rows[index:], typed)):
            continue
        cells = [row[position] for position in typed if position < len(row)]
        values, words = sum(map(is_value, cells)), sum(map(is_word, cells))
        if (values > words and not _heads_preamble(rows[index:], typed)) or (not typed and count >= usual):
            return -best[3] if best and (typed or best[1] >= usual) else index
        if words and words >= values:
            # The fitting row with most different words; of equals, the first after the last blank row.
            repeats = filled(row) - len(set(row) - {""})
            best = max(
                best or (False, 0, 0, 0), (filled(row) <= width, min(count - repeats, width), section, -index)
            )
    return -best[3] if best else next(index for index, row in enumerate(rows) if any(row))


def _is_comment(row: Row) -> bool:
    return row[0].startswith("# ")


def _header_follows(rows: Sequence[Row], typed: set[int]) -> bool:
    """Whether the first row past the comments has a word over every column of values."""
    row = next((row for row in rows if any(row) and not _is_comment(row)), ())
    return bool(typed) and all(row) and all(at < len(row) and is_word(row[at]) for at in typed)


def _heads_preamble(rows: Sequence[Row], typed: set[int]) -> bool:
    """Whether these rows start with details such as `Rows,40`, parted by a blank row from a header."""
    for above, row in pairwise(rows[:12]):
        if filled(above) > 2:
            return False
        if not any(above) and any(row):
            return filled(row) > 1 and all(at < len(row) and is_word(row[at]) for at in typed)
    return False


def _is_header(row: Row, below: Sequence[Row], typed: set[int]) -> bool:
    over_values = [row[position] for position in sorted(typed) if position < len(row)]
    if not below or any(map(is_word, over_values)):
        return True
    columns = {at: [other[at] for other in below if at < len(other)] for at, cell in enumerate(row) if cell}
    if any(
        _DATE_OR_TRUTH.fullmatch(row[at]) and all(map(is_number, columns[at]))
        for at in typed & columns.keys()
    ):
        return True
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


def _notices(above: Sequence[Row], units: Row, header: bool, options: ReadOptions) -> dict[str, Notice]:
    notices = []
    if titles := [" ".join(filter(None, row)) for row in above if any(row)]:
        message = (
            f"The {len(above)} line(s) above the table were left out, starting with {quoted(titles[0])}. "
            "If the table starts elsewhere, set `skip=` to the number of lines above it."
        )
        notices.append(Notice("lines_skipped", message))
    if units:
        message = f"The row below the header was taken for units, and left out: {quoted(' '.join(units))}."
        notices.append(Notice("units_skipped", message))
    if not header and options.header is None and not options.names:
        message = (
            "The first row looks like data, so the columns are called column_1, column_2 and so on. "
            "Name them with `names=`, or set `header=true` if that row does hold the names."
        )
        notices.append(Notice("no_header", message))
    return {notice.code: notice for notice in notices}
