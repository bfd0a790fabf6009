"""A file's bytes as text."""

import codecs
import json
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from chardetng_py import EncodingDetector

from app.datasets.formats.raw import quoted
from models.errors import Refusal

_SAMPLE_BYTES = 2**23  # The encoding is chosen from this much of the file.
# The detector is slow, so it sees only so much of the sample's lines that are not ASCII.
_DETECTED_BYTES = 2**16

# The detector uses the web's names, which stand for these wider code pages of Windows.
_WINDOWS_NAMES = {"EUC-KR": "cp949", "Shift_JIS": "cp932", "Big5": "cp950", "GBK": "gb18030"}


def find_encoding(path: Path) -> str:
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    # chardetng leaves byte order marks, UTF-16 and UTF-32 to its caller. The standard library has them.
    if (unicode := json.detect_encoding(sample)) != "utf-8":
        return unicode
    lines = [] if sample.isascii() else [line for line in sample.splitlines(True) if not line.isascii()]
    detector = EncodingDetector()
    detector.feed(b"".join(lines)[:_DETECTED_BYTES], last=False)
    name = detector.guess(tld=None, allow_utf8=True)
    return codecs.lookup(_WINDOWS_NAMES.get(name, name)).name


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str

    @contextmanager
    def open(self, skip: int = 0) -> Iterator[TextIO]:
        """Opens the file past any byte order mark and so many lines. Every line ends in a line feed."""
        try:
            with self.path.open(encoding=self.encoding) as file:
                if file.read(1) != "\ufeff":
                    file.seek(0)
                deque(islice(file, skip), maxlen=0)
                yield file
        except UnicodeError as error:
            message = f"{self._undecodable(error)} Set `encoding=` to what it was saved as."
            raise Refusal("wrong_encoding", message) from None

    def _undecodable(self, error: UnicodeError) -> str:
        if isinstance(error, UnicodeDecodeError):
            with self.path.open(encoding=self.encoding, errors="replace") as file:
                for number, line in enumerate(file, 1):
                    if "\ufffd" in line:
                        return f"Line {number} is not {self.encoding}: {quoted(line.strip())}."
        return f"The file is not {self.encoding}."
