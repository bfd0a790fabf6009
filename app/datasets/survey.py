"""What the batches so far say of a table's columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from app.datasets.columns.decimals import file_mark
from app.datasets.columns.evidence import ColumnEvidence
from app.datasets.columns.inference import InferredColumn
from app.datasets.formats.raw import RawTable, ReadLimits, RowBatch, quoted
from app.datasets.schemas import ReadOptions
from models.errors import Refusal
from models.features.values import Spelling, tidy

_FORMATS_THAT_TYPE_STRINGS = ("json", "jsonl", "parquet")


class ReadRecipe(BaseModel):
    """What it takes to get a dataset's rows from its original file again."""

    options: ReadOptions
    limits: ReadLimits
    positions: dict[str, int]
    """The place of each stored column among the file's columns."""


@dataclass
class TableSurvey:
    table: RawTable
    options: ReadOptions
    limits: ReadLimits
    rows: int = 0
    names: Sequence[str] = ()
    evidence: list[ColumnEvidence] = field(default_factory=list)

    def add(self, batch: RowBatch) -> RowBatch:
        """Counts a batch in, and passes it on."""
        spelling = Spelling(na=tuple(self.options.na))
        types_strings = self.table.read_as.format in _FORMATS_THAT_TYPE_STRINGS
        for _ in batch.names[len(self.names) :]:
            self.evidence.append(ColumnEvidence(spelling, strings=Counter() if types_strings else None))
        self.names = batch.names
        self.rows += len(batch.places)
        limit = self.limits.max_cell_length
        for evidence, cells in zip(self.evidence, batch.columns, strict=True):
            if cells.text.estimated_size() > limit and (too_long := cells.text.str.len_chars() > limit).any():
                place = self.table.place(batch.places[too_long.arg_max() or 0])
                found = f"A cell at {place} is longer than the limit of {limit:,} characters."
                remedy = "Look for a quote that is never closed, or raise LINSERVE_MAX_CELL_LENGTH."
                raise Refusal("cell_too_long", f"{found} {remedy}")
            evidence.add(cells, batch.places)
        return batch

    def columns(self) -> list[InferredColumn]:
        """Returns the columns as the rows so far show them."""
        given = self.options.names
        if len(given) == 1 and len(self.names) > 1:
            given = given[0].split(",")
        positions = range(len(given)) if len(given) == len(self.names) else self._positions_in_use()
        names = _final_names([tidy(self.names[at]) for at in positions], list(map(tidy, given)))
        evidence = [column.without_false_units() for column in self.evidence]
        mark = file_mark(evidence)
        columns = []
        for at, name in zip(positions, names, strict=True):
            is_unnamed = not self.names[at] and self.table.read_as.header is not False
            columns.append(InferredColumn(at, name, is_unnamed, evidence[at], self.table))
            columns[-1].infer(self.options, mark)
        return columns

    def _positions_in_use(self) -> list[int]:
        """Returns the columns with a name or a value. Without a header, those between them count too."""
        used = [at for at, name in enumerate(self.names) if name or self.evidence[at].is_filled]
        return list(range(used[0], used[-1] + 1)) if used and self.table.read_as.header is False else used


def _final_names(found: list[str], given: list[str]) -> list[str]:
    if not found:
        raise Refusal("empty_table", "The table has no columns.")
    if given and len(given) != len(found):
        message = f"`names` has {len(given)} names, and the table has {len(found)} columns."
        raise Refusal("wrong_names", message)
    names = [name or f"column_{number}" for number, name in enumerate(given or found, 1)]
    [(name, count)] = Counter(names).most_common(1)
    if count > 1:
        numbers = " and ".join([str(number) for number, other in enumerate(names, 1) if other == name][:5])
        found_twice = f"Columns {numbers} are {'both' if count == 2 else 'all'} called {quoted(name)}."
        raise Refusal("duplicate_column", f"{found_twice} Rename them in the file, or with `names=`.")
    return names
