"""Tables saved as files, for tests."""

import io
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

CASES = Path(__file__).with_name("cases")


def case(name):
    return (CASES / name).read_bytes()


def sheet(rows, formats=None, merges=()):
    """Returns a workbook. `formats` maps a column's position to its number format; a merge is "A2:A4"."""
    options = {"default_date_format": "yyyy-mm-dd", "strings_to_formulas": False}
    with xlsxwriter.Workbook(buffer := io.BytesIO(), options) as book:
        page = book.add_worksheet()
        styles = {at: book.add_format({"num_format": code}) for at, code in (formats or {}).items()}
        for cells in merges:
            page.merge_range(cells, "")
        for number, row in enumerate(rows):
            for at, value in enumerate(row):
                page.write(number, at, value, styles.get(at))
    return buffer.getvalue()


def parquet(columns, **options):
    pq.write_table(pa.table(columns), buffer := io.BytesIO(), **options)
    return buffer.getvalue()
