"""Commands print only through this module, so users' text never acts as markup or a control code."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

_is_numeric = re.compile(r"[-+]?\d[\d,.e+%-]*|–|").fullmatch

_MIN_ROUNDED = 1000
_MAX_ROUNDED = 1e12
"""Numbers between these are shown whole, and all others to four significant digits."""
_NEARLY_ONE = 0.999
"""Four digits could round a threshold above this to 1, so such a number gets more."""
_MAX_PERCENT_DECIMALS = 6
"""This is enough to show one row in a hundred million."""
_MAX_PROGRESS = 0.999
"""A full bar would stop its clock, though the service may still be at work."""


def say(line: str = "", style: str = "") -> None:
    _write(sys.stdout, line, style)


def print_error(line: str) -> None:
    _write(sys.stderr, line, "red")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A row stays one line however narrow the terminal, so that it can be copied and searched."""
    cells = [[_printable(format_value(value)) for value in row] for row in rows]
    columns = [
        _aligned([_printable(heading), *column], right=all(map(_is_numeric, column)))
        for heading, *column in zip(headings, *cells, strict=True)
    ]
    head, *lines = ("  ".join(line).rstrip() for line in zip(*columns, strict=True))
    if head:
        say(head, "bold")
    for line in lines:
        say(line)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))


def format_value(value: object) -> str:
    match value:
        case None:
            return "–"
        case bool():
            return json.dumps(value)
        case int() | float() if isinstance(value, int) or _MIN_ROUNDED <= abs(value) < _MAX_ROUNDED:
            return f"{value:,.0f}"
        case float() if _NEARLY_ONE < value < 1:
            return f"{value:.{2 + _leading_zeros(1 - value)}f}".rstrip("0")
        case float():
            return f"{value:.4g}"
    return str(value)


def percent(share: float | None) -> str:
    """Formats a share with enough decimals that a tiny one is not 0%, and one near 1 is not 100%."""
    if share is None:
        return "–"
    margin = min(share, 1 - share)
    decimals = min(max(1, _leading_zeros(margin)), _MAX_PERCENT_DECIMALS) if margin > 0 else 1
    return f"{share:.{decimals}%}"


def local_time(iso: str) -> str:
    return f"{datetime.fromisoformat(iso).astimezone():%Y-%m-%d %H:%M:%S %Z}"


@contextmanager
def progress(doing: str) -> Iterator[Callable[[float], None]]:
    """Shows a progress bar if there is a terminal, and yields a function that sets the share done."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn(doing), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        task = bars.add_task(doing, total=1)
        yield lambda share: bars.update(task, completed=min(share, _MAX_PROGRESS))


def _write(file: TextIO, line: str, style: str) -> None:
    if style and file.isatty():
        Console(file=file).print(Text(_printable(line), style), soft_wrap=True)
    else:
        print(_printable(line), file=file, flush=True)


def _leading_zeros(small: float) -> int:
    """Counts the zeros between the decimal point and the first significant digit."""
    return -math.floor(math.log10(small)) - 1


def _aligned(column: Sequence[str], *, right: bool) -> list[str]:
    width = max(map(cell_len, column))
    gaps = (" " * (width - cell_len(cell)) for cell in column)
    return [gap + cell if right else cell + gap for cell, gap in zip(column, gaps, strict=True)]


def _printable(text: str) -> str:
    return (
        text
        if text.isprintable()
        else "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
    )
