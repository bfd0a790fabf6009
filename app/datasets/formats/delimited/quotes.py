"""Quotes as people and programs write them, rewritten as RFC 4180 has them, which is all the parser knows."""

import re
from collections.abc import Callable

_CELLS_IN_ONE_MATCH = 1000  # The regex engine keeps a record of every repeat, which must not grow large.


class Quoting:
    def __init__(self, delimiter: str, quote: str) -> None:
        self._delimiter = delimiter
        self._quote = quote
        ends = re.escape(delimiter) + r"\n"
        closing = rf"{quote}{'' if delimiter == ' ' else ' *'}(?![^{ends}])"
        # Tab-separated files often have no quoting at all, so a tab in a quoted cell needs a closer look.
        tab = delimiter * (delimiter == "\t")
        plain = rf"[^{quote}\\{tab}]*+"
        cell = rf"(?<![^{ends}]){quote}{plain}(?:{quote}{quote}{plain})*{closing}"
        self._standard_text = re.compile(rf"(?:[^{quote}]*+{cell}){{1,{_CELLS_IN_ONE_MATCH}}}")
        self._unfinished = re.compile(rf"{quote}(?:[^{quote}\\]++|\\.?|{quote}{quote})*\Z", re.DOTALL)
        self._backslashed = re.compile(rf"{quote}([^{quote}\\]*+(?:\\.[^{quote}\\]*+)*){closing}")
        self._doubled = re.compile(rf"{quote}([^{quote}]*+(?:{quote}{quote}[^{quote}]*+)*){closing}")
        self._unescaped = re.compile(rf"{quote}([^\n{tab}]*?){closing}")
        self._cell_end = re.compile(f"[{ends}]")

    def standardise(self, text: str, read_more: Callable[[], str]) -> tuple[str, int | None]:
        """Returns whole lines with standard quotes, and the offset in them of a quote that never closes.

        If the text ends inside a quoted cell, `read_more` is called for further lines.
        """
        quote = self._quote
        pieces: list[str] = []
        unclosed = None
        copied = 0
        position = 0
        while (position := text.find(quote, position)) >= 0:
            start = position
            while start and text[start - 1] == " " != self._delimiter:
                start -= 1
            if standard := self._standard_text.match(text, position):
                position = standard.end()
            elif start and text[start - 1] not in (self._delimiter, "\n"):
                position += 1  # The quote is inside a cell, as an inch mark is, and the parser keeps it.
            elif self._unfinished.match(text, position) and (more := read_more()):
                text += more
            else:
                pieces.append(text[copied:start])
                content, position, is_closed = self._read_cell(text, position)
                if not is_closed and unclosed is None:
                    unclosed = sum(map(len, pieces))
                pieces.append(quote + content.replace(quote, quote * 2) + quote)
                copied = position
        return "".join([*pieces, text[copied:]]), unclosed

    def _read_cell(self, text: str, position: int) -> tuple[str, int, bool]:
        """Returns the content of a cell that starts with a quote, its end, and whether that is certain."""
        quote = self._quote
        has_tabs = self._delimiter == "\t"
        cell = self._backslashed.match(text, position)  # Spark and MySQL write "27\" screen".
        if cell and f"\\{quote}" in cell[1]:
            return re.sub(rf"\\([\\{quote}])", r"\1", cell[1]), cell.end(), True
        cell = self._doubled.match(text, position)
        if cell and not (has_tabs and "\t" in cell[1] and "\n" in cell[1]):  # That one would swallow rows.
            return cell[1].replace(quote * 2, quote), cell.end(), True
        if cell := self._unescaped.match(text, position):  # "a 27" screen"
            return cell[1], cell.end(), True
        end = next(self._cell_end.finditer(text, position)).start()  # "Hello" she said
        return text[position:end], end, has_tabs or text.count(quote, position, end) > 1
