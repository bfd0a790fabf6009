"""A sheet of a workbook."""

import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from app.datasets.cells import Percentage, cells_from_values, spelt
from app.datasets.formats.percentages import percentage_cells
from app.datasets.formats.raw import RawTable, ReadLimits, RowBatch, quoted
from app.datasets.layout.body import DataRows
from app.datasets.layout.head import HEAD_ROWS, find_layout
from app.datasets.schemas import ReadAs, ReadOptions
from models.errors import Refusal

Grid: TypeAlias = list[list[Any]]

_COVER_NOTE_ROWS = 10  # A sheet with no more rows than this is read only if none is larger.


def open_workbook(path: Path, options: ReadOptions, limits: ReadLimits) -> RawTable:
    _check_archive(path, limits)
    # Given a path, the library would go by the file's extension.
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        names = [_named_sheet(book.sheet_names, options.sheet)] if options.sheet else book.sheet_names
        sheet = _first_table(book, names, limits)
    grid: Grid = sheet.to_python(skip_empty_area=False, empty_as_none=True)
    for row, column in percentage_cells(path, sheet.name):
        if row < len(grid) and column < len(grid[row]) and type(grid[row][column]) in (int, float):
            grid[row][column] = Percentage(grid[row][column])
    with suppress(MergedCellsNotSupported):  # The library has none for OpenDocument files.
        for first, last in sheet.merged_cell_ranges:
            _fill_merged(grid, first, last)

    skip = options.skip or 0
    layout = find_layout([list(map(spelt, row)) for row in grid[skip : skip + HEAD_ROWS]], options)
    if len(names) > 1:
        others = ", ".join(quoted(name) for name in names if name != sheet.name)
        layout.warnings["other_sheets"] = (
            f"The sheet {quoted(sheet.name)} was read. For another ({others}), set `sheet=`."
        )
    body = grid[skip + layout.body :]
    columns = [cells_from_values([row[at] for row in body]) for at in range(len(layout.names))]
    whole = RowBatch(layout.names, columns, range(skip + layout.body + 1, len(grid) + 1))
    rows = DataRows(lambda: iter([whole]), layout, tuple(options.na))
    read_as = ReadAs(format="xlsx", sheet=sheet.name, header=layout.header, skip=skip + layout.start)
    return RawTable(read_as, rows.walk, layout.warnings)


def _check_archive(path: Path, limits: ReadLimits) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            limits.check_bytes(sum(member.file_size for member in archive.infolist()))
            if not any(name.startswith("xl/") or name == "content.xml" for name in archive.namelist()):
                message = "The zip file is no workbook, and holds several files. Send one."
                raise Refusal("unknown_format", message)


def _named_sheet(names: list[str], option: str) -> str:
    by_option = {str(number): name for number, name in enumerate(names, 1)} | {name: name for name in names}
    if option not in by_option:
        message = f"There is no sheet {quoted(option)}. Choose from {', '.join(map(quoted, names))}."
        raise Refusal("unknown_sheet", message)
    return by_option[option]


def _first_table(book: CalamineWorkbook, names: list[str], limits: ReadLimits) -> CalamineSheet:
    """Returns the first visible sheet that is more than a cover note, or else the one with most cells."""
    candidates = []
    for metadata in book.sheets_metadata:
        if metadata.name not in names or metadata.typ != SheetTypeEnum.WorkSheet:
            continue
        try:
            sheet = book.get_sheet_by_name(metadata.name, load_merged_cells=True)
        except MergedCellsNotSupported:
            sheet = book.get_sheet_by_name(metadata.name, load_merged_cells=False)
        limits.check_columns(sheet.width)
        is_visible = metadata.visible == SheetVisibleEnum.Visible
        if is_visible and sheet.width > 1 and sheet.height > _COVER_NOTE_ROWS:
            return sheet
        candidates.append(((is_visible, sheet.width * sheet.height), sheet))
    if not candidates:
        raise Refusal("empty_table", "The workbook has no sheet of cells.")
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _fill_merged(grid: Grid, first: tuple[int, int], last: tuple[int, int]) -> None:
    """Gives a merged cell's value to every row that it spans, and in a row of data to every column too."""
    top, left = first
    bottom, right = last
    if top >= len(grid) or left >= len(grid[top]):
        return
    filled = [cell for cell in grid[top] if cell is not None]
    if len(filled) < 2:
        return  # It is a title or a note, which is known by standing alone.
    is_data = not all(isinstance(cell, str) for cell in filled)
    for row in grid[top : bottom + 1]:
        for column in range(left, min(right + 1, len(row)) if is_data else left + 1):
            row[column] = grid[top][left]
