import shutil
from dataclasses import dataclass, replace

import polars as pl
import pytest

from app.datasets.convert import ConvertedTable, convert
from app.datasets.formats import json
from app.datasets.formats.delimited import table
from app.datasets.formats.raw import ReadLimits
from app.datasets.schemas import ReadOptions
from models.errors import Refusal

LIMITS = ReadLimits(max_upload_bytes=10**9, max_columns=20_000, max_cell_length=10**6, max_nesting=32)


@dataclass
class Read:
    table: ConvertedTable
    values: dict[str, list]

    def __getitem__(self, name):
        return next(column for column in self.table.columns if column.name == name)

    @property
    def warnings(self):
        return {notice.code: notice.message for notice in self.table.warnings}


@pytest.fixture
def read(tmp_path):
    """Converts bytes, or text in which " / " ends a line."""

    def read(content, limits=None, **options):
        upload = tmp_path / "upload"
        upload.write_bytes(content.replace(" / ", "\n").encode() if isinstance(content, str) else content)
        folder = tmp_path / "dataset"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        converted = convert(upload, folder, ReadOptions(**options), replace(LIMITS, **limits or {}))
        return Read(converted, pl.read_parquet(folder / "table.parquet").to_dict(as_series=False))

    return read


@pytest.fixture
def refusal(read):
    """Checks that a file is refused with that code, in words that hold each of `mentions`."""

    def refusal(content, code, *mentions, **options):
        with pytest.raises(Refusal) as caught:
            read(content, **options)
        assert caught.value.code == code, caught.value.detail
        for mention in mentions:
            assert mention in caught.value.detail

    return refusal


@pytest.fixture(params=["one batch", "many batches"])
def any_batches(request, monkeypatch):
    """What is read must not depend on where the batches end."""
    if request.param == "many batches":
        monkeypatch.setattr(table, "BLOCK_CHARACTERS", 300)
        monkeypatch.setattr(json, "BLOCK_CHARACTERS", 300)
        monkeypatch.setattr(json, "BATCH_CELLS", 100)
