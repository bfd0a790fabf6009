"""JSON: an array of records, one record to a line, or a table inside one object."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, TextIO

from app.datasets.cells import Cells, cells_from_values
from app.datasets.formats.raw import RawTable, ReadLimits, RowBatch, quoted
from app.datasets.formats.text import TextFile
from app.datasets.schemas import ReadAs
from models.errors import Refusal

STARTS_AS_JSON = re.compile(r'\s*(//[^\n]*\s*|```\w*\s*)*(\[\s*(\{|\[|\]\s*$)|\{\s*["}])')

# The text is decoded in blocks of this size, so that memory does not grow with the file.
BLOCK_CHARACTERS = 2**23
BATCH_CELLS = 500_000  # Each cell is a Python object until its batch is full, and takes about 100 bytes.
_LONGEST_TOKEN = 16  # An error this near the end of a block may only mean that the block cuts a token in two.

_NEXT_VALUE = re.compile(r"[^\s,]|\Z")


def open_json(text: TextFile, is_array: bool, limits: ReadLimits) -> RawTable:
    with text.open() as file:
        objects = [] if is_array else list(islice(_values(file, limits), 2))

    def walk() -> Iterator[RowBatch]:
        with text.open() as file:
            records = _unwrapped(objects[0]) if len(objects) == 1 else _values(file, limits)
            yield from _batches(records, limits)

    return RawTable(ReadAs(format="jsonl" if len(objects) > 1 else "json"), walk)


def _values(file: TextIO, limits: ReadLimits) -> Iterator[Any]:
    """Yields the items of the file's array or, if it is no array, its values in turn."""
    decoder = json.JSONDecoder(parse_constant=str, object_pairs_hook=_unique_keys)
    text = file.read(BLOCK_CHARACTERS)
    lines_before = 0
    in_array = text.lstrip().startswith("[")
    position = text.index("[") + 1 if in_array else 0
    while True:
        position = next(_NEXT_VALUE.finditer(text, position)).start()
        if in_array and text.startswith("]", position):
            in_array = False
            position += 1
            continue
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            is_cut = error.pos > len(text) - _LONGEST_TOKEN or error.msg.startswith("Unterminated")
            # A value that fills half a block is likely the whole file, which is then decoded only once more.
            is_huge = len(text) - position > BLOCK_CHARACTERS // 2
            more = file.read(-1 if is_huge else BLOCK_CHARACTERS) if is_cut else ""
            if not more and position == len(text) and not in_array:
                return
            if not more:
                place = (
                    f"line {lines_before + error.lineno}, at {quoted(text[max(position, error.pos - 20) :])}"
                )
                raise Refusal(
                    "bad_json", f"The JSON is broken or cut short on {place}: {error.msg}."
                ) from None
            lines_before += text.count("\n", 0, position)
            text = text[position:] + more
            position = 0
        except ValueError:
            raise Refusal("bad_json", "The JSON holds a number with thousands of digits. Quote it.") from None
        except RecursionError:
            limits.check_depth(math.inf)
        else:
            yield value


def _unique_keys(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Refusal("duplicate_column", f"A record has the key {quoted(key)} twice. Rename one of them.")
    return record


def _unwrapped(document: dict[str, Any]) -> Iterator[Any]:
    """Returns the records of a lone object: an API's envelope, one of pandas' layouts, or a single record."""
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return chain([document["columns"]], document["data"])
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    tables = [key for key, value in lists.items() if value and isinstance(value[0], dict)]
    if len(tables) > 1:
        names = ", ".join(map(quoted, tables[:5]))
        raise Refusal("bad_json", f"The JSON holds several tables ({names}). Send one.")
    if tables:
        return iter(lists[tables[0]])
    if len(lists) == len(values) and len(set(map(len, values))) == 1:
        return (dict(zip(document, row, strict=True)) for row in zip(*values, strict=True))
    if values and all(isinstance(value, dict) for value in values):
        labels = dict.fromkeys(chain.from_iterable(values))
        if not all(label.isdecimal() for label in labels):
            return iter(values)
        return ({name: column.get(label) for name, column in document.items()} for label in labels)
    return iter([document])


def _batches(records: Iterator[Any], limits: ReadLimits) -> Iterator[RowBatch]:
    """Each batch has a column for every key so far, in the order in which the keys first came."""
    keys: dict[str, Any] = {}
    rows: list[dict[str, Any]] = []
    first = 1
    for row in _flat_records(records, limits):
        rows.append(row)
        if not row.keys() <= keys.keys():
            keys |= row
            limits.check_columns(len(keys))
        if len(rows) * len(keys) >= BATCH_CELLS:
            yield _batch(list(keys), rows, first)
            first += len(rows)
            rows = []
    if rows:
        yield _batch(list(keys), rows, first)


def _flat_records(records: Iterator[Any], limits: ReadLimits) -> Iterator[dict[str, Any]]:
    header: list[str] = []
    for number, record in enumerate(records, 1):
        if isinstance(record, list) and number == 1 and _are_names(record):
            header = list(_unique_keys([(str(name), None) for name in record]))
            continue
        if isinstance(record, list) and header and len(record) == len(header):
            record = dict(zip(header, record, strict=True))
        if not isinstance(record, dict):
            raise Refusal(
                "bad_json",
                f"Record {number - bool(header)} is {quoted(json.dumps(record))}. Each record must be an "
                'object, such as {"age": 41}, or an array as long as a first array of names.',
            )
        if not {dict, list}.isdisjoint(map(type, record.values())):
            _check_depth(record, 1, limits)
            record = _unique_keys(list(_flattened(record, "")))
        yield record


def _are_names(cells: list[Any]) -> bool:
    has_word = any(isinstance(cell, str) and cell[:1].isalpha() for cell in cells)
    return has_word and set(map(type, cells)) <= {str, int, float}


def _flattened(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    """Yields a record's cells, with arrays as text. {"a": {"b": 1}} has a column a.b."""
    for key, value in record.items():
        if type(value) is dict:
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, json.dumps(value, ensure_ascii=False) if type(value) is list else value


def _check_depth(container: list[Any] | dict[str, Any], depth: int, limits: ReadLimits) -> None:
    limits.check_depth(depth)
    for item in container.values() if isinstance(container, dict) else container:
        if type(item) in (list, dict):
            _check_depth(item, depth + 1, limits)


def _batch(keys: list[str], rows: list[dict[str, Any]], first: int) -> RowBatch:
    columns = [_cells([row.get(key) for row in rows]) for key in keys]
    return RowBatch(list(map(_without_surrogates, keys)), columns, range(first, first + len(rows)))


def _cells(values: list[Any]) -> Cells:
    try:
        return cells_from_values(values)
    except UnicodeEncodeError:
        return cells_from_values([_without_surrogates(v) if isinstance(v, str) else v for v in values])


def _without_surrogates(text: str) -> str:
    """Half of a surrogate pair is left where a text was cut short within an emoji."""
    return text.encode(errors="ignore").decode()
