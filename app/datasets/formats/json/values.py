"""A JSON file's values, decoded a block of text at a time."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, TextIO

from app.datasets.formats.json.regular import read_regular
from app.datasets.formats.source import Limits, block_characters, quoted
from models.errors import Refusal

_BETWEEN = re.compile(r"[^\s,]|\Z")


def json_values(file: TextIO, limits: Limits, in_frames: bool) -> Iterator[Any]:
    """The items of the file's array, or else its values in turn. `in_frames` lets a frame stand for many."""
    decoder = json.JSONDecoder(parse_constant=str, object_pairs_hook=unique_keys)
    size = block_characters(0)
    text, line, is_new = file.read(size), 1, in_frames
    in_array = text.lstrip().startswith("[")
    at = text.index("[") + 1 if in_array else 0
    while True:
        at = next(_BETWEEN.finditer(text, at)).start()
        if in_array and text.startswith("]", at):
            in_array, at = False, at + 1
            continue
        if is_new and text.startswith("{", at) and (regular := read_regular(text[at:], limits)):
            frame, length = regular
            yield frame
            at, size = at + length, block_characters(frame.width)
            text, line, at, is_new = text[at:], line + text.count("\n", 0, at), 0, False
            continue
        is_new = False
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            # Text that is merely cut short fails at its end, or at the start of its last string.
            is_cut = error.pos > len(text) - 16 or error.msg.startswith("Unterminated")
            is_whole_file = len(text) - at > size // 2
            if not (more := is_cut and file.read(-1 if is_whole_file else size)):
                if at == len(text) and not in_array:
                    return
                place = f"line {line + error.lineno - 1}, at {quoted(text[max(at, error.pos - 20) :])}"
                message = f"The JSON is broken or cut short on {place}: {error.msg}."
                raise Refusal("bad_json", message) from None
            text, line, at, is_new = text[at:] + more, line + text.count("\n", 0, at), 0, in_frames
        except ValueError:
            raise Refusal("bad_json", "The JSON holds a number with thousands of digits. Quote it.") from None
        except RecursionError:
            raise limits.too_deep() from None
        else:
            yield value


def unique_keys(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise Refusal("duplicate_column", f"A record has the key {quoted(twice)} twice. Rename one of them.")
    return record
