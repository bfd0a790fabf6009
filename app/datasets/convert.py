"""From an uploaded file to a stored table and its description."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl
from polars.io.plugins import register_io_source

from app.datasets.columns.cells import Cells
from app.datasets.columns.evidence import Evidence
from app.datasets.columns.profile import Summary, profile
from app.datasets.columns.reading import Reading
from app.datasets.columns.verdict import Judge, Verdict, file_decimal
from app.datasets.formats.opening import open_source
from app.datasets.formats.source import Batch, Limits, Source, quoted
from app.datasets.schemas import ColumnProfile, ReadAs, ReadOptions
from models.errors import Notice, Refusal
from models.values import Spelling, tidy


@dataclass(frozen=True)
class Table:
    rows: int
    read_as: ReadAs
    columns: list[ColumnProfile]
    warnings: list[Notice]


def convert(upload: Path, target: Path, options: ReadOptions, limits: Limits) -> Table:
    """Writes Parquet to `target`, in memory that does not grow with the file.

    Each column is stored as the first batch suggests, while evidence is gathered from all. Only if that
    overturns a reading is the file read again.
    """
    unpacked = target.with_suffix(".unpacked")
    try:
        source = open_source(upload, options, limits, unpacked)
        survey = _Survey(source, options, limits)
        batches = (survey.add(batch) for batch in _read_ahead(source.batches(False)))
        first = next(batches, None)
        if first is None:
            raise Refusal(
                "empty_table", "The table has no rows. If its only line is one, set `header=false`."
            )
        early = survey.columns()
        summaries = _write(chain([first], batches), early, target)
        columns = survey.columns() if survey.rows > first[0].series.len() else early
        if refusal := next((column.verdict.refusal for column in columns if column.verdict.refusal), None):
            raise refusal
        lost_text = any(column.reading.type == "level" and column.evidence.had_numbers for column in columns)
        if lost_text or columns != early:
            again = ([Cells(series) for series in batch.columns] for batch in source.batches(lost_text))
            summaries = _write(again, columns, target)
    except (pl.exceptions.ComputeError, pl.exceptions.PanicException, fastexcel.FastExcelError) as error:
        reason = str(error).splitlines()[0].replace(str(upload), "the file")[:200]
        raise Refusal(
            "unreadable_file", f"The file is damaged or cut short ({reason}). Export it again."
        ) from None
    finally:
        unpacked.unlink(missing_ok=True)
    return _describe(survey, columns, summaries)


def _read_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Parses the next batch while this one is worked on."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while batch := coming.result():
            coming = thread.submit(next, batches, None)
            yield batch


@dataclass(frozen=True)
class _Column:
    position: int
    name: str
    reading: Reading
    verdict: Verdict = field(compare=False)
    evidence: Evidence = field(compare=False)


@dataclass
class _Survey:
    source: Source
    options: ReadOptions
    limits: Limits
    rows: int = 0
    names: Sequence[str] = ()
    evidence: list[Evidence] = field(default_factory=list)

    def add(self, batch: Batch) -> list[Cells]:
        spelling = Spelling(na=tuple(self.options.na))
        mark = self.source.read_as.decimal or "."
        self.evidence += [Evidence(spelling, mark) for _ in batch.names[len(self.names) :]]
        self.names, self.rows = batch.names, self.rows + len(batch.places)
        row = [Cells(series) for series in batch.columns]
        for evidence, cells in zip(self.evidence, row, strict=True):
            if (
                cells.series.dtype == pl.String
                and cells.series.estimated_size() > self.limits.max_cell_length
            ):
                self._check_length(cells.series, batch.places)
            evidence.add(cells, batch.places)
        return row

    def _check_length(self, text: pl.Series, places: Sequence[int]) -> None:
        limit = self.limits.max_cell_length
        if (text.str.len_bytes() > limit).any() and (long := text.str.len_chars() > limit).any():
            raise self.limits.long_cell(self.source.place(places[long.arg_max() or 0]))

    def columns(self) -> list[_Column]:
        """The columns as the rows so far show them, but for those with neither a name nor a value."""
        kept = [at for at, name in enumerate(self.names) if name or any(self.evidence[at].counts.values())]
        names = _final_names([tidy(self.names[at]) for at in kept], self.options.names)
        judge = Judge(self.source, self.options, file_decimal(self.evidence, self.options))
        verdicts = [judge.verdict(name, self.evidence[at]) for at, name in zip(kept, names, strict=True)]
        return [
            _Column(at, name, verdict.reading, verdict, self.evidence[at])
            for at, name, verdict in zip(kept, names, verdicts, strict=True)
        ]


def _final_names(found: list[str], given: list[str]) -> list[str]:
    given = [tidy(name) for name in (given[0].split(",") if len(given) == 1 and len(found) > 1 else given)]
    if not found:
        raise Refusal("empty_table", "The table has no columns.")
    if given and len(given) != len(found):
        raise Refusal(
            "wrong_names", f"`names` has {len(given)} names, and the table has {len(found)} columns."
        )
    names = [name or f"column_{number}" for number, name in enumerate(given or found, 1)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        numbers = " and ".join([str(number) for number, other in enumerate(names, 1) if other == name][:5])
        message = (
            f"Columns {numbers} are all called {quoted(name)}. Rename them in the file, or with `names=`."
        )
        raise Refusal("duplicate_column", message.replace("are all", "are both") if count == 2 else message)
    return names


def _write(batches: Iterator[list[Cells]], columns: list[_Column], target: Path) -> list[Summary]:
    summaries = [Summary() for _ in columns]

    def frames() -> Iterator[pl.DataFrame]:
        for batch in batches:
            absent = Cells(pl.repeat(None, batch[0].series.len(), dtype=pl.String, eager=True))
            stored = {}
            for column, summary in zip(columns, summaries, strict=True):
                cells = column.reading.apply(
                    batch[column.position] if column.position < len(batch) else absent
                )
                summary.add(cells)
                stored[column.name] = cells.series
            yield pl.DataFrame(stored)

    rest = frames()
    first = next(rest)

    def feed(*_: Any) -> Iterator[pl.DataFrame]:
        return chain([first], rest)

    table = register_io_source(feed, schema=first.schema)
    group = 1 << min(max(4_000_000 // len(columns), 2**10), 2**18).bit_length() - 1
    table.sink_parquet(target, compression="uncompressed", statistics=False, row_group_size=group)
    return summaries


def _describe(survey: _Survey, columns: list[_Column], summaries: list[Summary]) -> Table:
    read_as = survey.source.read_as
    profiles, notices = [], list(survey.source.notices.values())
    for column, summary in zip(columns, summaries, strict=True):
        unnamed = not survey.names[column.position] and read_as.header is not False
        described, notice = profile(
            column.name, unnamed, survey.rows, summary, column.verdict, column.evidence
        )
        profiles.append(described)
        notices += [notice] if notice else []
    if with_na := tuple(
        column.name for column in profiles if any(level.value == "NA" for level in column.levels)
    ):
        message = "In these categories NA was kept as a level. If it marks a missing value, set `na=NA`."
        notices.append(Notice("na_is_a_level", message, with_na))
    if read_as.format == "csv":
        commas = any(column.spelling.decimal == "," for column in profiles)
        read_as = read_as.model_copy(update={"decimal": "," if commas else "."})
    return Table(survey.rows, read_as, profiles, notices)
