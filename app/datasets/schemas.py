"""What the service says about an uploaded table, and the options that steer its reading."""

from datetime import datetime
from itertools import chain
from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator

from app.core.schemas import Moment, Words
from models.errors import Notice
from models.features.values import Spelling, parse_amount, tidy

ColumnType: TypeAlias = Literal["number", "boolean", "category", "datetime", "text"]
Format: TypeAlias = Literal["csv", "json", "jsonl", "parquet", "xlsx", "arff"]
Quote: TypeAlias = Literal['"', "'", "none"]


class ReadOptions(BaseModel):
    """Each option replaces what would be worked out from the file."""

    model_config = ConfigDict(extra="forbid")

    name: Words | None = Field(None, description="What to call the dataset.")
    encoding: str | None = Field(None, description="Such as `utf-8`, `cp1252` or `cp949`.")
    delimiter: str | None = Field(None, description="One character, or `tab`, `space` or `semicolon`.")
    quote: Quote | None = Field(None, description="What encloses a cell of delimited text, if anything does.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    header: bool | None = Field(None, description="Whether the table's first row holds its names.")
    names: list[str] = Field([], description="Column names, repeated or separated by commas.")
    sheet: str | None = Field(None, description="A workbook's sheet, by name or by number from 1.")
    na: list[str] = Field([], description="What marks a missing value, repeated or separated by commas.")
    dates: Literal["dmy", "mdy"] | None = Field(None, description="The order in a date like 01/02/2024.")
    skip: int | None = Field(None, ge=0, le=1_000_000, description="How many lines stand above the table.")

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except (LookupError, ValueError):
            raise ValueError("there is no such encoding; try utf-8, utf-16, cp1252 or cp949") from None
        return encoding

    @field_validator("na")
    @classmethod
    def _split(cls, markers: list[str]) -> list[str]:
        parts = ([marker] if parse_amount(marker, ",") else marker.split(",") for marker in markers)
        return [tidy(part) for part in chain.from_iterable(parts)]


class ReadAs(BaseModel):
    """How the file was read."""

    format: Format
    compression: Literal["gzip", "zip"] | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quote: Quote | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    skip: int | None = None
    sheet: str | None = None


class Level(BaseModel):
    value: str
    count: int


class Stray(BaseModel):
    """The first value that keeps a column of numbers from being one."""

    place: str = Field(examples=["line 1001"])
    value: str
    count: int = Field(description="How many of the column's values are not numbers.")


class ColumnProfile(BaseModel):
    name: str
    type: ColumnType
    missing: int
    distinct: int = Field(description="Distinct values, the missing one aside. A lower bound past 1,000.")
    min: float | datetime | None = None
    max: float | datetime | None = None
    mean: float | None = None
    whole: bool = Field(False, description="Whether it holds whole numbers only.")
    levels: list[Level] = Field([], description="The 20 most frequent values of a category.")
    strings: list[str] = Field(
        [], description="Where the file typed numbers or booleans as strings, those: a classifier's labels."
    )
    identifier: bool = Field(False, description="Whether it names rows rather than describes them.")
    codes: bool = Field(False, description="Set on a `text` column whose values are not made of words.")
    stray: Stray | None = Field(None, description="Set on a `text` column that is nearly all numbers.")
    spelling: Spelling = Spelling()
    without_unit: int = Field(0, description="Where the column has a unit, how many of its numbers lack it.")
    percentages: bool = Field(False, description="Whether a workbook shows it in percent: 0.12 as 12%.")


class Dataset(BaseModel):
    id: str = Field(examples=["ds_4k2mf81qzc7w"])
    name: str | None = None
    created_at: Moment
    rows: int
    bytes: int = Field(description="The size of the upload.")
    read_as: ReadAs
    columns: list[ColumnProfile]
    warnings: list[Notice]


class Preview(BaseModel):
    """The first rows, as they were read."""

    columns: list[str]
    rows: list[list[JsonValue]]
