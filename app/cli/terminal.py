"""All that commands print passes through here, so that users' text is never markup or a control code."""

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

_is_figure = re.compile(r"[-+]?\d[\d,.e+%-]*|–|").fullmatch


def say(line: str = "", style: str = "") -> None:
    _write(sys.stdout, line, style)


def complain(line: str) -> None:
    _write(sys.stderr, line, "red")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A row stays one line however narrow the terminal, so that it can be copied and searched."""
    cells = [[_printable(figure(value)) for value in row] for row in rows]
    columns = [
        _aligned([_printable(heading), *column], right=all(map(_is_figure, column)))
        for heading, *column in zip(headings, *cells, strict=True)
    ]
    head, *lines = ("  ".join(line).rstrip() for line in zip(*columns, strict=True))
    if head:
        say(head, "bold")
    for line in lines:
        say(line)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))


def figure(value: object) -> str:
    match value:
        case None:
            return "–"
        case bool():
            return json.dumps(value)
        case int() | float() if isinstance(value, int) or 1000 <= abs(value) < 1e12:
            return f"{value:,.0f}"
        case float() if 0.999 < value < 1:
            return f"{value:.{2 + _zeros(1 - value)}f}".rstrip("0")  # A threshold just below 1 is not 1.
        case float():
            return f"{value:.4g}"
    return str(value)


def percent(share: float | None) -> str:
    """With as many decimals as keep a few from reading as none, and most as all."""
    if share is None:
        return "–"
    margin = min(share, 1 - share)
    return f"{share:.{min(max(1, _zeros(margin)), 6) if margin > 0 else 1}%}"


def moment(iso: str) -> str:
    return f"{datetime.fromisoformat(iso).astimezone():%Y-%m-%d %H:%M:%S %Z}"


@contextmanager
def progress(doing: str) -> Iterator[Callable[[float], None]]:
    """A bar, shown only on a terminal, and a function that sets it to a share."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn(doing), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        task = bars.add_task(doing, total=1)
        # Full, the bar would stop its clock, though the service may still be at work.
        yield lambda share: bars.update(task, completed=min(share, 0.999))


def _write(file: TextIO, line: str, style: str) -> None:
    if style and file.isatty():
        Console(file=file).print(Text(_printable(line), style), soft_wrap=True)
    else:
        print(_printable(line), file=file, flush=True)


def _zeros(small: float) -> int:
    """Between the point and the first digit."""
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
