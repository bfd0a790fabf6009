"""What the batches so far say of a table's columns."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import polars as pl

from app.datasets.columns.cells import Cells, tidy_cells
from app.datasets.columns.evidence import Evidence
from app.datasets.columns.kinds import Kind, kind_of
from app.datasets.columns.reading import ColumnReading
from app.datasets.columns.verdict import Judge, Verdict, file_decimal
from app.datasets.formats.source import Batch, Limits, Source, quoted
from app.datasets.schemas import ReadOptions
from models.errors import Refusal
from models.values import Spelling, tidy


@dataclass(frozen=True)
class Planned:
    """Equal plans store the same column."""

    position: int
    name: str
    reading: ColumnReading
    verdict: Verdict = field(compare=False)
    evidence: Evidence = field(compare=False)


@dataclass
class Survey:
    source: Source
    options: ReadOptions
    limits: Limits
    rows: int = 0
    names: Sequence[str] = ()
    evidence: list[Evidence] = field(default_factory=list)
    kind_of: Callable[[str], Kind] = field(default_factory=lambda: lru_cache(2**16)(kind_of))
    """With one memory for all columns, which often share their values."""

    def add(self, batch: Batch) -> list[Cells]:
        spelling = Spelling(na=tuple(self.options.na))
        mark = self.source.read_as.decimal or "."
        self.evidence += [Evidence(spelling, mark, self.kind_of) for _ in batch.names[len(self.names) :]]
        self.names, self.rows = batch.names, self.rows + len(batch.places)
        for column in batch.columns:
            self._check_length(column, batch.places)
        columns = list(map(tidy_cells, batch.columns))
        for at, (evidence, cells) in enumerate(zip(self.evidence, columns, strict=True)):
            evidence.add(cells, batch.places, at in batch.strings)
        return columns

    def _check_length(self, column: pl.Series, places: Sequence[int]) -> None:
        limit = self.limits.max_cell_length
        if column.dtype != pl.String or column.estimated_size() <= limit:
            return
        if (column.str.len_bytes() > limit).any() and (long := column.str.len_chars() > limit).any():
            raise self.limits.long_cell(self.source.place(places[long.arg_max() or 0]))

    def columns(self) -> list[Planned]:
        """The columns as the rows so far show them."""
        given = self.options.names
        if len(given) == 1 and len(self.names) > 1:
            given = given[0].split(",")
        kept = list(range(len(self.names))) if len(given) == len(self.names) else self._in_use()
        names = _final_names([tidy(self.names[at]) for at in kept], [tidy(name) for name in given])
        judge = Judge(self.source, self.options, file_decimal(self.evidence, self.options))
        verdicts = [judge.verdict(name, self.evidence[at]) for at, name in zip(kept, names, strict=True)]
        return [
            Planned(at, name, verdict.reading, verdict, self.evidence[at])
            for at, name, verdict in zip(kept, names, verdicts, strict=True)
        ]

    def _in_use(self) -> list[int]:
        """The columns with a name or a value. Without a header, those between hold their place too."""
        used = [at for at, name in enumerate(self.names) if name or self.evidence[at].is_filled]
        return list(range(used[0], used[-1] + 1)) if used and self.source.read_as.header is False else used


def _final_names(found: list[str], given: list[str]) -> list[str]:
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
