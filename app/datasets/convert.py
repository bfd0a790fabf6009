"""From an uploaded file to a stored table and its description."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl
from polars.io.plugins import register_io_source

from app.datasets.columns.cells import Cells, tidy_cells
from app.datasets.columns.profile import Summary, profile
from app.datasets.formats.opening import open_source
from app.datasets.formats.source import Batch, Limits
from app.datasets.schemas import ColumnProfile, ReadAs, ReadOptions
from app.datasets.survey import Planned, Survey
from models.errors import Notice, Refusal


@dataclass(frozen=True)
class Converted:
    rows: int
    read_as: ReadAs
    columns: list[ColumnProfile]
    warnings: list[Notice]


def convert(upload: Path, target: Path, options: ReadOptions, limits: Limits) -> Converted:
    """Writes Parquet to `target`, in memory that does not grow with the file."""
    unpacked = target.with_suffix(".unpacked")
    try:
        survey = Survey(open_source(upload, options, limits, unpacked), options, limits)
        return _describe(survey, *_store(survey, target))
    except (pl.exceptions.ComputeError, pl.exceptions.PanicException, fastexcel.FastExcelError) as error:
        if "(os error " in str(error):  # Such as a full disk, which is no fault of the file's.
            raise OSError(str(error)) from None
        reason = str(error).splitlines()[0].replace(str(upload.parent), "")[:200]
        message = f"The file is damaged or cut short ({reason}). Export it again."
        raise Refusal("unreadable_file", message) from None
    finally:
        unpacked.unlink(missing_ok=True)


def _store(survey: Survey, target: Path) -> tuple[list[Planned], list[Summary]]:
    """Stores each column as the first batch suggests, while evidence is gathered from all.

    Only if that overturns a reading is the file read again.
    """
    batches = (survey.add(batch) for batch in _read_ahead(survey.source.batches(False)))
    if (first := next(batches, None)) is None:
        raise Refusal("empty_table", "The table has no rows. If its only line is one, set `header=false`.")
    try:
        early, early_rows = survey.columns(), survey.rows
    except Refusal as refusal:
        if refusal.code == "duplicate_column":
            raise
        early, early_rows, summaries = [], 0, []  # Later rows may bring the columns that are lacking.
        deque(batches, maxlen=0)
    else:
        summaries = _write(chain([first], batches), early, target)
    columns = early if survey.rows == early_rows else survey.columns()
    if doubt := next((column.verdict.refusal for column in columns if column.verdict.refusal), None):
        raise doubt
    lost_text = any(column.reading.type == "level" and column.evidence.came_parsed for column in columns)
    if lost_text or columns != early:
        again = ([*map(tidy_cells, batch.columns)] for batch in _read_ahead(survey.source.batches(lost_text)))
        summaries = _write(again, columns, target)
    return columns, summaries


def _read_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Parses the next batch while this one is worked on."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while batch := coming.result():
            coming = thread.submit(next, batches, None)
            yield batch


def _write(batches: Iterator[list[Cells]], columns: list[Planned], target: Path) -> list[Summary]:
    summaries = [Summary() for _ in columns]

    def frames() -> Iterator[pl.DataFrame]:
        for batch in batches:
            absent = Cells(pl.Series(dtype=pl.String).clear(batch[0].series.len()))
            stored = {}
            for column, summary in zip(columns, summaries, strict=True):
                raw = batch[column.position] if column.position < len(batch) else absent
                cells = column.reading.apply(raw)
                summary.add(cells)
                stored[column.name] = cells.series
            yield pl.DataFrame(stored)

    rest = frames()
    first = next(rest)

    def feed(*_: Any) -> Iterator[pl.DataFrame]:
        return chain([first], rest)

    table = register_io_source(feed, schema=first.schema)
    # A power of two of rows, and about four million cells.
    group = 1 << min(max(4_000_000 // len(columns), 2**10), 2**18).bit_length() - 1
    table.sink_parquet(target, compression="uncompressed", statistics=False, row_group_size=group)
    return summaries


def _describe(survey: Survey, columns: list[Planned], summaries: list[Summary]) -> Converted:
    read_as = survey.source.read_as
    profiles, notices = [], list(survey.source.notices.values())
    for column, summary in zip(columns, summaries, strict=True):
        unnamed = not survey.names[column.position] and read_as.header is not False
        described, notice = profile(
            column.name, unnamed, survey.rows, summary, column.verdict, column.evidence
        )
        profiles.append(described)
        notices += [notice] if notice else []
    with_na = tuple(column.name for column in profiles if "NA" in (level.value for level in column.levels))
    if with_na:
        message = "In these categories NA was kept as a level. If it marks a missing value, set `na=NA`."
        notices.append(Notice("na_is_a_level", message, with_na))
    if read_as.format == "csv":
        commas = any(column.spelling.decimal == "," for column in profiles)
        read_as = read_as.model_copy(update={"decimal": "," if commas else "."})
    return Converted(survey.rows, read_as, profiles, notices)
