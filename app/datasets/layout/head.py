"""Finding where a table starts, and its names, from its first rows. In doubt, a row is kept as data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile, pairwise, zip_longest
from operator import not_
from statistics import median_high
from typing import TypeAlias

from app.datasets.formats.raw import quoted
from app.datasets.schemas import ReadOptions
from models.errors import Refusal
from models.features.values import Spelling, is_common_unit, is_missing, is_number, tidy

Row: TypeAlias = Sequence[str]

HEAD_ROWS = 200  # The layout is found from this many rows. Types are not: they come from every row.
_VOTING_ROWS = 10  # So many rows are enough to tell which columns hold values, and keep a wide table quick.
_MOST_PREAMBLE_ROWS = 12  # A list of export details, such as `Rows,40`, is looked for among this many rows.
_YEARS = range(1900, 2101)

_PLAIN_NUMBER = re.compile(r"-?\d{1,20}\.?\d*")  # Most values are, and this is far quicker to tell.
_DATE_OR_TRUTH = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?|true|false", re.IGNORECASE)
# These may stand below a name: a word in brackets, a rule, a unit such as mg/L or days, or a question.
_CAPTION = re.compile(
    r"\(.+\)|\[.+\]|[-+=:]{3,}|[^\W\d]+\d?/[^\W\d]+\^?\d?|(°|deg).?|pp[mb]|years|days|hours|seconds|.+ .+\?"
)


@dataclass(frozen=True)
class TableLayout:
    start: int
    """The index of the table's first row, which may be its header."""
    header: bool
    names: list[str]
    """There is one for each cell of a row, which is empty where a column has none."""
    body: int
    """The index of the first row of data."""
    warnings: dict[str, str]
    """These messages are keyed by code. Whoever reads the rows adds to them."""


def find_layout(head: Sequence[Row], options: ReadOptions) -> TableLayout:
    rows = [[tidy(cell) for cell in row] for row in head]
    used = [row for row in rows if any(row)]
    if not used:
        raise Refusal("empty_table", "The file holds no table: it is empty, or all its lines are blank.")
    valued = _valued_columns(used[len(used) // 2 :])
    start = rows.index(used[0]) if options.skip is not None else _find_start(rows, valued)
    below = [row for row in rows[start + 1 :] if any(row)]
    has_header = _is_header(rows[start], below, valued) if options.header is None else options.header
    if not has_header:
        names = [""] * max(map(len, [rows[start], *below]))
        return TableLayout(start, False, names, start, _warnings(rows[:start], [], False, options))

    header = rows[start]
    body = start + 1
    units: Row = []
    if len(below) > 2 and _are_units(rows[body], valued):
        units = rows[body]
        body += 1
    elif len(below) > 1 and (joined := _joined_names(header, rows[body], valued)):
        header = joined
        body += 1
    elif start and (joined := _joined_names(rows[start - 1], header, valued)):
        header = joined
        start -= 1
    warnings = _warnings(rows[:start], units, True, options)
    if body - start > 1 and not units:
        warnings["header_joined"] = f"Names were joined from two rows, as in {quoted(max(header, key=len))}."
    return TableLayout(start, True, _names(header, below), body, warnings)


def is_value(cell: str) -> bool:
    """Tells whether a cell is a number, a date or a truth value, which a name seldom is."""
    return bool(_PLAIN_NUMBER.fullmatch(cell) or _DATE_OR_TRUTH.fullmatch(cell)) or is_number(cell)


def is_word(cell: str) -> bool:
    return not is_missing(cell, Spelling()) and not is_value(cell)


def count_filled(row: Row) -> int:
    return sum(map(bool, row))


def _valued_columns(rows: Sequence[Row]) -> list[int]:
    """Returns the positions of the columns that hold more values than words."""
    votes: Counter[int] = Counter()
    for row in rows[:: len(rows) // _VOTING_ROWS + 1]:
        for position, cell in enumerate(row):
            if not is_missing(cell, Spelling()):
                votes[position] += 1 if is_value(cell) else -1
    return sorted(+votes)


def _cells_at(row: Row, positions: Sequence[int]) -> list[str]:
    return [row[position] if position < len(row) else "" for position in positions]


def _find_start(rows: Sequence[Row], valued: Sequence[int]) -> int:
    """Returns the first row that belongs to the table, and not to a title or a list of export details."""
    usual = median_high(count_filled(row) for row in rows if any(row))
    width = median_high(len(row) for row in rows if any(row))
    headers: dict[int, tuple[bool, int, int]] = {}  # Rows that could be the header, with their merit.
    blank_rows = 0
    for index, row in enumerate(rows):
        blank_rows += not any(row)
        # A name may be missing over the row names, but a title starts at the left.
        filled = count_filled(row) + (len(row) == 2 == usual and not row[0])
        if not any(row) or filled * 2 <= usual:
            continue
        if _is_comment(row) and (filled < usual or _header_follows(rows[index:], valued)):
            continue
        values = sum(map(is_value, _cells_at(row, valued)))
        words = sum(map(is_word, _cells_at(row, valued)))
        if not valued and filled >= usual:
            return index
        if values > words and not _starts_preamble(rows[index:], valued):
            return max(headers, key=headers.__getitem__, default=index)
        if words and words >= values:
            # The best fits the table, has most different words, and is the first after the last blank row.
            repeats = count_filled(row) - len(set(row) - {""})
            headers[index] = (count_filled(row) <= width, min(filled - repeats, width), blank_rows)
    first_filled = next(index for index, row in enumerate(rows) if any(row))
    return max(headers, key=headers.__getitem__, default=first_filled)


def _is_comment(row: Row) -> bool:
    return row[0].startswith("# ")


def _header_follows(rows: Sequence[Row], valued: Sequence[int]) -> bool:
    """Tells whether the first row past the comments has a word over every column of values."""
    row = next((row for row in rows if any(row) and not _is_comment(row)), ())
    return bool(valued) and all(row) and all(map(is_word, _cells_at(row, valued)))


def _starts_preamble(rows: Sequence[Row], valued: Sequence[int]) -> bool:
    """Tells whether these rows start with details such as `Rows,40`, parted by a blank row from a header."""
    for above, row in pairwise(rows[:_MOST_PREAMBLE_ROWS]):
        if count_filled(above) > 2:
            return False
        if not any(above) and any(row):
            return count_filled(row) > 1 and all(map(is_word, _cells_at(row, valued)))
    return False


def _is_header(row: Row, below: Sequence[Row], valued: Sequence[int]) -> bool:
    over_values = _cells_at(row, valued)
    if not below or any(map(is_word, over_values)):
        return True
    columns = {at: [other[at] for other in below if at < len(other)] for at, cell in enumerate(row) if cell}
    for at in columns.keys() & valued:
        if _DATE_OR_TRUTH.fullmatch(row[at]) and all(map(is_number, columns[at])):
            return True
    if not any(map(is_value, over_values)):
        # A row is data if some cell recurs in its column, and most cells recur or are free text like theirs.
        positions = columns.keys() - valued
        recurring = {at for at in positions if row[at] in columns[at]}
        prose = {at for at in positions if " " in row[at] and _is_free_text(columns[at])}
        return not recurring or 2 * len(recurring | prose) <= len(positions)
    is_new = all(row[at] not in cells for at, cells in columns.items() if row[at] not in ("0", "1"))
    return is_new and _are_numbered_names([cell for cell in over_values if cell])


def _is_free_text(column: Sequence[str]) -> bool:
    return 2 * len({cell for cell in column if " " in cell}) > len(column)


def _are_numbered_names(cells: Sequence[str]) -> bool:
    """Names may be numbers that rise in even steps: years, wavelengths, or 0, 1, 2."""
    if not all(re.fullmatch(r"[0-9]{1,9}", cell) for cell in cells):
        return False
    numbers = list(map(int, cells))
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if len(steps) != 1 or min(steps) < 1:
        return False
    return len(numbers) > 3 or numbers[0] in _YEARS or (numbers[0] == 0 and len(numbers) > 2)


def _are_units(row: Row, valued: Sequence[int]) -> bool:
    """Tells whether a row shows a unit or a rule over the values, and has nothing that could be data."""
    words = {at: cell for at, cell in enumerate(row) if not is_missing(cell, Spelling())}
    units = {at for at, word in words.items() if is_common_unit(word) or _CAPTION.fullmatch(word)}
    others = words.keys() - units
    if any(map(is_value, row)) or any(re.search(r"\d", row[at]) for at in others):
        return False
    if others <= set(valued):
        return bool(units.intersection(valued))
    # A word over a column of words may well be data, and only several bare units outweigh it.
    return sum(row[at][0].isalpha() for at in units.intersection(valued)) > 1


def _joined_names(upper: Row, lower: Row, valued: Sequence[int]) -> list[str] | None:
    """Returns the names of a header of two rows, if the lower row alone cannot name every column."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    repeated = {name for name, count in Counter(filter(None, lower)).items() if count > 1}
    lower_needs_upper = repeated or any(group and name in ("", group) for group, name in pairs)
    groups = list(dropwhile(not_, (group for group, name in pairs if name)))  # Row names have no group.
    upper_needs_lower = "" in groups or len(set(groups)) < len(groups)
    are_names = any(map(is_word, _cells_at(lower, valued))) and not any(map(is_value, lower))
    is_title = count_filled(upper) < 2 or _is_comment(upper)
    if is_title or not (are_names and lower_needs_upper and upper_needs_lower):
        return None
    names = []
    span = ""  # A group's name is written once, and spans the blanks to its right.
    for group, name in pairs:
        if group:
            span = group if name not in ("", group) else ""
        prefix = span if name and (name in repeated or not repeated) else ""
        names.append(f"{prefix} {name}".strip() or group)
    return names if len(set(filter(None, names))) == count_filled(names) else None


def _names(header: Row, below: Sequence[Row]) -> list[str]:
    """Returns a name for each cell of the usual row, and for any further column with a name or value."""
    [(width, _)] = Counter(map(len, below or [header])).most_common(1)
    # NumPy writes its header as a comment.
    first = [] if header[0] == "#" and len(header) == width + 1 else [header[0].removeprefix("# ")]
    names = [re.sub(r"^'(.*)'$", r"\1", name) for name in (*first, *header[1:])]
    used = max((at + 1 for row in (names, *below) for at, cell in enumerate(row) if cell), default=0)
    return (names + [""] * width)[: max(width, min(used, len(names)))]


def _warnings(above: Sequence[Row], units: Row, has_header: bool, options: ReadOptions) -> dict[str, str]:
    messages = {}
    if titles := [" ".join(filter(None, row)) for row in above if any(row)]:
        messages["lines_skipped"] = (
            f"The {len(above)} line(s) above the table were left out, starting with {quoted(titles[0])}. "
            "If the table starts elsewhere, set `skip=` to the number of lines above it."
        )
    if units:
        messages["units_skipped"] = (
            f"The row below the header was taken for units, and left out: {quoted(' '.join(units))}."
        )
    if not has_header and options.header is None and not options.names:
        messages["no_header"] = (
            "The first row looks like data, so the columns are called column_1, column_2 and so on. "
            "Name them with `names=`, or set `header=true` if that row does hold the names."
        )
    return messages
