"""The rows of several datasets are copied into one table, which lasts as long as a fit needs it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from app.datasets import store as datasets
from app.training.planning.training import Plan
from app.training.planning.union import first_spellings

_STORED_TYPES = {"number": pl.Float64(), "boolean": pl.Boolean(), "datetime": pl.Datetime("us")}
_ROW_GROUP_ROWS = 2**14
"""A block of rows is a power of two, so it decodes whole groups of this size."""


@contextmanager
def table_of(plan: Plan, data_dir: Path, scratch: Path) -> Iterator[Path]:
    paths = [datasets.table_path(data_dir, id) for id in plan.request.dataset_ids]
    if len(paths) == 1:
        yield paths[0]
        return
    used = {*(input.name for input in plan.inputs), *plan.request.named_columns()}
    columns = [column for column in plan.dataset.columns if column.name in used]
    tables = [pl.scan_parquet(path, glob=False) for path in paths]
    selected: list[list[pl.Expr]] = [[] for _ in tables]
    positions = [{name: at for at, name in enumerate(table.collect_schema())} for table in tables]
    for column in columns:
        # An empty column may have been stored as any type. Polars takes a name like "*" for a pattern.
        type = _STORED_TYPES.get(column.type, pl.String())
        parts = [pl.nth(each[column.name]).cast(type).alias(column.name) for each in positions]
        if column.type == "category":
            distinct = (
                table.select(part.drop_nulls().unique()) for table, part in zip(tables, parts, strict=True)
            )
            renamed = first_spellings([each.collect().to_series().to_list() for each in distinct])
            parts = [part.replace(renamed) for part in parts] if renamed else parts
        for expressions, part in zip(selected, parts, strict=True):
            expressions.append(part)
    path = scratch / "union.parquet"
    joined = pl.concat(table.select(expressions) for table, expressions in zip(tables, selected, strict=True))
    joined.sink_parquet(path, compression="uncompressed", statistics=False, row_group_size=_ROW_GROUP_ROWS)
    yield path
    path.unlink()
