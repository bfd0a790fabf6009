"""All that commands print passes through here, so that users' text is never markup or a control code."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

_is_figure = re.compile(r"[-+]?\d[\d,.e+%-]*|–|").fullmatch


def say(line: str = "", style: str = "") -> None:
    Console().print(_plain(line, style), soft_wrap=True)


def complain(line: str) -> None:
    Console(stderr=True).print(_plain(line, "red"), soft_wrap=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [[figure(value) for value in row] for row in rows]
    figures = [all(_is_figure(row[at]) for row in cells) for at in range(len(headings))]
    columns = [
        Column(_plain(heading), justify="right" if right else "left", overflow="fold")
        for heading, right in zip(headings, figures, strict=True)
    ]
    drawn = Table(*columns, box=None, pad_edge=False, show_header=any(headings))
    for row in cells:
        drawn.add_row(*map(_plain, row))
    # A pipe has no width, and whatever reads it wants an id on one line.
    Console(width=None if Console().is_terminal else 10_000).print(drawn)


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
        case float():
            return f"{value:.4g}"
    return str(value)


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def moment(iso: str) -> str:
    return f"{datetime.fromisoformat(iso).astimezone():%Y-%m-%d %H:%M:%S %Z}"


@contextmanager
def progress(doing: str) -> Iterator[Callable[[float], None]]:
    """A bar, shown only on a terminal, and a function that sets it to a share."""
    console = Console(stderr=True)
    columns = TextColumn(doing), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        task = bars.add_task(doing, total=1)
        # Full, the bar would stop its clock, though the service may still be at work.
        yield lambda share: bars.update(task, completed=min(share, 0.999))


def _plain(text: str, style: str = "") -> Text:
    return Text("".join(each if each.isprintable() else repr(each)[1:-1] for each in text), style)
