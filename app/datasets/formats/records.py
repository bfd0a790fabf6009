"""JSON: an array of records or one record a line, read a record at a time; or a table inside one object."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from types import NoneType
from typing import Any, TextIO

import polars as pl

from app.datasets.formats.source import Batch, Limits, Source, quoted
from app.datasets.formats.text import Text
from app.datasets.schemas import ReadAs
from models.errors import Refusal

BATCH_CELLS = 500_000
_READ_CHARACTERS = 2**20

STARTS_AS_JSON = re.compile(r'\s*(//[^\n]*\s*|```\w*\s*)*(\[\s*(\{|\[|\]\s*$)|\{\s*["}])')
_BETWEEN = re.compile(r"[\s,]*")


def open_records(text: Text, limits: Limits) -> Source:
    with text.open() as file:
        start = file.read(4096).lstrip()
    with text.open() as file:
        is_lines = start[0] == "{" and len(list(islice(_values(file, limits), 2))) > 1

    def batches(as_text: bool) -> Iterator[Batch]:
        with text.open() as file:
            values = _values(file, limits)
            yield from _batches(values if is_lines or start[0] == "[" else _unwrapped(next(values)), limits)

    return Source(ReadAs(format="jsonl" if is_lines else "json"), batches)


def _values(file: TextIO, limits: Limits) -> Iterator[Any]:
    """The items of the file's array, or else its values in turn."""
    decoder = json.JSONDecoder(parse_constant=str, object_pairs_hook=_object)
    buffer, line = file.read(_READ_CHARACTERS), 1
    in_array = buffer.lstrip().startswith("[")
    at = buffer.index("[") + 1 if in_array else 0
    while True:
        gap = _BETWEEN.match(buffer, at)
        at = gap.end() if gap else at
        if in_array and buffer.startswith("]", at):
            in_array, at = False, at + 1
            continue
        try:
            value, at = decoder.raw_decode(buffer, at)
        except json.JSONDecodeError as error:
            # Text that is merely cut short fails at its end, or at the start of its last string.
            is_cut = error.pos > len(buffer) - 16 or error.msg.startswith("Unterminated")
            more = file.read(max(_READ_CHARACTERS, len(buffer) - at)) if is_cut else ""
            if not more:
                if at == len(buffer) and not in_array:
                    return
                place = f"line {line + error.lineno - 1}, at {quoted(buffer[max(at, error.pos - 20) :])}"
                raise Refusal(
                    "bad_json", f"The JSON is broken or cut short on {place}: {error.msg}."
                ) from None
            buffer, line, at = buffer[at:] + more, line + buffer.count("\n", 0, at), 0
        except ValueError:
            raise Refusal("bad_json", "The JSON holds a number with thousands of digits. Quote it.") from None
        except RecursionError:
            raise _too_deep(limits) from None
        else:
            yield value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = sorted(key for key, _ in pairs)
        twice = next(key for key, following in pairwise(keys) if key == following)
        raise Refusal("duplicate_column", f"A record has the key {quoted(twice)} twice. Rename one of them.")
    return record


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


def _batches(records: Iterator[Any], limits: Limits) -> Iterator[Batch]:
    keys: dict[str, None] = {}
    rows: list[dict[str, Any]] = []
    header: list[str] | None = None
    number = 0
    for record in records:
        if isinstance(record, list) and header is None and not number and _are_names(record):
            header = list(_object([(_text(name), None) for name in record]))
            continue
        number += 1
        if isinstance(record, list) and header and len(record) == len(header):
            record = dict(zip(header, record, strict=True))
        if not isinstance(record, dict):
            raise Refusal(
                "bad_json",
                f"Record {number} is {quoted(json.dumps(record))}. Each record must be an object, such as "
                '{"age": 41}, or an array as long as a first array of names.',
            )
        if not {dict, list}.isdisjoint(map(type, record.values())):
            record = _object(list(_flattened(record, "", 1, limits)))
        if not record.keys() <= keys.keys():
            keys.update(dict.fromkeys(record))
            limits.check_columns(len(keys))
        rows.append(record)
        if len(rows) * len(keys) >= BATCH_CELLS:
            yield _batch(list(keys), rows, number)
            rows = []
    if rows:
        yield _batch(list(keys), rows, number)


def _are_names(cells: list[Any]) -> bool:
    words = (cell for cell in cells if isinstance(cell, str) and cell[:1].isalpha())
    return set(map(type, cells)) <= {str, int, float} and any(words)


def _batch(keys: list[str], rows: list[dict[str, Any]], last: int) -> Batch:
    cells = [[row.get(key) for row in rows] for key in keys]
    kinds = [set(map(type, column)) - {NoneType} for column in cells]
    strings = {at for at, found in enumerate(kinds) if found <= {str}}
    return Batch(keys, list(map(_column, cells, kinds)), range(last - len(rows) + 1, last + 1), strings)


def _column(cells: list[Any], kinds: set[type]) -> pl.Series:
    """Numbers, unless a float would round one; otherwise text."""
    if kinds <= {str}:
        return pl.Series(cells, dtype=pl.String)
    if kinds == {float} or (kinds <= {int, float} and max(map(abs, filter(None, cells)), default=0) < 2**53):
        return pl.Series(cells, dtype=pl.Float64 if float in kinds else pl.Int64, strict=False)
    return pl.Series([cell if cell is None else _text(cell) for cell in cells], dtype=pl.String)


def _text(cell: str | float) -> str:
    return cell if isinstance(cell, str) else str(cell).lower()


def _flattened(record: dict[str, Any], prefix: str, depth: int, limits: Limits) -> Iterator[tuple[str, Any]]:
    """A record's cells, with arrays as text. {"a": {"b": 1}} has a column a.b."""
    if depth > limits.max_nesting:
        raise _too_deep(limits)
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.", depth + 1, limits)
        elif isinstance(value, list):
            _check_depth(value, depth + 1, limits)
            yield prefix + key, json.dumps(value, ensure_ascii=False)
        else:
            yield prefix + key, value


def _check_depth(value: list[Any] | dict[str, Any], depth: int, limits: Limits) -> None:
    if depth > limits.max_nesting:
        raise _too_deep(limits)
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, list | dict):
            _check_depth(item, depth + 1, limits)


def _too_deep(limits: Limits) -> Refusal:
    return Refusal(
        "nested_too_deep",
        f"The JSON is nested more than {limits.max_nesting} deep. "
        "Flatten its records, or raise LINSERVE_MAX_NESTING.",
    )
