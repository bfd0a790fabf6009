"""Bytes as text."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import chardet

from app.datasets.formats.source import quoted
from models.errors import Refusal

_SAMPLE_BYTES = 2**23
# With further single-byte code pages on offer, a lone é or ° is as often taken for Cyrillic or Thai.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp949", "cp932", "gb18030", "big5"),
)


def find_encoding(path: Path) -> str | None:
    """The file's encoding, or None if it is not text."""
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_CANDIDATES, compat_names=False)
    return "utf-8" if found["encoding"] == "ascii" else found["encoding"]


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
