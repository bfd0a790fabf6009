"""Files that are easy to misread, each with others of its kind."""

import io
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pandas as pd
import pyarrow as pa
import pytest

from tests.app.datasets.saving import case, parquet, sheet


def one_column(cells, delimiter=","):
    return "\n".join(f"{cell}{delimiter}{other}" for cell, other in [("x", "y"), *((c, 7) for c in cells)])


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_a_typed_number_has_no_decimal_mark(read, options):
    numbers = [1.125, 2.125, 3.125]
    files = [
        sheet([["x"], *([number] for number in numbers), ["2,5"]]),
        '[{"x": 1.125}, {"x": 2.125}, {"x": 3.125}, {"x": "2,5"}]',
        parquet({"x": pa.array([Decimal(str(n)) for n in [*numbers, 2.5]], pa.decimal128(10, 3))}),
    ]
    for content in files:
        assert read(content, **options).values["x"] == [*numbers, 2.5]


@pytest.mark.parametrize(
    "levels",
    [
        ["yes", "no", "-1"],
        ["true", "false", "5%"],
        ["Y", "N", "2"],
        ["true", "false", "0.5"],
        ["T", "F", "$1"],
    ],
)
@pytest.mark.parametrize("third", [1, 30])
def test_a_third_value_makes_a_boolean_a_category(read, levels, third):
    cells = levels[:2] * 2 + levels[2:] * third
    result = read(one_column(cells))
    assert (result["x"].type, result.values["x"]) == ("category", cells)


def test_a_typed_third_value_makes_a_boolean_a_category(read):
    content = sheet([["x"], [True], [False], [-1]])
    assert read(content).values["x"] == ["true", "false", "-1"]
    assert read(content, na=["-1"]).values["x"] == [True, False, None]


def test_points_that_group_thousands(read):
    result = read(case("dot-thousands.csv"))
    assert result.values["rent"][3:6] == [920, 1010, 1100]
    assert "decimal=." in result.warnings["ambiguous_decimal"]
    assert read(case("dot-thousands.csv"), decimal=".").values["rent"][4] == 1.01


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["650", "1.010", "1.234"], [650, 1010, 1234]),
        (["€ 999", "€ 1.234"], [999, 1234]),
        (["850 kg", "1.275 kg"], [850, 1275]),
        (["1.250 kg", "2 kg"], [1.25, 2]),
        (["1.250", "2.500"], [1.25, 2.5]),
        (["$3.459", "$3.519"], [3.459, 3.519]),
        (["650.-", "80.50"], [650, 80.5]),
    ],
)
def test_a_point_groups_thousands_only_on_evidence(read, cells, numbers):
    assert read(one_column(cells)).values["x"] == numbers


@pytest.mark.parametrize("content", [one_column(["1.459 €", "1.519 €"]), "x,y / 650 €,0.5 / 1.010 €,1.5"])
def test_a_point_in_doubt_is_asked_about(refusal, content):
    refusal(content, "ambiguous_decimal", "decimal=")


def test_a_trailing_minus_is_a_grade_unless_the_column_is_a_ledger(read):
    result = read(case("trailing-minus.csv"))
    assert (result["grade"].type, result.values["grade"][:4]) == ("category", ["1", "1-", "2", "2-"])
    for grades in ["1+", "1", "1-", "2"], ["8.5", "9-", "10"], ["1-", "2-"]:
        assert read(one_column(grades))["x"].type == "category"
    assert read(one_column(["1200-", "5-", "340"])).values["x"] == [-1200, -5, 340]
    assert read(one_column(["1.50-", "2.25"])).values["x"] == [-1.5, 2.25]


def test_a_merged_cell_fills_every_row_that_it_spans(read):
    assert read(case("merged-cells.xlsx")).values["site"][4:11] == ["north", *["south"] * 5, "west"]
    rows = [["Doses in May"], [], ["site", "a", "b"], ["north", 1], ["south"], ["east", 2, 3], ["Source: us"]]
    result = read(sheet(rows, merges=["A1:C2", "B4:C5", "A7:C8"]))
    assert result.values == {"site": ["north", "south", "east"], "a": [1, 1, 2], "b": [1, 1, 3]}


def test_a_first_row_of_data_is_not_dropped_as_units(read):
    assert read(case("first-row-dropped.csv")).table.rows == 13
    for first in "n.d.,BDL,north", "<0.5,<2,", "low,high,", "(none),(blank),north", "---,---,east", "kg,>9,":
        assert read(f"lead,zinc,site / {first} / 1,2,north / 2,3,south / 3,4,north").table.rows == 4
    for units in "mg/L,ppm,", "[ppm],[ppb],[-]", "kg,years,-", "kg,cm,text":
        assert read(f"lead,zinc,site / {units} / 1,2,north / 2,3,south / 3,4,north").table.rows == 3


def test_a_first_row_of_words_is_not_taken_into_the_header(read):
    assert read(",lead,site / Ann,n.d., / Bo,2,south / Cy,3,north / Di,4,north").table.rows == 4
    assert "home town" in read("full name,home town / Ann Lee,New York / Bo Li,San José").values


def test_names_come_from_both_rows_of_a_header(read):
    names = ["site", "Body weight", "Body waist", "Blood ldl", "Blood hdl", "y"]
    result = read(case("two-row-header.xlsx"))
    assert (list(result.values), result.table.rows, list(result.warnings)) == (names, 14, ["header_joined"])
    rows = " / a,1,2,3,4,0" * 3
    assert list(read("site,Body,,Blood,,y / ,weight,waist,ldl,hdl," + rows).values) == names
    for upper in ",Left,,Right,,", ",Left,Left,Right,Right,":
        result = read(f"Trial 1,,,,, / {upper} / site,x,z,x,z,y{rows}")
        assert list(result.values) == ["site", "Left x", "Left z", "Right x", "Right z", "y"]
        assert result.table.rows == 3


def test_a_duration_is_its_seconds(read):
    assert read(case("duration.xlsx")).values["shift"][0] == 20.5 * 3600
    durations = [timedelta(minutes=90), timedelta(hours=30)]
    for content in sheet([["x"], *([each] for each in durations)], {0: "[h]:mm"}), parquet({"x": durations}):
        assert read(content).values["x"] == [5400, 108_000]
    assert read(sheet([["x"], [time(0, 4, 30)]], {0: "mm:ss"})).values["x"] == [270]


def test_a_percentage_in_a_workbook_stays_a_fraction(read):
    result = read(sheet([["a", "b"], [0.125, 12], [0.07, 7]], {0: "0.0%", 1: '0"%"'}))
    assert result.values == {"a": [0.125, 0.07], "b": [12, 7]}
    assert [column.percentages for column in result.table.columns] == [True, False]


@pytest.mark.parametrize(
    "form", ["{} TL", "{} Kč", "{} руб.", "{} lei", "{} Ft", "{}元", "Rp {}", "Rs.{}", "₴{}"]
)
def test_any_one_unit(read, form):
    assert read(case("amount-category.csv")).values["rent"][:2] == [10_500, 11_500]
    for rows in 3, 300:
        cells = [form.format(f"{n + 1}.{n:03},50") for n in range(rows)]
        expected = [1000 * (n + 1) + n + 0.5 for n in range(rows)]
        assert read(one_column([*cells, "NA"], ";")).values["x"] == [*expected, None]


@pytest.mark.parametrize("cells", [["1 day", "2 days"], ["1 m2", "2 m2"], ["1.0 mmol/L", "2 mmol/L"]])
def test_units_of_measure(read, cells):
    assert read(one_column([*cells, "0"])).values["x"] == [1, 2, 0]


@pytest.mark.parametrize(
    "cells",
    [["9th", "10th"], ["No. 1", "No. 2"], ["zone 1", "zone 2"], ["Q1", "Q2"], ["2 years", "10+ years"]],
)
def test_a_word_beside_a_number_is_not_always_a_unit(read, cells):
    assert read(one_column(cells * 3))["x"].type == "category"


def test_an_uncommon_unit_must_be_on_every_number(read):
    assert read(one_column([f"{n} k" for n in range(1, 30)] + ["900"]))["x"].stray.value == "900"
    assert read(one_column([f"{n} m2" for n in range(200)] + ["15 m3"]))["x"].stray.value == "15 m3"


@pytest.mark.usefixtures("any_batches")
def test_single_quotes_and_backslashes(read):
    result = read(case("single-quotes.csv"))
    assert (result["age"].type, result.values["plan"][:2]) == ("number", ["a", "b"])
    assert read(case("backslash-quote.csv")).values["item"][:2] == ['27" screen', "cable"]
    plain = "item,y\n" + "cable,1\n" * 300
    saved = {r'"say \", ok"': 'say ", ok', r'"27\""': '27"', r'"C:\dir\"': "C:\\dir\\", r"C:\new": r"C:\new"}
    for cell, value in saved.items():
        assert read(f'{plain}{cell},2\n"b",3').values["item"][-2:] == [value, "b"]
    assert read("name,y / 'Smith, J',1 / Lee,2 / 'O''Brien, P',3").values["name"] == [
        *("Smith, J", "Lee", "O'Brien, P")
    ]
    assert read("name,y / '90s,1 / dogs',2 / it's,3").values["name"] == ["'90s", "dogs'", "it's"]


def test_the_quote_can_be_given(read, refusal):
    content = 'x,y / "a,1 / b,2'
    refusal(content, "unclosed_quote", "line 2", "quote=none")
    assert read(content, quote="none").values["x"] == ['"a', "b"]
    assert read("x,y / 'a',1 / 'b',2", quote='"').values["x"] == ["'a'", "'b'"]
    assert read("x,y / 'a',1 / b,2 / c,3", quote="'").values["x"] == ["a", "b", "c"]


@pytest.mark.usefixtures("any_batches")
@pytest.mark.parametrize("header", ["label\ttext\n", ""])
@pytest.mark.parametrize("above", [3, 300])
def test_every_line_of_tab_separated_messages_is_a_row(read, header, above):
    messages = [f"Are you in, number {n}?" for n in range(above)]
    messages += [
        '"Never closed, this one',
        "See you",
        'He said "no"',
        '"Hello" she said',
        '"Open',
        'It is 5"',
    ]
    lines = [f"{['ham', 'spam'][n % 2]}\t{message}\n" for n, message in enumerate(messages)]
    assert list(read(header + "".join(lines)).values.values())[1] == messages


def test_a_quoted_cell_between_tabs_may_still_hold_lines(read):
    assert read('y\ttext\n1\t"two\nlines"\n0\t"a\tb"\n').values["text"] == ["two lines", "a b"]


def test_row_names_as_r_writes_them_between_commas(read, refusal):
    result = read(case("r-row-names.csv"))
    assert (result["column_1"].identifier, result.values["age"][:2]) == (True, [30, 33])
    for content in '"x","y" / "Fiat",2.5,1 / "Ford",3.5,0', "x,y / 1,2.5,1 / 2,3.5,0":
        assert read(content).values["x"] == [2.5, 3.5]
    refusal('"name","price" / "a",7,25 / "b",3,50', "ragged_row")


@pytest.mark.parametrize("cell", ["20141013T143000", "20141013T1430", "20141013T143000Z", "20141013 143000"])
def test_compact_dates(read, cell):
    assert read(one_column([cell] * 2)).values["x"] == [datetime(2014, 10, 13, 14, 30)] * 2
    assert read(one_column([cell[:8]])).values["x"] == [20141013]


def test_code_pages(read):
    assert read(case("code-page.csv")).values["город"][:2] == ["Москва", "Казань"]
    content = "Temp (°C),Dew point (°C),Wind (°)\n" + "1,2,3\n" * 500
    assert list(read(content.encode("cp1252")).values) == ["Temp (°C)", "Dew point (°C)", "Wind (°)"]


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("Łódź Kraków Gdańsk Wrocław Poznań", "cp1250"),
        ("İzmir Muğla Eskişehir Şanlıurfa", "cp1254"),
        ("Αθήνα Πάτρα Λάρισα", "cp1253"),
        ("서울 부산 대구 인천", "cp949"),
        ("北京 上海", "gb18030"),
        ("台北 高雄", "big5"),
    ],
)
def test_other_code_pages(read, words, encoding):
    assert read(one_column(words.split()).encode(encoding)).values["x"] == words.split()


@pytest.mark.usefixtures("any_batches")
def test_arff_is_read(read, refusal):
    result = read(case("arff.arff"))
    assert (result.table.read_as.format, result.table.rows, result["amount"].min) == ("arff", 30, 500)
    head = "% Loans\n\n@RELATION l\n@ATTRIBUTE 'the purpose' {'new car',tv}\n@attribute\tage\treal\n@DATA\n"
    rows = "% it's one, or two\n'new car', 41\n\n'Bob\\'s, tv',?\n%\n%"
    assert read(head + rows).values == {"the purpose": ["new car", "Bob's, tv"], "age": [41, None]}
    refusal(head + "{0 tv, 1 41}", "unknown_format", "sparse ARFF")
    refusal("@relation l\n@attribute a real\n", "empty_table", "@data")


def test_libsvm_is_refused_by_name(read, refusal):
    for content in (
        case("libsvm.txt"),
        "3 qid:1 1:1 7:12 # a / 2 qid:1 2:1 9:40 # b",
        "1 3:1 11:1 / 0 5:1 7:1",
    ):
        refusal(content, "unknown_format", "libsvm")
    assert read("1 10:30 11:45 / 2 9:15 12:00").table.rows == 2


def test_a_repeated_key_is_refused_beside_a_record_that_omits_one(refusal):
    for records in ['{"a":1,"b":2}'] * 200, []:
        refusal("\n".join([*records, '{"a":1,"a":3,"b":2}', '{"a":1}']), "duplicate_column", "'a'")


@pytest.mark.parametrize("index", [[5, 90, 700, 3], [1, 1, 2, 2], list("abab"), [0.5, 1.5, 2.5, 3.5]])
def test_the_index_of_a_pandas_frame_is_an_identifier(read, index):
    pd.DataFrame({"x": [1, 2, 3, 4]}, index=index).to_parquet(file := io.BytesIO())
    assert read(file.getvalue())["__index_level_0__"].identifier


def test_rare_parquet_types_are_read(read):
    india = timezone(timedelta(hours=5, minutes=30))
    columns = {
        "zoned": pa.array([datetime(2024, 1, 2, 12, tzinfo=india)], pa.timestamp("ns", "+05:30")),
        "wide": pa.array([Decimal("1.25")], pa.decimal256(50, 2)),
        "long": pa.array([Decimal(10**20 + 1)], pa.decimal128(38, 0)),
        "uuid": pa.array([UUID(int=5).bytes], pa.uuid()),
        "bytes": [b"a\xff"],
        "half": pa.array([1.5], pa.float32()).cast(pa.float16()),
        "list": [[1, 2]],
        "nothing": pa.array([None], pa.string()),
        "infinite": [float("inf")],
    }
    assert [column[0] for column in read(parquet(columns)).values.values()] == [
        *(
            datetime(2024, 1, 2, 6, 30),
            1.25,
            str(10**20 + 1),
            str(UUID(int=5)),
            "a\\xff",
            1.5,
            "[1, 2]",
            None,
            "inf",
        )
    ]
    old = parquet(
        {"end": [datetime(9999, 12, 31)], "day": [date(9999, 12, 31)]}, use_deprecated_int96_timestamps=True
    )
    assert read(old).values == {"end": [datetime(9999, 12, 31)], "day": [datetime(9999, 12, 31)]}


def test_a_parquet_column_that_cannot_be_read_is_left_out_by_name(read):
    frame = pd.DataFrame(
        {
            "x": [1, 2],
            "month": pd.period_range("2024-01", periods=2, freq="M"),
            "band": pd.interval_range(0, 2),
        }
    )
    frame.to_parquet(file := io.BytesIO())
    result = read(file.getvalue())
    assert result.values == {"x": [1, 2]}
    assert "'month' and 'band'" in result.warnings["columns_left_out"]


def test_a_long_text_that_repeats_counts_at_its_full_size(refusal):
    content = parquet({"x": pa.DictionaryArray.from_arrays([0] * 2000, ["x" * 900_000])}, store_schema=False)
    refusal(content, "body_too_large")
