"""Bytes as text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import chardet

from app.datasets.formats.source import quoted
from models.errors import Notice, Refusal

# With further single-byte code pages on offer, a lone é or ° is as often taken for Cyrillic or Thai.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp949", "cp932", "gb18030", "big5"),
)
_DOS_END = b"\x1a"
_ASCII_RUN = re.compile(rb"([\t-~]{5})[\0-\x7f]+([\t-~]{5})")


def find_encoding(path: Path) -> str | None:
    """The file's encoding, or None if it is not text."""
    with path.open("rb") as file:
        sample = block = file.read(2**18)
        while block and block.isascii():
            block = file.read(2**18)
        # ASCII says nothing of the encoding, and a table holds enough of it to drown the rest.
        sample = _ASCII_RUN.sub(rb"\1\2", block + file.read(2**12)) if block else sample
    found = chardet.detect(sample.removesuffix(_DOS_END), include_encodings=_CANDIDATES, compat_names=False)[
        "encoding"
    ]
    return "utf-8" if found == "ascii" else found


def encoding_notices(encoding: str, given: str | None) -> dict[str, Notice]:
    if given or encoding.startswith("utf"):
        return {}
    message = f"The file is not Unicode, and was read as {encoding}. If letters look wrong, set `encoding=`."
    return {"encoding_guessed": Notice("encoding_guessed", message)}


@dataclass(frozen=True)
class Text:
    path: Path
    encoding: str

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """The file without a byte order mark, and with every line ending in a line feed."""
        try:
            with self.path.open(encoding=self.encoding) as file:
                if file.read(1) != "\ufeff":
                    file.seek(0)
                yield file
        except UnicodeError as error:
            raise Refusal(
                "wrong_encoding", f"{self._undecodable(error)} Set `encoding=` to what it was saved as."
            ) from None

    def _undecodable(self, error: UnicodeError) -> str:
        if not isinstance(error, UnicodeDecodeError):
            return f"The file is not {self.encoding}."
        with self.path.open(encoding=self.encoding, errors="replace") as file:
            number, line = next(((n, line) for n, line in enumerate(file, 1) if "\ufffd" in line), (1, ""))
        return f"Line {number} is not {self.encoding}: {quoted(line.strip())}."
