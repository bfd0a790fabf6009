from datetime import datetime

import numpy as np
import polars as pl

from app.datasets import parquet


def cells(column):
    return [column.values[code] for code in column.codes]


def test_columns_come_back_by_name_range_and_block(tmp_path):
    path = tmp_path / "table.parquet"
    table = {"*": [1.5, None, 3.0], "on": [True, None, False], "^city$": ["b", None, "a"]}
    pl.DataFrame(table | {"day": [datetime(1970, 1, 2), None, datetime(1970, 1, 1)]}).write_parquet(path)

    columns = parquet.read(path, ["^city$", "*", "day", "on"])
    np.testing.assert_array_equal(columns["*"], [1.5, np.nan, 3])
    np.testing.assert_array_equal(
        columns["day"], np.array(["1970-01-02", "NaT", "1970-01-01"], "datetime64[us]")
    )
    assert (cells(columns["on"]), cells(columns["^city$"])) == (table["on"], table["^city$"])
    assert cells(parquet.read(path, ["^city$"], 1, 2)["^city$"]) == [None]
    assert [cells(block["^city$"]) for block in parquet.blocks(path, ["^city$"], 2)] == [["b", None], ["a"]]
