"""ARFF, the format of Weka and OpenML: a list of attributes, and then comma-separated rows."""

import re
from collections.abc import Iterator

from app.datasets.formats.delimited.records import Dialect
from app.datasets.formats.delimited.table import DelimitedBody, head_lines
from app.datasets.formats.raw import RawTable, ReadLimits, RowBatch
from app.datasets.formats.text import TextFile
from app.datasets.layout.head import TableLayout
from app.datasets.schemas import ReadAs, ReadOptions
from models.errors import Refusal

STARTS_AS_ARFF = re.compile(r"\s*(%[^\n]*\n\s*)*@relation\s", re.IGNORECASE)

_ATTRIBUTE = re.compile(r"""\s*@attribute\s+(?:'((?:\\.|[^'\\])*)'|"([^"]*)"|([^\s{]+))""", re.IGNORECASE)
_COMMENT_MARK = "%"


def open_arff(text: TextFile, options: ReadOptions, limits: ReadLimits) -> RawTable:
    names, skip = _read_header(text, limits)
    rows = [line for line in head_lines(text, skip, limits) if not line.startswith(_COMMENT_MARK)]
    if any(row.lstrip().startswith("{") for row in rows):
        message = "The file is sparse ARFF, which linserve does not read. Save it with a value in every cell."
        raise Refusal("unknown_format", message)
    sample = "".join(rows)
    quote = options.quote or ('"' if sample.count('"') > sample.count("'") else "'")
    dialect = Dialect("\t" if "\t" in sample and "," not in sample else ",", quote)
    layout = TableLayout(start=0, header=True, names=names, body=0, warnings={})

    def walk() -> Iterator[RowBatch]:
        for batch in DelimitedBody(text, dialect, layout, limits, (_COMMENT_MARK,)).batches(skip):
            # ARFF writes a missing value as ?, so a null is a blank line.
            is_data = ~batch.columns[0].text.str.starts_with(_COMMENT_MARK).fill_null(True)
            if is_data.any():
                yield batch.filter(is_data)

    return RawTable(ReadAs(format="arff", skip=skip, **dialect._asdict()), walk, layout.warnings)


def _read_header(text: TextFile, limits: ReadLimits) -> tuple[list[str], int]:
    """Returns the attributes' names, and how many lines come before the rows."""
    names: list[str] = []
    with text.open() as file:
        for number, line in enumerate(iter(lambda: limits.read_line(file), ""), 1):
            if attribute := _ATTRIBUTE.match(line):
                names.append("".join(attribute.groups("")).replace("\\'", "'"))
                limits.check_columns(len(names))
            elif names and line.strip().lower().startswith("@data"):
                return names, number
    raise Refusal("empty_table", "The ARFF file has no @attribute lines with a @data line after them.")
