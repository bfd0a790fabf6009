"""Encodings, JSON, Parquet, workbooks, compression and limits."""

import gzip
import io
import json
import resource
import zipfile
from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter

from app.core.errors import as_problem

TABLE = pl.DataFrame(
    {
        "city": ["Málaga", "Lugo", None],
        "zip": ["00501", "10001", "00501"],
        "dose": [1.23456789012345e-7, None, -2.5],
        "count": [1, 20, 300],
        "member": [True, False, None],
        "joined": [datetime(2024, 1, 31), datetime(2024, 2, 1, 14, 30), None],
    }
)
VALUES = TABLE.to_dict(as_series=False)


def written(method, frame=TABLE):
    getattr(frame, method)(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(**sheets):
    """Each sheet is {first cell: row}."""
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for cell, row in rows.items():
                sheet.write_row(cell, row)
    return buffer.getvalue()


def zipped(**files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda content: zipped(table=content)])
@pytest.mark.parametrize(
    ("method", "format"),
    [("csv", "csv"), ("json", "json"), ("ndjson", "jsonl"), ("parquet", "parquet"), ("excel", "xlsx")],
)
def test_the_same_table_in_every_format(read, method, format, pack):
    result = read(pack(written(f"write_{method}")))
    assert (result.table.read_as.format, result.values) == (format, VALUES)
    assert result.table.columns == read(written("write_csv")).table.columns


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *[("Málaga", encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")],
        *[(word, "cp1252") for word in ("20°", "Größe", "O’Brien", "café")],
        ("さいたま", "cp932"),
        ("Москва", "cp1251"),
    ],
)
@pytest.mark.parametrize("above", [0, 50_000])
def test_encodings(read, word, encoding, above):
    content = "y,city\n" + "0,Lugo\n" * above + f"1,{word}\n0,Lugo\n"
    assert read(content.encode(encoding)).values == {
        "y": [0] * above + [1, 0],
        "city": ["Lugo"] * above + [word, "Lugo"],
    }


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("Москва", "cp1251"), ("서울", "cp949"), ("µg/m³", "cp1252"), ("£ sterling", "cp1252")],
)
def test_a_guess_is_warned_of_and_the_encoding_can_be_given(read, refusal, word, encoding):
    """One short word may be too little for the detector, as the last three are."""
    content = f"y,city\n1,Lugo\n0,{word}\n".encode(encoding)
    assert "encoding=" in read(content).warnings["encoding_guessed"]
    assert read(content, encoding=encoding).values["city"][1] == word
    refusal(content, "wrong_encoding", "Line 3", "encoding=", encoding="utf-8")


@pytest.mark.parametrize(
    "document",
    [
        {"count": 2, "data": [{"a": 1, "b": "x"}, {"b": "y", "a": 2}]},
        {"a": [1, 2], "b": ["x", "y"]},
        {"a": {"0": 1, "1": 2}, "b": {"0": "x", "1": "y"}},
        {"0": {"a": 1, "b": "x"}, "1": {"a": 2, "b": "y"}},
        {"columns": ["a", "b"], "index": [0, 1], "data": [[1, "x"], [2, "y"]]},
        [["a", "b"], [1, "x"], [2, "y"]],
    ],
)
def test_other_shapes_of_json(read, document):
    assert read(json.dumps(document, indent=1)).values == {"a": [1, 2], "b": ["x", "y"]}


@pytest.mark.usefixtures("any_batches")
def test_a_key_first_seen_late_is_kept(read):
    records = [{"x": n, "note": 'a "b"\n é'} for n in range(120)] + [{"x": 0.5, "late": {"id": 2**63 + 1}}]
    for content in json.dumps(records), json.dumps(records, indent=2), "\n".join(map(json.dumps, records)):
        values = read(content).values
        assert values["x"] == [*range(120), 0.5]
        assert values["late.id"] == [None] * 120 + [str(2**63 + 1)]


def test_json_columns_keep_their_order(read):
    names = [f"x{n}" for n in range(60, 0, -1)]
    record = dict.fromkeys(names, 1)
    assert list(read(json.dumps([record | {"in": record}] * 2)).values) == names + [f"in.{n}" for n in names]


@pytest.mark.usefixtures("any_batches")
@pytest.mark.parametrize(
    ("last", "column", "value"),
    [
        ('{"x":1.5,"s":"a","late":2}', "late", 2),
        ('{"x":1.5,"late":"b"}', "late", "b"),
        ('{"x":1.5,"s":"a","late":null}', "late", None),
        ('{"x":"NA","s":"a"}', "x", None),
        ('{"x":NaN,"s":"a"}', "x", None),
        ('{"x":1.5,"s":{"b":1}}', "s.b", 1),
        ('{"x":1.5,"s":["é",2]}', "s", '["é", 2]'),
        ('{"x":1.5,"s":"},{ \\"null\\": 10:30"}', "s", '},{ "null": 10:30'),
        ('{"x":1.5,"s":"cut \\ud83d","t":[]}', "s", "cut"),
    ],
)
def test_an_odd_record_among_regular_ones_loses_nothing(read, last, column, value):
    records = ['{"x":2.5,"s":"a"}'] * 150 + [last]
    for content in "\n".join(records), f"[{','.join(records)}]":
        assert read(content).values[column][150:] == [value]


@pytest.mark.usefixtures("any_batches")
def test_a_fault_among_regular_records_is_named(read, refusal):
    records = '{"x":2.5}\n' * 150
    refusal(records + '{"x":1,"x":2}', "duplicate_column", "'x'")
    refusal(records + '{"x":}\n{"x":1}', "bad_json", "line 151")
    assert read(records + '{"x":"12..5"}')["x"].stray.place == "record 151"


def test_a_marker_is_missing_among_parquet_dates(read):
    pl.DataFrame({"day": [date(2024, 1, 2), date(9999, 12, 31)]}).write_parquet(file := io.BytesIO())
    table = read(file.getvalue(), na=["9999-12-31", "unknown"])
    assert (table.values["day"], table["day"].missing) == ([datetime(2024, 1, 2), None], 1)


def test_a_dotted_key_and_a_nested_one_are_one_column(read):
    records = [{"a.b": 1}, {"a": {"b": 2}}] * 300
    assert read(json.dumps(records)).values == {"a.b": [1, 2] * 300}


def test_a_late_key_that_spells_null_is_kept(read):
    records = [{"p": None}] * 101 + [{"nullable": 7}]
    assert read("\n".join(map(json.dumps, records))).values["nullable"][-1] == 7


def test_parquet_types(read):
    frame = pl.DataFrame(
        {
            "*": pl.Series([1, 2], dtype=pl.UInt8),
            "long": [2**53 + 1, 1],
            "money": [Decimal("1.25"), Decimal("2.50")],
            "gap": [float("nan"), 1.0],
            "day": [date(2024, 1, 2), None],
            "zoned": pl.Series([datetime(2024, 1, 2)] * 2).dt.replace_time_zone("Asia/Seoul"),
            "level": pl.Series(["a", "b"], dtype=pl.Categorical),
            "point": [{"x": 1}, {"x": 2}],
        }
    )
    assert [values[0] for values in read(written("write_parquet", frame)).values.values()] == [
        *(1, str(2**53 + 1), 1.25, None, datetime(2024, 1, 2), datetime(2024, 1, 1, 15), "a", 1)
    ]


def test_a_sheet_column_that_starts_late_is_kept(read):
    rows = {f"B{n + 4}": [n] for n in range(2000)} | {"B1": ["Title"], "B3": ["x", "late"], "C2003": [0.25]}
    assert read(workbook(data=rows)).values == {"x": list(range(2000)), "late": [None] * 1999 + [0.25]}


def test_thousands_typed_as_text_in_a_sheet_are_no_fractions(read, refusal):
    content = workbook(data={"A1": ["price", "n"], "A2": ["7,25", "1.531"], "A3": ["3,5", "273"]})
    refusal(content, "ambiguous_decimal", "'n'", "1.531")
    assert read(content, decimal=",").values["n"] == [1531, 273]


def test_choosing_a_sheet(read, refusal):
    content = workbook(
        notes={"A1": ["Read me"], "A2": ["first"]}, data={"A1": "xy", "A2": [1, 2], "A3": [3, "?!"]}
    )
    result = read(content)
    assert (result.table.read_as.sheet, result["y"].stray.place) == ("data", "row 3")
    assert "'notes'" in result.warnings["other_sheets"]
    assert read(content, sheet="notes").values == read(content, sheet="1").values == {"Read me": ["first"]}
    refusal(content, "unknown_sheet", "'data'", sheet="Data 2")


@pytest.mark.parametrize(
    ("content", "code", "mention"),
    [
        ('[{"a": 1},\n{"a": 2},\n{"a": }]', "bad_json", "line 3"),
        ('[{"a": 1}, {"a": 2}', "bad_json", "cut short"),
        ('[{"a": 1}, 5]', "bad_json", "Record 2"),
        ('[{"a": 1, "a": 2}]', "duplicate_column", "'a'"),
        ("[]", "empty_table", "no rows"),
        ("[{}]", "empty_table", "no columns"),
        ('{"a":' * 40 + "1" + "}" * 40, "nested_too_deep", "32"),
        ("[" * 200_000, "nested_too_deep", "32"),
        (written("write_parquet")[:-20], "unreadable_file", "cut short"),
        (written("write_excel")[:-40], "unreadable_file", "cut short"),
        (gzip.compress(b"a,b\n1,2\n" * 99)[:-12], "unreadable_file", "cut short"),
        (zipped(a=b"x\n1", b=b"x\n2"), "unknown_format", "several files"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(200), "unknown_format", "Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_broken_files_are_refused(refusal, content, code, mention):
    refusal(content, code, mention)


@pytest.mark.parametrize("method", ["csv", "json", "parquet", "excel"])
def test_limits_hold_in_every_format(read, refusal, method):
    content = written(f"write_{method}", pl.DataFrame({"x": [1, 2], "y": [3, 4], "note": ["a", "b" * 5000]}))
    assert read(content, limits={"max_columns": 3, "max_cell_length": 5000}).table.rows == 2
    refusal(content, "too_many_columns", "LINSERVE_MAX_COLUMNS", limits={"max_columns": 2})
    refusal(content, "cell_too_long", "LINSERVE_MAX_CELL_LENGTH", limits={"max_cell_length": 4999})
    packed = gzip.compress(content) if method in ("csv", "json") else content
    refusal(packed, "body_too_large", "LINSERVE_MAX_UPLOAD_BYTES", limits={"max_upload_bytes": 4000})


def test_a_full_disk_is_not_blamed_on_the_file(read):
    content = b"x,y\n" + b"".join(b"%d,%d\n" % (n, -n) for n in range(5000))
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(content) + 100, before[1]))
    try:
        with pytest.raises(OSError) as caught:
            read(content)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert as_problem(caught.value).code == "disk_full"


def test_an_endless_line_is_not_read_to_its_end(refusal):
    refusal("1," * 5000, "line_too_long", "4,000", limits={"max_cell_length": 10, "max_columns": 10})


@pytest.mark.parametrize("method", ["write_json", "write_ndjson", "write_parquet"])
def test_strings_that_spell_numbers_or_booleans_are_read_as_those_and_remembered(read, method):
    table = {
        "a": ["10", "2.0", None],
        "b": ["True", "False", "True"],
        "c": [1, 2, 1],
        "d": [True, False, True],
    }
    result = read(written(method, pl.DataFrame(table)))
    assert result.values == table | {"a": [10, 2, None], "b": table["d"]}
    assert [result[name].strings for name in table] == [["2.0", "10"], ["False", "True"], [], []]
