"""Fuzzes the table reader: python -m tests.fuzz.table_layout [seconds]

Any file must give a table or a refusal, and the same one whether it is read whole, a line at a time or in
bulk. Numbers must be what `predict` makes of their cells. A table that is saved in any of the usual ways must
come back as it was.
"""

import csv
import io
import json
import math
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import polars as pl
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.datasets import cells as cells_module
from app.datasets.cells import Cells
from app.datasets.columns import conversion, evidence, kinds
from app.datasets.convert import convert
from app.datasets.formats import json as json_format
from app.datasets.formats.delimited import table as delimited_table
from app.datasets.formats.raw import ReadLimits
from app.datasets.schemas import ReadOptions
from models.errors import Refusal
from models.features.values import Spelling, read_number

LIMITS = ReadLimits(max_upload_bytes=10**6, max_columns=100, max_cell_length=1000, max_nesting=8)
CELLS = [
    *["", " ", "NA", "n/a", "-", "0", "1", "-1", "+1", "007", "2.5", "2,5", "1.234", "1,234", " 3 ", "1e5"],
    *["1e999", "9007199254740993", "9007199254740994", "nan", "inf", "$5", "5%", "0.5", "(5)", "−1 234,5 €"],
    *["true", "No", "y", "a", "A", "b c", "é", "e\u0301", "b\xa0 c", "Total", "# x", "\0", "\x1a"],
    *["2024-01-31", "2024-02-30", "01/02/2024", "1/13/24 2:30 PM", "31/12/9999 23:59-11:00"],
    *['"', '""', '"a,b"', '"a\nb"', 'a"b', '"1"', ' "a"', r'"a\"b"', "'", "'a'", "\\"],
    *["2-", "650", "1.230", "5 Kč", "Rp 1.500", "5 m2", "7 m3", "650,-", "20141013T000000"],
]
JSON_KEYS = ["p", "q", "r", "p.x", "a:b", "nullable"]
JSON_VALUES = [
    *["null", "0", "1", "2.5", "1e2", "9007199254740993", "1" * 25, "1e999", "NaN", "true", "[1]", "{}"],
    *['{"x":1}', '{"x":null,"y":"a"}', '"\\ud800"', '"\\u003a"'],
    *map(json.dumps, ["", "a", "1", "null", "10:30", 'a "b"', "},{", "}", "é"]),
]
cells = st.sampled_from(CELLS)
rounds = settings(max_examples=50, deadline=None, database=None, suppress_health_check=list(HealthCheck))


def outcome(content, **options):
    with tempfile.TemporaryDirectory() as folder:
        upload = Path(folder, "upload")
        upload.write_bytes(content)
        try:
            table = convert(upload, Path(folder), ReadOptions(**options), LIMITS)
        except Refusal:
            return None
        frame = pl.read_parquet(Path(folder, "table.parquet"))
    assert [(column.name, column.missing) for column in table.columns] == [
        (s.name, s.null_count()) for s in frame
    ]
    assert table.rows == frame.height
    return frame.to_dict(as_series=False)


@contextmanager
def in_bulk():
    """Treats a few values as it would thousands."""
    with ExitStack() as stack:
        for module in cells_module, kinds, conversion:
            stack.enter_context(patch.object(module, "FEW_VALUES", 0))
        yield


@st.composite
def scrambled(draw):
    """Columns that mostly hold a value or two, with odd lines among the rows."""
    delimiter = draw(st.sampled_from(",;\t| "))
    columns = draw(st.lists(st.lists(cells, min_size=1, max_size=3), min_size=1, max_size=4))
    row = st.tuples(*map(st.sampled_from, columns))
    rows = draw(st.lists(st.one_of(row, row, row, row, st.lists(cells, max_size=5)), max_size=10))
    header = [list("pqrs"[: len(columns)])] * draw(st.booleans())
    return "\n".join(delimiter.join(row) for row in header + rows).encode()


@rounds
@given(
    scrambled(), st.sampled_from([{}, {}, {"decimal": ","}, {"na": ["1"]}, {"header": False}, {"skip": 1}])
)
def every_way_of_reading_agrees(content, options):
    whole = outcome(content, **options)
    with in_bulk():
        assert outcome(content, **options) == whole
    with patch.object(evidence, "_PROBED_CELLS", 0):
        assert outcome(content, **options) == whole
    # With a head of three rows, the rest of the file brings surprises.
    with patch.object(delimited_table, "HEAD_ROWS", 3):
        early = outcome(content, **options)
        with patch.object(delimited_table, "BLOCK_CHARACTERS", 1):
            assert outcome(content, **options) == early


@rounds
@given(
    st.lists(cells | st.text("0123456789.,-+ e()$%m", max_size=9), min_size=1),
    st.builds(
        Spelling, st.sampled_from(".,"), st.sampled_from([(), ("1",)]), st.sampled_from(["", "%", "Kč", "m2"])
    ),
)
def numbers_in_bulk_are_those_of_predict(texts, spelling):
    def one(text):
        with suppress(ValueError):
            return None if math.isnan(number := read_number(text, spelling)) else number

    with in_bulk():
        assert conversion.Conversion("number", spelling).apply(Cells(pl.Series(texts))).to_list() == list(
            map(one, texts)
        )


@st.composite
def records(draw):
    """JSON whose records are mostly alike. A few have another key, a key twice, or another type."""
    value = st.sampled_from(JSON_VALUES)
    columns = draw(
        st.dictionaries(st.sampled_from(JSON_KEYS), st.lists(value, min_size=1, max_size=2), max_size=3)
    )
    usual = st.tuples(*(st.tuples(st.just(key), st.sampled_from(held)) for key, held in columns.items()))
    odd = st.lists(st.tuples(st.sampled_from(JSON_KEYS), value), max_size=3)
    rows = [draw(usual)] * draw(st.sampled_from([0, 101])) + draw(
        st.lists(st.one_of(usual, usual, odd), max_size=4)
    )
    objects = ["{" + ",".join(f'"{key}":{held}' for key, held in row) + "}" for row in rows]
    between = draw(st.sampled_from(["\n", ",", ",\n  "]))
    return (f"[{between.join(objects)}]" if "," in between else between.join(objects)).encode()


@rounds
@given(records())
def json_is_the_same_wherever_a_block_ends(content):
    whole = outcome(content)
    with patch.object(json_format, "BLOCK_CHARACTERS", 60), patch.object(json_format, "BATCH_CELLS", 100):
        assert outcome(content) == whole


@rounds
@given(
    st.lists(
        st.sampled_from([*CELLS, *'{}[]:,;\n\r"', '"k":', "null"]).map(str.encode) | st.binary(max_size=3)
    )
)
def nothing_crashes(pieces):
    outcome(b"".join(pieces))
    outcome(b'[{"k":' + b"".join(pieces) + b"}]")


@rounds
@given(
    st.lists(
        st.tuples(
            st.floats(-1e9, 1e9), st.sampled_from(["Lugo", 'a "b"', "c;d", "e, f", "g|h"]), st.integers(-9, 9)
        ),
        min_size=3,
        max_size=12,
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    st.sampled_from([[], [["Sales"]], [["Sales, by city"], []], [["From", "2024-01-31"], []]]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def a_saved_table_comes_back(rows, delimiter, end, quoting, titles, encoding):
    rows = [*rows, (0.5, "Lugo", 1)]
    writer = csv.writer(file := io.StringIO(), delimiter=delimiter, lineterminator=end, quoting=quoting)
    writer.writerows([*titles, ["x", "city", "n"], *rows])
    expected = dict(zip(["x", "city", "n"], map(list, zip(*rows, strict=True)), strict=True))
    assert outcome(file.getvalue().encode(encoding)) == expected


CHECKS = (
    every_way_of_reading_agrees,
    numbers_in_bulk_are_those_of_predict,
    json_is_the_same_wherever_a_block_ends,
    nothing_crashes,
    a_saved_table_comes_back,
)


def main(seconds=600):
    deadline, count = time.monotonic() + float(seconds), 0
    while time.monotonic() < deadline:
        for check in CHECKS:
            check()
            count += rounds.max_examples
    print(f"{count:,} examples, no failure")


if __name__ == "__main__":
    main(*sys.argv[1:])
