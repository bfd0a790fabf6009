"""Finding the table in delimited text."""

import pytest

from app.datasets.formats.delimited import table

CLEAN = {"city": ["Lugo", "New York", "Lugo", "Leeds"], "price": [7.25, 2480.5, None, 3], "y": [1, 0, 1, 0]}
HEADER, ROWS = "city,price,y", "Lugo,7.25,1 / New York,2480.5,0 / Lugo,,1 / Leeds,3,0"
TABLE = f"{HEADER} / {ROWS}"

SAVED = {
    "clean": TABLE,
    "crlf": TABLE.replace(" / ", "\r\n") + "\r\n",
    "cr": TABLE.replace(" / ", "\r"),
    "doubled line ends": TABLE.replace(" / ", "\r\r\n"),
    "semicolons": TABLE.replace(",", ";"),
    "tabs": TABLE.replace(",", "\t"),
    "pipes": TABLE.replace(",", "|"),
    "spaces": 'city  price y / Lugo   7.25 1 /  "New York" 2480.5\t0 / Lugo NA 1 / Leeds 3 0 ',
    "decimal commas": TABLE.replace(",", ";").replace(".", ",").replace("2480", "2.480"),
    "padded": TABLE.replace(",", " , "),
    "quoted after a space": TABLE.replace(",7.25", ', "7.25"').replace("2480.5", ' "2,480.5" '),
    "names in single quotes": f"'city','price','y' / {ROWS}",
    "header as a comment": f"# {TABLE}",
    "title": f"Sales, by city /  / {TABLE}",
    "padded title": f"Sales,, / ,, / {TABLE}",
    "export details": f"Exported:,2024-01-31 / Rows:,4 /  / {TABLE}",
    "comments": f"# made by hand / {HEADER} / # checked / {ROWS}",
    "comments as wide as the table": f"# made in May, by hand, twice / # one, two, three / {TABLE}",
    "separator hint": "sep=; / " + TABLE.replace(",", ";"),
    "group names above": f",Results, / {TABLE}",
    "group names repeated": f"Place,Results,Results / {TABLE}",
    "units below": f"{HEADER} / ,EUR,flag / {ROWS}",
    "one unit below": f"{HEADER} / ,$,- / {ROWS}",
    "a rule below": f"{HEADER} / ----,-----,- / {ROWS}",
    "blank rows": TABLE.replace(" / ", " /  / ") + " / ,, /  , , /  / ",
    "empty columns": " / ".join(f",{line},," for line in TABLE.split(" / ")),
    "header ends in a comma": f"{HEADER}, / {ROWS}",
    "rows end in a comma": f"{HEADER} / " + ROWS.replace(" / ", ", / ") + ",",
    "header repeated": TABLE.replace("Lugo,,1", f"{HEADER} / Lugo,,1"),
    "totals and notes": f"{TABLE} / Total,2490.75,2 /  / Source: our own books",
    "end of file mark": TABLE + " / " * 50 + "\x1a",
}


@pytest.mark.parametrize("saved", SAVED)
def test_the_same_table_however_it_was_saved(read, saved):
    assert read(SAVED[saved]).values == CLEAN


@pytest.mark.parametrize(
    ("content", "last"),
    [
        ("region,spend / NA,4 / EU,NA", ["EU", None]),
        ("cover,spend / none,4 / none,5 / some,", ["some", None]),
        ("city,a,b / Lugo,1,2 / Rome,3,4 / New York,NA,NA", ["New York", None, None]),
        ("city,a,b / Lugo,1,2 / Rome,3,4 / Rio de Janeiro,,", ["Rio de Janeiro", None, None]),
        ("x,y / 1.5,0 / 2.5,1 / 12..5,", ["12..5", None]),
        ("x,y / 1.5,0 / 2.5,1 / 12.5x,", ["12.5x", None]),
    ],
)
def test_a_last_row_with_gaps_is_no_footnote(read, content, last):
    assert [column[-1] for column in read(content).values.values()] == last


@pytest.mark.parametrize(
    "content", ["brand,x / Shell,1 / BP,2 / Total,7", "brand,x,y / Shell,1,0 / BP,2,1 / Total,7,1"]
)
def test_a_total_that_does_not_add_up_is_a_row(read, content):
    result = read(content)
    assert result.values["brand"] == ["Shell", "BP", "Total"]
    assert "Line 4" in result.warnings["total_kept"]


@pytest.mark.parametrize(
    "content",
    [
        "brand,x / Shell,1 / BP,2 / Total,3",
        "brand;x;n / Shell;2.480,50 €;-999 / BP;7,25 €;3 / Total;2.487,75 €;3",
        "brand,x / Shell,1 / BP,2 / Subtotal,3 / Grand total,3",
        "year,x / 2023,1 / 2024,2 / Total,7",
        "year,x / 2023,1 / 2024,2 / (2 rows)",
        "brand,x / Shell,1 / BP,2 /  / Confidential / Page 1",
    ],
)
def test_totals_and_notes_are_dropped_on_evidence(read, content):
    assert read(content, na=["-999"]).table.rows == 2


def test_a_total_is_checked_against_every_batch(read, monkeypatch):
    monkeypatch.setattr(table, "BLOCK_CHARACTERS", 300)
    rows = "shop,x,share / " + "a,1.5,0.5 / " * 3000
    assert [read(f"{rows}Total,{total},0.5").table.rows for total in (4500, 4000)] == [3000, 3001]


def test_lines_that_are_left_out_are_named(read):
    assert "Sales by city" in read(SAVED["title"]).warnings["lines_skipped"]
    assert "line 6" in read(SAVED["totals and notes"]).warnings["footer_skipped"]
    assert "EUR" in read(SAVED["units below"]).warnings["units_skipped"]
    assert read(TABLE).warnings == {}


@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        "1,2,3 / 4,5,6 / 7,8,9 / 1,1,1",
        "p,x,s / e,x,s / p,b,y / e,b,s",
        "0,1 / 1,0 / 0,0 / 1,1",
        "7,25;1 / 3,5;0 / 1;1 / 2,5;0",
    ],
)
def test_without_a_header_the_first_row_is_data(read, content):
    result = read(content)
    assert result.table.rows == 4
    assert next(iter(result.values)) == "column_1"
    assert "header=true" in result.warnings["no_header"]


@pytest.mark.parametrize(
    "header",
    ["country,2019,2020", "0,1,2", "0,1,target", "country,1/22/20,1/23/20", "PAR1_a,b,c", "Na,Mg,K"],
    ids=str,
)
def test_names_may_be_numbers(read, header):
    first = "Peru" if header[0] == "c" else "0.5"
    assert list(read(f"{header} / {first},1.5,2.5 / {first},3.5,4.5").values) == header.split(",")


def test_options_override_the_layout(read, refusal):
    assert read("5,3 / 1,2", header=True).values == {"5": [1], "3": [2]}
    assert read("a,b / c,d", header=False, names=["x,y"]).values == {"x": ["a", "c"], "y": ["b", "d"]}
    assert read("y,age,y / 1,2,3", names=["y", "age", "z"]).values == {"y": [1], "age": [2], "z": [3]}
    assert read("a:b / 1:2", delimiter=":").values == {"a": [1], "b": [2]}
    assert read("p,q / x,y / 1,2", skip=1).values == {"x": [1], "y": [2]}
    refusal(TABLE, "wrong_names", "2 names", "3 columns", names=["a,b"])
    refusal(TABLE, "bad_delimiter", "tab", delimiter="::")


def test_row_labels_without_a_name(read):
    for content in ",x / 0,2.5 / 1,3.5", '"x" "y" / "1" 2.5 7 / "2" 3.5 7':
        result = read(content)
        assert result.values["x"] == [2.5, 3.5]
        assert result["column_1"].identifier


@pytest.mark.usefixtures("any_batches")
def test_a_column_without_a_name_keeps_its_place_however_late_it_starts(read):
    assert list(read("1,,2, / " * 300).values) == ["column_1", "column_2", "column_3"]
    assert read("1,2,, / " * 300 + "1,2,3,", names=["a,b,c"]).values["c"] == [None] * 300 + [3]


def test_quotes_inside_a_quoted_cell_are_not_dropped_by_the_fast_way(read):
    assert read('y,item / 1,"a 27" screen" / 0,cable').values["item"][0].count('"') == 1


def test_totals_are_found_just_past_the_end_of_a_block(read, monkeypatch):
    monkeypatch.setattr(table, "BLOCK_CHARACTERS", len(ROWS.replace(" / ", "\n")) - 1)
    assert read(SAVED["totals and notes"]).values == CLEAN


@pytest.mark.parametrize("marker", ["-999", "unknown"])
def test_a_column_of_declared_markers_is_still_a_column(read, marker):
    assert read(f"1,{marker} / 2,{marker}", header=False, na=[marker]).values["column_2"] == [None, None]


def test_one_column(read):
    assert read("city / New York / Lugo / San José").values == {"city": ["New York", "Lugo", "San José"]}
    assert read("x / 1.5 / NA / 2").values == {"x": [1.5, None, 2]}


def test_one_column_with_decimal_commas(read, refusal):
    result = read("price / 7,25 / 3,5")
    assert result.values == {"price": [7.25, 3.5]}
    assert "delimiter=comma" in result.warnings["one_column"]
    assert read("price / 7 / NA / 2.480,50 / 3").values == {"price": [7, None, 2480.5, 3]}
    assert read("price / 7,25 / 3,5 / 12..5")["price"].stray.value == "12..5"
    assert read("Points / 7,25 / 3,5", delimiter="comma").values["column_2"] == [25, 5]
    refusal("n / 1,395 / 477", "ambiguous_decimal", "decimal=")


def test_an_inch_mark_is_no_quote(read):
    assert read('y,item / 1,27" screen / 0,cable / 1,mouse').values["item"] == [
        '27" screen',
        "cable",
        "mouse",
    ]
    assert read('y,item / 1,27" screen / 0,cable / 1,32"').values["item"] == ['27" screen', "cable", '32"']


@pytest.mark.usefixtures("any_batches")
def test_line_numbers_allow_for_cells_of_several_lines(read):
    rows = [f'{n}.5,"first\n\n""second"", third"' if n % 3 else f"{n}.5,plain\n" for n in range(250)]
    content = "\n".join(["x,note", *rows, "oops,last"])
    result = read(content)
    assert result.values["note"] == [
        *('first "second", third' if n % 3 else "plain" for n in range(250)),
        "last",
    ]
    assert result["x"].stray.place == f"line {content.count(chr(10)) + 1}"


@pytest.mark.usefixtures("any_batches")
@pytest.mark.parametrize("row", ["1.5,a\n", "1.5,a\n\n", '  "1.5"   2\n \n', '1.5,27" tv'])
def test_line_numbers_allow_for_blank_and_odd_lines(read, row):
    header, last = ("x,y", "oops,a") if "," in row else ("x y", "oops 2")
    content = "\n".join([header, *[row] * 250, last, row])
    result = read(content)
    line = content.splitlines().index(last) + 1
    assert (result.table.rows, result["x"].stray.place) == (252, f"line {line}")


@pytest.mark.usefixtures("any_batches")
def test_broken_rows_are_named(read, refusal):
    good = "x,item,y / " + "1.5,a,0 / " * 300
    refusal(good + "2,Smith, John,1 / 3,b,1", "ragged_row", "Line 302", "4 cells", "Smith")
    refusal(good + '2,"big,1 / 3,b,1', "unclosed_quote", "line 302")
    refusal(good + '2,"big,1 / 3,"small,1 / 4,c,0', "unclosed_quote", "line 302")
    short = read(good + "2,b / 3,c,1")
    assert short.values["y"][-2:] == [None, 1]
    assert "Line 302" in short.warnings["short_rows"]


@pytest.mark.parametrize(
    ("content", "code", "mention"),
    [
        ("y,age,y / 1,2,3", "duplicate_column", "'y'"),
        ("id,price / 1,7,25 / 2,3,50", "ragged_row", "Line 2"),
        ("a b c / 1 2 3 / 4 5 / 6 7 8 / 9 1 2", "ragged_row", "Line 3"),
        ("a b c / 1 2 3 /  4 5 / 6 7 8 / 9 1 2", "ragged_row", "Line 3"),
        ("", "empty_table", "empty"),
        (" /  / ", "empty_table", "blank"),
        ("a,b", "empty_table", "no rows"),
        ("<!DOCTYPE html> / <html>", "unknown_format", "web page"),
    ],
)
def test_refusals_name_the_cause(refusal, content, code, mention):
    refusal(content, code, mention)
