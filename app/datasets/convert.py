"""From an uploaded file to a typed table in Parquet, and its description."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import polars as pl
from polars.exceptions import ComputeError, PanicException
from polars.io.plugins import register_io_source
from pyarrow import ArrowException
from python_calamine import CalamineError

from app.datasets.columns.inference import InferredColumn
from app.datasets.columns.profile import ColumnProfiler
from app.datasets.formats.opening import open_table, unpack
from app.datasets.formats.raw import ReadLimits, RowBatch, quoted
from app.datasets.schemas import ColumnProfile, ReadAs, ReadOptions
from app.datasets.store import ORIGINAL, RECIPE, TABLE
from app.datasets.survey import ReadRecipe, TableSurvey
from models.errors import Notice, Refusal

_ROW_GROUP_CELLS = 4_000_000  # A row group is decoded whole, and this many numbers take 32 MB.
_ROW_GROUP_ROWS = [2**power for power in range(10, 19)]  # Training reads a power of two of rows at a time.
_PARSER_ERRORS = (ArrowException, CalamineError, ComputeError, PanicException, ParseError, BadZipFile)


@dataclass(frozen=True)
class ConvertedTable:
    rows: int
    read_as: ReadAs
    columns: list[ColumnProfile]
    warnings: list[Notice]


def convert(upload: Path, folder: Path, options: ReadOptions, limits: ReadLimits) -> ConvertedTable:
    """Fills a dataset's folder with its table and its original file, a batch of rows at a time."""
    compression = unpack(upload, folder / ORIGINAL, limits)
    try:
        survey = TableSurvey(open_table(folder / ORIGINAL, options, limits), options, limits)
        columns, profilers = _store(survey, folder / TABLE)
    except (*_PARSER_ERRORS, OSError, OverflowError, UnicodeError) as error:
        is_the_systems = getattr(error, "errno", None) or "(os error " in str(error)  # Such as a full disk.
        if is_the_systems:
            raise error if isinstance(error, OSError) else OSError(str(error)) from None
        reason = quoted(str(error).partition("\n")[0].replace(str(folder), ""))
        message = f"The file is damaged or cut short ({reason}). Export it again."
        raise Refusal("unreadable_file", message) from None
    positions = {column.name: column.position for column in columns}
    recipe = ReadRecipe(options=options, limits=limits, positions=positions)
    (folder / RECIPE).write_text(recipe.model_dump_json(), "utf-8")

    profiles = list(map(ColumnProfiler.profile, profilers, columns))
    notices = [Notice(code, message) for code, message in survey.table.warnings.items()]
    notices += [column.notice for column in columns if column.notice]
    with_na = tuple(column.name for column in profiles if "NA" in (level.value for level in column.levels))
    if with_na:
        message = "In these categories NA was kept as a level. If it marks a missing value, set `na=NA`."
        notices.append(Notice("na_is_a_level", message, with_na))
    read_as = survey.table.read_as
    read_as.compression = compression
    if read_as.format == "csv":
        read_as.decimal = "," if any(column.spelling.decimal == "," for column in profiles) else "."
    return ConvertedTable(survey.rows, read_as, profiles, notices)


def _store(survey: TableSurvey, target: Path) -> tuple[list[InferredColumn], list[ColumnProfiler]]:
    """Stores each column as the first batch suggests, while evidence is gathered from every batch.

    The file is read again only if a later row overturns that.
    """
    batches = map(survey.add, survey.table.batches())
    if (first := next(batches, None)) is None:
        raise Refusal("empty_table", "The table has no rows. If its only line is one, set `header=false`.")
    try:
        early = survey.columns()
    except Refusal as refusal:
        if refusal.code == "duplicate_column":
            raise
        early = []  # Later rows may bring the columns that are lacking.
    profilers = _write(chain([first], batches), early, target)
    columns = early if early and survey.rows == len(first.places) else survey.columns()
    if doubt := next((column.refusal for column in columns if column.refusal), None):
        raise doubt
    if [(c.position, c.conversion) for c in early] != [(c.position, c.conversion) for c in columns]:
        profilers = _write(survey.table.batches(), columns, target)
    return columns, profilers


def _write(batches: Iterator[RowBatch], columns: list[InferredColumn], target: Path) -> list[ColumnProfiler]:
    profilers = [ColumnProfiler() for _ in columns]

    def converted(batch: RowBatch) -> pl.DataFrame:
        stored = {column.name: column.conversion.apply(batch.column(column.position)) for column in columns}
        for profiler, values in zip(profilers, stored.values(), strict=True):
            profiler.add(values)
        return pl.DataFrame(stored)

    frames = map(converted, batches)
    first = next(frames)
    fitting = [rows for rows in _ROW_GROUP_ROWS if rows * len(columns) <= _ROW_GROUP_CELLS]
    rows = max(fitting, default=_ROW_GROUP_ROWS[0])
    table = register_io_source(lambda *_: chain([first], frames), schema=first.schema)
    table.sink_parquet(target, compression="uncompressed", statistics=False, row_group_size=rows)
    return profilers
