"""Which cells of an xlsx sheet are shown in percent. The workbook library gives values, but no formats."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

_BUILT_IN_PERCENT_FORMATS = {"9", "10"}
_LITERAL_TEXT = re.compile(r'"[^"]*"|[\\_*].')  # A sign in quotes is shown, but multiplies nothing by 100.
_REFERENCE = re.compile(r"([A-Z]+)(\d+)")
_PARTS = ("xl/styles.xml", "xl/workbook.xml", "xl/_rels/workbook.xml.rels")


def percentage_cells(path: Path, sheet_name: str) -> Iterator[tuple[int, int]]:
    """Yields the row and column of each such cell, counted from 0."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if not set(_PARTS) <= set(archive.namelist()):
            return
        styles, book, relations = (ElementTree.fromstring(archive.read(part)) for part in _PARTS)
        if not (percent_styles := _percent_styles(styles)):
            return
        with archive.open(_sheet_part(book, relations, sheet_name)) as sheet:
            for _, element in ElementTree.iterparse(sheet):
                is_percent = element.tag.endswith("}c") and element.get("s", "0") in percent_styles
                if is_percent and (reference := _REFERENCE.fullmatch(element.get("r", ""))):
                    yield int(reference[2]) - 1, _column_number(reference[1]) - 1
                element.clear()


def _percent_styles(styles: ElementTree.Element) -> set[str]:
    formats = _BUILT_IN_PERCENT_FORMATS | {
        format.get("numFmtId")
        for format in styles.iterfind("{*}numFmts/{*}numFmt")
        if "%" in _LITERAL_TEXT.sub("", format.get("formatCode", ""))
    }
    cell_styles = styles.iterfind("{*}cellXfs/{*}xf")
    return {str(index) for index, style in enumerate(cell_styles) if style.get("numFmtId") in formats}


def _sheet_part(book: ElementTree.Element, relations: ElementTree.Element, name: str) -> str:
    sheet = next(sheet for sheet in book.iterfind("{*}sheets/{*}sheet") if sheet.get("name") == name)
    relation = next(value for key, value in sheet.items() if key.endswith("}id"))
    target = next(link.get("Target", "") for link in relations if link.get("Id") == relation)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _column_number(letters: str) -> int:
    """A is 1, and AA is 27."""
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
