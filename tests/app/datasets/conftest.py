import csv
from dataclasses import dataclass, replace

import polars as pl
import pytest

from app.datasets.convert import Converted, convert
from app.datasets.formats import source
from app.datasets.formats.delimited import blocks
from app.datasets.formats.json import records
from app.datasets.formats.source import Limits
from app.datasets.schemas import ReadOptions
from models.errors import Refusal

LIMITS = Limits(max_upload_bytes=10**9, max_columns=20_000, max_cell_length=10**6, max_nesting=32)


@dataclass
class Read:
    table: Converted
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
        upload, stored = tmp_path / "upload", tmp_path / "table.parquet"
        upload.write_bytes(content.replace(" / ", "\n").encode() if isinstance(content, str) else content)
        table = convert(upload, stored, ReadOptions(**options), replace(LIMITS, **limits or {}))
        return Read(table, pl.read_parquet(stored).to_dict(as_series=False))

    limit = csv.field_size_limit()  # Converting sets it for the whole process.
    yield read
    csv.field_size_limit(limit)


@pytest.fixture
def refusal(read):
    """Checks that a file is refused with that code, in words that hold each of `mentions`."""

    def refusal(content, code, *mentions, **options):
        with pytest.raises(Refusal) as caught:
            read(content, **options)
        assert caught.value.code == code, caught.value.message
        for mention in mentions:
            assert mention in caught.value.message

    return refusal


@pytest.fixture(params=["one batch", "many batches"])
def any_batches(request, monkeypatch):
    """What is read must not depend on where the batches end."""
    if request.param == "many batches":
        monkeypatch.setattr(source, "BLOCK_CHARACTERS", 300)
        monkeypatch.setattr(blocks, "FOOT_BYTES", 0)
        monkeypatch.setattr(records, "BATCH_CELLS", 100)
