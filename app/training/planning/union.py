"""Several datasets are read as one. Their profiles are merged here, and their rows in `rows/union.py`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from app.core.errors import invalid
from app.datasets.schemas import ColumnProfile, Dataset, Level
from app.training.planning.columns import describe, refuse_stray
from app.training.schemas import TrainingRequest
from models.features.values import fold

_STRINGS = {"category", "text"}
"""Columns of these types are stored alike. A short file may well hold too few texts to show that they are."""


def union(datasets: Sequence[Dataset], request: TrainingRequest) -> Dataset:
    """The result has the columns that the request may use. Each must mean the same in every dataset."""
    if len(datasets) == 1:
        return datasets[0]
    by_name: dict[str, dict[str, ColumnProfile]] = {}
    for dataset in datasets:
        for column in dataset.columns:
            by_name.setdefault(column.name, {})[dataset.id] = column
    named = request.named_columns()
    columns = []
    for name, profiles in by_name.items():
        is_wanted = request.features is None and not any(each.identifier for each in profiles.values())
        if name in named or (is_wanted and name not in (request.exclude or ())):
            _require_alike(name, profiles, datasets)
            columns.append(_merged(list(profiles.values())))
        else:  # No row of it will be read, but `exclude` or a warning may name it.
            columns.append(ColumnProfile(name=name, type="text", missing=0, distinct=0, identifier=True))
    merged = {"id": " + ".join(each.id for each in datasets), "rows": sum(each.rows for each in datasets)}
    return datasets[0].model_copy(update=merged | {"columns": columns})


def _require_alike(name: str, profiles: dict[str, ColumnProfile], datasets: Sequence[Dataset]) -> None:
    remedy = "Make the files agree. An input can also be left out with `exclude`."
    if lacking := [dataset.id for dataset in datasets if dataset.id not in profiles]:
        raise invalid("datasets_differ", f"{lacking[0]} has no column {name!r}, as others do. {remedy}")
    filled = [(id, column) for id, column in profiles.items() if column.distinct]
    for id, column in filled[1:]:
        first_id, first = filled[0]
        if column.type != first.type and not {column.type, first.type} <= _STRINGS:
            refuse_stray(first)
            refuse_stray(column)
            detail = f"In {first_id}, {describe(first)}. In {id}, {describe(column)}. {remedy}"
            raise invalid("datasets_differ", detail)
    units = {column.spelling.unit: id for id, column in filled}
    if len(units.keys() - {""}) > 1 or ("%" in units and "" in units):
        found = " and ".join(f"{f'in {unit}' if unit else 'bare'} in {id}" for unit, id in units.items())
        raise invalid("datasets_differ", f"{name!r} is {found}. {remedy}")


def _merged(profiles: Sequence[ColumnProfile]) -> ColumnProfile:
    """The column with the most values sets the type. The count of distinct values is a lower bound."""
    filled = [each for each in profiles if each.distinct] or profiles
    main = max(filled, key=lambda each: each.distinct)
    spelling = replace(
        main.spelling,
        na=tuple(dict.fromkeys(marker for each in profiles for marker in each.spelling.na)),
        unit=max(each.spelling.unit for each in filled),
        dates=main.spelling.dates
        if all(each.spelling.dates in (None, main.spelling.dates) for each in filled)
        else None,
    )
    merged: dict[str, Any] = {"spelling": spelling, "missing": sum(each.missing for each in profiles)}
    merged["whole"] = all(each.whole for each in filled)
    merged["stray"] = next((each.stray for each in filled if each.stray), None)
    if ends := {end for each in filled for end in (each.min, each.max) if end is not None}:
        merged |= {"min": min(ends), "max": max(ends), "distinct": max(main.distinct, len(ends))}
    elif main.type == "boolean":
        merged["distinct"] = min(sum(each.distinct for each in filled), 2)
    elif main.type == "category":
        levels = _merged_levels(filled)
        is_complete = all(len(each.levels) == each.distinct for each in filled)
        merged |= {"levels": levels, "distinct": max(main.distinct, len(levels) + (not is_complete))}
    if merged.get("distinct", main.distinct) != len(main.strings):
        merged["strings"] = []
    return main.model_copy(update=merged)


def _merged_levels(profiles: Sequence[ColumnProfile]) -> list[Level]:
    spellings = first_spellings([[level.value for level in each.levels] for each in profiles])
    counts: Counter[str] = Counter()
    for profile in profiles:
        for level in profile.levels:
            counts[spellings.get(level.value, level.value)] += level.count
    return [Level(value=value, count=count) for value, count in counts.most_common()]


def first_spellings(levels_by_dataset: Sequence[Sequence[str]]) -> dict[str, str]:
    """A level that a later file writes in another letter case is renamed, as it would be within one file.

    Levels that one file tells apart by their case alone stay apart.
    """
    first: dict[str, str] = {}
    apart = set()
    for levels in levels_by_dataset:
        apart |= {folded for folded, count in Counter(map(fold, levels)).items() if count > 1}
        first = {fold(level): level for level in levels} | first
    every = {level for levels in levels_by_dataset for level in levels}
    return {
        level: first[fold(level)]
        for level in every
        if fold(level) not in apart and first[fold(level)] != level
    }
