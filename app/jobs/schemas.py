"""These schemas describe a job to clients."""

from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from app.core.errors import ProblemDocument
from app.core.schemas import Moment

Status: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED: tuple[Status, ...] = ("queued", "running")


class Job(BaseModel):
    """A job that has succeeded also has the fields of its result, such as `model` or `metrics`."""

    model_config = ConfigDict(extra="allow")

    id: str
    type: str = Field(examples=["train", "evaluate", "calibrate", "batch", "upload"])
    status: Status
    progress: float
    request: dict[str, Any]
    model: str | None = None
    error: ProblemDocument | None
    attempts: int
    created_by: str
    created_at: Moment
    started_at: Moment | None
    finished_at: Moment | None

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED
