"""This module defines what an exporter is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field

from app.core.schemas import Words
from models.model import Model
from models.scoring import OnMissing


class ExportOptions(BaseModel):
    """An exporter ignores the options that it has no use for."""

    model_config = ConfigDict(extra="forbid")

    table: Words = Field("data", min_length=1, description="The table to score, perhaps as `schema.table`.")
    keep: list[Words] = Field([], description="The table's columns to pass on. Default: all.")
    threshold: float | None = Field(None, ge=0, le=1, description="Default: 0.5, or 0 for a softmax.")
    on_missing: OnMissing = Field("reject", description="As a deployment's. A rejected row scores NULL.")


@dataclass(frozen=True)
class Exporter:
    media_type: str
    export: Callable[[Model, str | None, ExportOptions], str]
    """The function is given a model, its name and the options. It may raise a `Refusal`."""

    @property
    def content_type(self) -> str:
        return f"{self.media_type}; charset=utf-8" if self.media_type.startswith("text/") else self.media_type
