"""From an uploaded file to its cells. The content says what format it is; names and media types often lie."""

import gzip
import re
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import IO

from app.datasets.formats.columnar import open_parquet
from app.datasets.formats.delimited.table import open_delimited
from app.datasets.formats.json.records import STARTS_AS_JSON, open_records
from app.datasets.formats.source import Limits, Source
from app.datasets.formats.text import Text, find_encoding
from app.datasets.formats.workbook import open_workbook
from app.datasets.schemas import ReadOptions
from models.errors import Notice, Refusal

_FORMATS = "Send delimited text, JSON records, JSON Lines, Parquet or xlsx; any of them may be gzipped."


def open_source(path: Path, options: ReadOptions, limits: Limits, unpacked: Path) -> Source:
    """A compressed file is written out to `unpacked` first."""
    try:
        compression = _unpack(path, unpacked, limits)
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise Refusal(
            "unreadable_file", f"The compressed file is damaged, locked or cut short: {error}"
        ) from None
    source = _open_plain(unpacked if compression else path, options, limits)
    return replace(source, read_as=source.read_as.model_copy(update={"compression": compression}))


def _unpack(path: Path, target: Path, limits: Limits) -> str | None:
    start = _start(path)
    if start.startswith(b"\x1f\x8b"):
        with gzip.open(path) as packed:
            _copy(packed, target, limits)
        return "gzip"
    if start.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            files = [
                file for file in archive.infolist() if not file.is_dir() and "__MACOSX" not in file.filename
            ]
            if len(files) == 1:
                with archive.open(files[0]) as packed:
                    _copy(packed, target, limits)
                return "zip"
    return None


def _copy(packed: IO[bytes] | gzip.GzipFile, target: Path, limits: Limits) -> None:
    with target.open("wb") as file:
        while block := packed.read(2**20):
            limits.check_bytes(file.tell() + len(block))
            file.write(block)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def _open_plain(path: Path, options: ReadOptions, limits: Limits) -> Source:
    start = _start(path)
    if re.match(rb"PAR1[^\s -~]", start):
        return open_parquet(path, limits)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return open_workbook(path, options, limits)
    encoding = options.encoding or find_encoding(path)
    if encoding is None:
        raise Refusal("unknown_format", f"The file is not a table in a known format. {_FORMATS}")
    text = Text(path, encoding)
    with text.open() as file:
        beginning = file.read(4096)
    if beginning.lstrip()[:9].lower().startswith(("<!doctype", "<html", "<?xml", "%pdf")):
        raise Refusal("unknown_format", f"The file is a web page or a document, not a table. {_FORMATS}")
    source = (
        open_records(text, not beginning.lstrip().startswith("{"), limits)
        if STARTS_AS_JSON.match(beginning)
        else open_delimited(text, options, limits)
    )
    if not options.encoding and not encoding.startswith("utf"):
        message = (
            f"The file is not Unicode, and was read as {encoding}. If letters look wrong, set `encoding=`."
        )
        source.notices["encoding_guessed"] = Notice("encoding_guessed", message)
    return replace(source, read_as=source.read_as.model_copy(update={"encoding": encoding}))
