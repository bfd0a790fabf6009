"""A sheet of a workbook."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

import fastexcel
import polars as pl

from app.datasets.formats.layout.head import HEAD_ROWS, find_layout
from app.datasets.formats.layout.trimming import table_rows
from app.datasets.formats.source import Batch, Limits, Source, fractions_parsed, quoted
from app.datasets.schemas import ReadAs, ReadOptions
from models.errors import Notice, Refusal


def open_workbook(path: Path, options: ReadOptions, limits: Limits) -> Source:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            limits.check_bytes(sum(member.file_size for member in archive.infolist()))
            if not any(name.startswith("xl/") or name == "content.xml" for name in archive.namelist()):
                raise Refusal(
                    "unknown_format", "The zip file is no workbook, and holds several files. Send one."
                )
    book = fastexcel.read_excel(path)
    sheets = [_given_sheet(book.sheet_names, options.sheet)] if options.sheet else book.sheet_names
    sheet = _first_table(book, sheets, limits)
    skip = options.skip or 0
    cells = _cells(book, sheet).slice(skip)
    layout = find_layout(cells.head(HEAD_ROWS).fill_null("").rows(), options)
    notices = dict(layout.notices)
    if len(sheets) > 1:
        others = ", ".join(quoted(name) for name in sheets if name != sheet.name)
        message = f"The sheet {quoted(sheet.name)} was read. For another ({others}), set `sheet=`."
        notices["other_sheets"] = Notice("other_sheets", message)

    def batches(as_text: bool) -> Iterator[Batch]:
        places = range(skip + layout.body + 1, skip + cells.height + 1)
        columns = [column if as_text else fractions_parsed(column) for column in cells[layout.body :]]
        whole = Batch(layout.names, columns, places)
        return table_rows(lambda: iter([whole]), layout, options.na, notices)

    read_as = ReadAs(format="xlsx", sheet=sheet.name, header=layout.header, skip=skip + layout.start)
    return Source(read_as, batches, notices)


def _given_sheet(names: list[str], option: str) -> str:
    by_option = {str(number): name for number, name in enumerate(names, 1)} | {name: name for name in names}
    if option not in by_option:
        raise Refusal(
            "unknown_sheet",
            f"There is no sheet {quoted(option)}. Choose from {', '.join(map(quoted, names))}.",
        )
    return by_option[option]


def _first_table(book: fastexcel.ExcelReader, names: list[str], limits: Limits) -> fastexcel.ExcelSheet:
    """The first visible sheet that is more than a cover note; failing that, the one with most cells."""
    sheets = []
    for name in names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        limits.check_columns(sheet.width)
        if sheet.visible == "visible" and sheet.width > 1 and sheet.height > 10:
            return sheet
        sheets.append(sheet)
    if not sheets:
        raise Refusal("empty_table", "The workbook has no sheets.")
    return max(sheets, key=lambda sheet: (sheet.visible == "visible", sheet.width * sheet.height))


def _cells(book: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    """Every cell as text. The reader's own text keeps nine decimals, so numbers are loaded again, whole."""
    numbers = pl.DataFrame(book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float"))
    columns = []
    for text, number in zip(pl.DataFrame(sheet), numbers, strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns.append(number.cast(pl.String).zip_with(rounded, text))
    return pl.DataFrame(columns)
