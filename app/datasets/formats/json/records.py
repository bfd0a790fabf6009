"""JSON: an array of records, one record a line, or a table inside one object."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from types import NoneType
from typing import Any

import polars as pl

from app.datasets.formats.columnar import typed_batch
from app.datasets.formats.json.values import json_values, unique_keys
from app.datasets.formats.source import Batch, Limits, Source, quoted
from app.datasets.formats.text import Text
from app.datasets.schemas import ReadAs
from models.errors import Refusal

BATCH_CELLS = 500_000
_as_json = json.JSONEncoder(ensure_ascii=False).encode

STARTS_AS_JSON = re.compile(r'\s*(//[^\n]*\s*|```\w*\s*)*(\[\s*(\{|\[|\]\s*$)|\{\s*["}])')


def open_records(text: Text, is_array: bool, limits: Limits) -> Source:
    with text.open() as file:
        head = [] if is_array else list(islice(json_values(file, limits, in_frames=False), 2))

    def batches(as_text: bool) -> Iterator[Batch]:
        with text.open() as file:
            records = _unwrapped(head[0]) if len(head) == 1 else json_values(file, limits, in_frames=True)
            yield from _aligned(_batches(records, limits), limits)

    return Source(ReadAs(format="jsonl" if len(head) > 1 else "json"), batches)


def _unwrapped(document: dict[str, Any]) -> Iterator[Any]:
    """The records of a lone object: an API's envelope, one of pandas' layouts, or a single record."""
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return chain([document["columns"]], document["data"])
    tables = [
        key
        for key, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    if len(tables) > 1:
        raise Refusal(
            "bad_json", f"The JSON holds several tables ({', '.join(map(quoted, tables[:5]))}). Send one."
        )
    if tables:
        return iter(list(document[tables[0]]))
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return (dict(zip(document, row, strict=True)) for row in zip(*values, strict=True))
    if values and all(isinstance(value, dict) for value in values):
        labels = dict.fromkeys(chain.from_iterable(values))
        if not all(label.isdecimal() for label in labels):
            return iter(values)
        return ({name: column.get(label) for name, column in document.items()} for label in labels)
    return iter([document])


def _aligned(batches: Iterator[Batch], limits: Limits) -> Iterator[Batch]:
    """Each batch with a column for every key so far, in the order that they first came."""
    keys: dict[str, None] = {}
    for batch in batches:
        positions = unique_keys([(name, at) for at, name in enumerate(batch.names)])
        keys |= dict.fromkeys(positions)
        limits.check_columns(len(keys))
        found, absent = list(map(positions.get, keys)), pl.Series(dtype=pl.String).clear(len(batch.places))
        columns = [absent if at is None else batch.columns[at] for at in found]
        strings = {place for place, at in enumerate(found) if at is None or at in batch.strings}
        yield Batch(list(keys), columns, batch.places, strings)


def _batches(records: Iterator[Any], limits: Limits) -> Iterator[Batch]:
    keys: dict[str, Any] = {}
    rows: list[dict[str, Any]] = []
    header: list[str] = []
    first = 1
    for record in records:
        if rows and (isinstance(record, pl.DataFrame) or len(rows) * len(keys) >= BATCH_CELLS):
            yield _batch(list(keys), rows, first)
            first, rows = first + len(rows), []
        if isinstance(record, pl.DataFrame):
            yield typed_batch(record, first)
            first += record.height
        elif isinstance(record, list) and not header and first + len(rows) == 1 and _are_names(record):
            header = list(unique_keys([(_text(name), None) for name in record]))
        else:
            rows.append(_row(record, header, first + len(rows), limits))
            if not rows[-1].keys() <= keys.keys():
                keys |= rows[-1]
                limits.check_columns(len(keys))
    if rows:
        yield _batch(list(keys), rows, first)


def _row(record: Any, header: list[str], number: int, limits: Limits) -> dict[str, Any]:
    if isinstance(record, list) and header and len(record) == len(header):
        record = dict(zip(header, record, strict=True))
    if not isinstance(record, dict):
        raise Refusal(
            "bad_json",
            f"Record {number} is {quoted(json.dumps(record))}. Each record must be an object, such as "
            '{"age": 41}, or an array as long as a first array of names.',
        )
    is_flat = {dict, list}.isdisjoint(map(type, record.values()))
    return record if is_flat else unique_keys(list(_flattened(record, "", 1, limits)))


def _are_names(cells: list[Any]) -> bool:
    words = (cell for cell in cells if isinstance(cell, str) and cell[:1].isalpha())
    return set(map(type, cells)) <= {str, int, float} and any(words)


def _batch(keys: list[str], rows: list[dict[str, Any]], first: int) -> Batch:
    cells = [[row.get(key) for row in rows] for key in keys]
    kinds = [set(map(type, column)) - {NoneType} for column in cells]
    strings = {at for at, found in enumerate(kinds) if found <= {str}}
    return Batch(
        list(map(_text, keys)), list(map(_column, cells, kinds)), range(first, first + len(rows)), strings
    )


def _column(cells: list[Any], kinds: set[type]) -> pl.Series:
    """Numbers, unless a float would round one; otherwise text."""
    if kinds == {float} or (
        int in kinds and kinds <= {int, float} and max(map(abs, filter(None, cells)), default=0) < 2**53
    ):
        return pl.Series(cells, dtype=pl.Float64 if float in kinds else pl.Int64, strict=False)
    return pl.Series([cell if cell is None else _text(cell) for cell in cells], dtype=pl.String)


def _text(cell: str | float) -> str:
    """Without any half of a surrogate pair, as is left where a text was cut short within an emoji."""
    if isinstance(cell, str):
        return cell if cell.isascii() else cell.encode(errors="ignore").decode()
    return str(cell).lower()


def _flattened(record: dict[str, Any], prefix: str, depth: int, limits: Limits) -> Iterator[tuple[str, Any]]:
    """A record's cells, with arrays as text. {"a": {"b": 1}} has a column a.b."""
    if depth > limits.max_nesting:
        raise limits.too_deep()
    for key, value in record.items():
        if type(value) is dict:
            yield from _flattened(value, f"{prefix}{key}.", depth + 1, limits)
        elif type(value) is list:
            _check_depth(value, depth + 1, limits)
            yield prefix + key, _as_json(value)
        else:
            yield prefix + key, value


def _check_depth(value: list[Any] | dict[str, Any], depth: int, limits: Limits) -> None:
    if depth > limits.max_nesting:
        raise limits.too_deep()
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, list | dict):
            _check_depth(item, depth + 1, limits)
