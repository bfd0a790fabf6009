"""Unpacking a file and choosing its parser. Its content decides, since names and media types often lie."""

import gzip
import os
import re
import shutil
import zipfile
import zlib
from pathlib import Path
from typing import IO, Literal

from app.datasets.formats.delimited.arff import STARTS_AS_ARFF, open_arff
from app.datasets.formats.delimited.table import open_delimited
from app.datasets.formats.json import STARTS_AS_JSON, open_json
from app.datasets.formats.parquet import open_parquet
from app.datasets.formats.raw import RawTable, ReadLimits
from app.datasets.formats.text import TextFile, find_encoding
from app.datasets.formats.workbook import open_workbook
from app.datasets.schemas import ReadOptions
from models.errors import Refusal

# The format is told from this much of the file. Pages of comments may come before an ARFF header.
_BEGINNING = 2**16
_COPIED_BYTES = 2**20  # The size is checked after each such piece, so a file cannot unpack without end.
_MOST_CONTROL_SHARE = 0.05  # Text has hardly any control characters, and random bytes have twice this share.

_GZIP_SIGNATURE = b"\x1f\x8b"
_ZIP_SIGNATURE = b"PK\x03\x04"
_PARQUET_SIGNATURE = re.compile(rb"PAR1[^\s -~]")
_OLD_WORKBOOK_SIGNATURE = b"\xd0\xcf\x11\xe0"
_CONTROL = re.compile(r"[\0-\x08\x0e-\x19\x1c-\x1e]")
_DOCUMENT = re.compile(r"\s*(<!doctype|<html|<\?xml|%pdf)", re.IGNORECASE)
_LIBSVM = re.compile(r"(#.*\n+)*([-+.,\deE]+( +qid:\d+)?( +\d+:[-+.\deE]+)* *(#.*)?\n+){2}")
_LIBSVM_FEATURES = re.compile(r" \d+:(?!\d\d(?!\S))")  # Unlike 10:30 11:45.


def unpack(upload: Path, target: Path, limits: ReadLimits) -> Literal["gzip", "zip"] | None:
    """Puts the table at `target`, and returns how it was compressed. The upload stays, for a retry."""
    with upload.open("rb") as file:
        signature = file.read(len(_ZIP_SIGNATURE))
    try:
        if signature.startswith(_GZIP_SIGNATURE):
            _copy(gzip.GzipFile(upload), target, limits)
            return "gzip"
        if signature == _ZIP_SIGNATURE:
            with zipfile.ZipFile(upload) as archive:
                members = [name for name in archive.namelist() if name[-1:] != "/" and "__MACOSX" not in name]
                if len(members) == 1:
                    _copy(archive.open(members[0]), target, limits)
                    return "zip"
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise Refusal("unreadable_file", f"The archive is damaged, locked or cut short: {error}") from None
    try:
        os.link(upload, target)
    except OSError:  # Some shared file systems have no hard links.
        shutil.copyfile(upload, target)
    return None


def _copy(packed: IO[bytes] | gzip.GzipFile, target: Path, limits: ReadLimits) -> None:
    with packed, target.open("wb") as file:
        while piece := packed.read(_COPIED_BYTES):
            limits.check_bytes(file.tell() + len(piece))
            file.write(piece)


def open_table(path: Path, options: ReadOptions, limits: ReadLimits) -> RawTable:
    with path.open("rb") as file:
        beginning = file.read(_BEGINNING)
    if _PARQUET_SIGNATURE.match(beginning):
        return open_parquet(path, limits)
    if beginning.startswith((_ZIP_SIGNATURE, _OLD_WORKBOOK_SIGNATURE)):
        return open_workbook(path, options, limits)
    encoding = options.encoding or find_encoding(path)
    text = beginning.decode(encoding, errors="replace").lstrip("\ufeff").replace("\r", "\n")
    if len(_CONTROL.findall(text)) > max(1, _MOST_CONTROL_SHARE * len(beginning)):
        raise _unknown_format("neither text nor a table in a known format")
    table = _open_text(TextFile(path, encoding), text, options, limits)
    table.read_as.encoding = encoding
    if not options.encoding and not encoding.startswith("utf"):
        found = f"The file is not Unicode, and was read as {encoding}."
        table.warnings["encoding_guessed"] = f"{found} If letters look wrong, set `encoding=`."
    return table


def _open_text(text: TextFile, beginning: str, options: ReadOptions, limits: ReadLimits) -> RawTable:
    if STARTS_AS_JSON.match(beginning):
        return open_json(text, not beginning.lstrip().startswith("{"), limits)
    if STARTS_AS_ARFF.match(beginning):
        return open_arff(text, options, limits)
    if _DOCUMENT.match(beginning):
        raise _unknown_format("a web page or a document, not a table")
    if not options.delimiter and _LIBSVM.match(beginning + "\n") and _LIBSVM_FEATURES.search(beginning):
        raise _unknown_format("in the sparse libsvm (svmlight) format, which linserve does not read")
    return open_delimited(text, options, limits)


def _unknown_format(what: str) -> Refusal:
    formats = "delimited text, JSON records, JSON Lines, Parquet, xlsx or ARFF"
    return Refusal("unknown_format", f"The file is {what}. Send {formats}; any of them may be gzipped.")
