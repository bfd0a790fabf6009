"""Finding the delimiter and the quote from the first lines of a text."""

import io
import re
from collections import Counter
from collections.abc import Sequence

from app.datasets.formats.delimited.records import Dialect, read_blocks
from app.datasets.formats.raw import ReadLimits, quoted
from app.datasets.layout.head import is_value, is_word
from app.datasets.schemas import ReadOptions
from models.errors import Refusal
from models.features.values import tidy

# Commas and spaces also occur inside cells, so they come last, and lose ties.
_DELIMITERS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
# Spaces part cells, and not words of prose, only if this share of the lines has one number of them.
_LEAST_ALIKE_SHARE = 0.6


def find_dialect(lines: Sequence[str], options: ReadOptions, limits: ReadLimits) -> Dialect:
    """Returns the dialect that gives most rows one width, among those that the options allow."""
    sample = "".join(lines)
    delimiters = [_given_delimiter(options)] if options.delimiter else list(_DELIMITERS.values())
    candidates = [
        Dialect(delimiter, quote)
        for delimiter in delimiters
        for quote in _likely_quotes(lines, delimiter, options)
        if delimiter in sample or options.delimiter
    ]
    alike = {dialect: _rows_alike(lines, dialect, limits) for dialect in candidates}
    best = max(candidates, key=alike.__getitem__, default=None)
    if best and (alike[best] or options.delimiter):
        return best
    return Dialect(",", _likely_quotes(lines, ",", options)[0])


def is_one_column_with_commas(lines: Sequence[str]) -> bool:
    """Tells whether one name stands over lines such as 7,25, each of which is a number as a whole."""
    name, *cells = [tidy(line) for line in lines if not line.isspace()] or [""]
    is_name = is_word(name) and "," not in name and not name.startswith("#")
    with_commas = [cell for cell in cells if "," in cell]
    return is_name and bool(with_commas) and not any(map(is_word, [cells[0], *with_commas]))


def _given_delimiter(options: ReadOptions) -> str:
    option = options.delimiter or ""
    delimiter = {**_DELIMITERS, "\\t": "\t"}.get(option.lower(), option)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in ('"', options.quote, "\r", "\n", "\0"):
        message = f"`delimiter` is {quoted(option)}. Give one character, or one of {', '.join(_DELIMITERS)}."
        raise Refusal("bad_delimiter", message)
    return delimiter


def _likely_quotes(lines: Sequence[str], delimiter: str, options: ReadOptions) -> list[str]:
    """Returns the quotes worth trying, the likelier first. An apostrophe is one only if it wraps cells."""
    if options.quote:
        return [options.quote]
    mark = re.escape(delimiter)
    wraps_a_cell = re.compile(rf"(?:^|{mark}) *'[^']*' *(?:{mark}|$)").search
    wrapped = sum(bool(wraps_a_cell(line)) for line in lines)
    if not wrapped or delimiter == "'":
        return ['"']
    return ["'", '"'] if 2 * wrapped >= len(lines) else ['"', "'"]


def _rows_alike(lines: Sequence[str], dialect: Dialect, limits: ReadLimits) -> int:
    """Counts the lines of the rows that have the commonest width. A table of one column counts for none."""
    widths: Counter[int] = Counter()
    filled = [line for line in lines if not line.isspace()]
    sample = "".join(filled)
    first_is_split = False
    for block in read_blocks(io.StringIO(sample), dialect, 1, 1, len(sample), limits):
        first_is_split |= 1 in block.misfits
        widths[1] += block.frame.height
        for misfit in block.misfits.values():
            widths[misfit.actual_columns] += 1 + misfit.text.count("\n")
    [(width, alike)] = widths.most_common(1) or [(1, 0)]
    if width == 1:
        return int(first_is_split and dialect.delimiter != " ")
    if dialect.delimiter == " ":
        with_values = sum(any(is_value(cell.strip("\"'")) for cell in line.split()) for line in filled)
        if alike < _LEAST_ALIKE_SHARE * len(filled) or 2 * with_values < len(filled):
            return 0
    return alike
