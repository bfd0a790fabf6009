"""Lines of delimited text, split into cells as tolerantly as is safe."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from app.datasets.formats.layout.head import HEAD_ROWS, Row, is_value, is_word
from app.datasets.formats.source import Limits, quoted
from models.errors import Refusal
from models.values import tidy

_DELIMITERS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}


def read_line(file: TextIO, limits: Limits) -> str:
    """A file with no line ends is refused before it fills the memory."""
    longest = max(16 * limits.max_cell_length, 400 * limits.max_columns)
    if len(line := file.readline(longest)) == longest:
        raise Refusal(
            "line_too_long",
            f"A line is over {longest:,} characters long, starting with {quoted(line)}. If it is one row, "
            "raise LINSERVE_MAX_CELL_LENGTH or LINSERVE_MAX_COLUMNS.",
        )
    return line


def head_lines(lines: Iterable[str]) -> list[str]:
    """The first lines: fewer of them where they are long."""
    head, size, filled = [], 0, 0
    for line in lines:
        head.append(line)
        size, filled = size + len(line), filled + (not line.isspace())
        if filled >= HEAD_ROWS or (filled >= 12 and size > 2**17) or len(head) > 100 * HEAD_ROWS:
            break
    return head


def given_delimiter(option: str) -> str:
    delimiter = {**_DELIMITERS, "\\t": "\t"}.get(option.lower(), option)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        names = ", ".join(_DELIMITERS)
        raise Refusal(
            "bad_delimiter", f"`delimiter` is {quoted(option)}. Give one character, or one of {names}."
        )
    return delimiter


def find_delimiter(lines: Sequence[str]) -> str:
    """The one that gives most rows one width. Commas and spaces, which occur inside cells, lose ties."""
    best, most = ",", 0
    for delimiter in _DELIMITERS.values():
        try:
            rows = [row for row in _split(lines, delimiter) if row]
        except csv.Error:
            continue
        width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
        if width == 1:
            count = len(rows[0]) > 1 and delimiter != " "
        if count > most and (delimiter != " " or _are_parted_by_spaces(rows, count)):
            best, most = delimiter, count
    return best


def _are_parted_by_spaces(rows: Sequence[Row], alike: int) -> bool:
    """Rather than prose: most have one width, and hold a value."""
    return alike >= 0.6 * len(rows) and 2 * sum(any(map(is_value, row)) for row in rows) >= len(rows)


def is_one_column_with_commas(lines: Sequence[str]) -> bool:
    """Whether one name stands over lines such as 7,25, each of which is a number as a whole."""
    name, *cells = [tidy(line) for line in lines if not line.isspace()] or [""]
    is_name = is_word(name) and "," not in name and not name.startswith("#")
    with_commas = [cell for cell in cells if "," in cell]
    return is_name and bool(with_commas) and not any(map(is_word, [cells[0], *with_commas]))


def _split(lines: Iterable[str], delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def numbered_rows(
    lines: Iterable[str], delimiter: str, number: int, limits: Limits
) -> Iterator[tuple[range, Row]]:
    """Each row, with the numbers of its lines."""
    taken: list[str] = []

    def watched() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line
        taken.append("")

    try:
        for row in _split(watched(), delimiter):
            if len(taken) > 1:
                # A stray quote would swallow the rows after it, so a cell of several lines is checked.
                list(_split(taken, delimiter, strict=True))
            yield range(number, number + len(taken)), row
            number += len(taken)
            taken.clear()
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.long_cell(f"line {number}") from None
        raise Refusal(
            "unclosed_quote",
            f"A quote on line {number} is never closed: {quoted(taken[0].strip())}. "
            'Close it, or write a quote inside a quoted cell as "".',
        ) from None
