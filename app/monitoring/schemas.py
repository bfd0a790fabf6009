"""These schemas show traffic and feedback to clients."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    field_validator,
    model_validator,
)

from app.core.schemas import NO_NUL, Body, Moment
from models.errors import Notice
from models.evaluation.intervals import Interval
from models.labels import Label

Id = Annotated[StrictStr, Field(min_length=1, max_length=256, pattern=NO_NUL)] | StrictInt
"""An id is the caller's own name for a row. 17 and "17" are the same id."""

Truth = StrictBool | StrictInt | StrictFloat | StrictStr
"""A truth is a class, a label or a number, in any spelling."""


class Window(Body):
    """Traffic is kept by periods of a minute or more. A period that overlaps the window counts whole."""

    since: datetime | None = Field(None, description="ISO 8601 (UTC if it names no zone), or epoch seconds.")
    until: datetime | None = None
    revision: int | None = Field(None, ge=1, lt=2**31)

    @field_validator("since", "until")
    @classmethod
    def _in_utc_unless_said(cls, moment: datetime | None) -> datetime | None:
        return moment and moment.replace(tzinfo=moment.tzinfo or UTC)


class Histogram(BaseModel):
    """A histogram shows the probability that a threshold is compared with, or a regression's answers."""

    label: Label | None = None
    low: float = 0.0
    high: float = 1.0
    counts: list[int | float] = Field(description="Of equal bins from `low` to `high`.")


class Volume(BaseModel):
    rows: int
    flagged: int | None = Field(None, description="Positive, given any label, or (softmax) left undecided.")
    flag_rate: float | None = None
    mean_prediction: float | None = Field(None, description="For a regression.")
    histograms: list[Histogram] = Field(description="One, or one for each label.")


class Period(Volume):
    start: Moment


class RevisionVolume(Volume):
    revision: int
    model: str
    first_at: Moment
    last_at: Moment


class Share(BaseModel):
    label: Label
    rows: int
    rate: float | None


@dataclass
class InputTraffic:
    name: str
    drift: Annotated[
        float | None, Field(description="The population stability index against the training rows.")
    ]
    drifted: Annotated[bool, Field(description="Whether that is over 0.25, by more than chance explains.")]
    missing: int
    unseen: int
    out_of_range: int
    refused: Annotated[
        int, Field(description="Values for which a request was refused. Those rows count nowhere else.")
    ]


class ShadowTraffic(BaseModel):
    model: str
    rows: int
    failed: int = Field(description="Rows that the shadow could not read or score.")
    agreement: float | None = Field(description="The share of rows that both models decide alike.")
    flag_rate: float | None
    mean_difference: float | None = Field(description="Between their probabilities or predictions.")


class Coverage(BaseModel):
    logged: int = Field(description="Rows sent with an id.")
    labelled: int
    share: float | None


class Sides(BaseModel):
    flagged: Coverage
    unflagged: Coverage


class FeedbackMetrics(BaseModel):
    """The metrics of a model (`precision`, `recall`, `confusion`, `rmse`, …) stand beside these fields."""

    model_config = ConfigDict(extra="allow")

    rows: int = Field(description="Labelled rows, judged by what was answered at the time.")
    coverage: Sides
    intervals: dict[str, Interval | None] = Field(description="95%, for a logistic's precision and recall.")
    warnings: list[Notice]


class Traffic(Volume):
    """If the window holds several models, the figures that depend on the model are those of the latest."""

    model: str
    requests: int = 0
    refused: int = Field(0, description="Requests that got a 422.")
    dropped: int = Field(0, description="Those of `rows` whose inputs and ids found no room in the buffer.")
    predictions: list[Share] = Field(description="How often each class or label was the answer.")
    step: int = Field(description="The seconds in a period of `series`.")
    series: list[Period] = Field(description="Oldest first. Periods without traffic are left out.")
    revisions: list[RevisionVolume] = Field(description="The latest 100 that had traffic, newest first.")
    inputs: list[InputTraffic]
    shadow: ShadowTraffic | None
    feedback: FeedbackMetrics | None


class Recent(BaseModel):
    """These figures cover the last 24 hours."""

    rows: int
    flag_rate: float | None
    attention: list[Notice]


class Feedback(Body):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"ids": ["loan-17", "loan-18"], "labels": ["Yes", "No"]}]}
    )

    ids: list[Id] = Field(min_length=1, max_length=100_000)
    labels: list[Truth | list[Truth]] = Field(
        max_length=100_000,
        description="A class, a list of labels, or a regression's true value, for each id.",
    )

    @model_validator(mode="after")
    def _a_label_for_each_id(self) -> Self:
        if len(self.ids) != len(self.labels):
            raise ValueError(f"there are {len(self.labels)} labels for {len(self.ids)} ids")
        return self


class FeedbackReceipt(BaseModel):
    matched: int
    unmatched: int = Field(description="These are kept, and joined when their prediction is written.")


class LoggedPrediction(BaseModel):
    id: str
    prediction: Any
    probabilities: list[float] | None
    classes: list[Label] | None
    threshold: float | dict[str, float] | None
    revision: int
    model: str
    predicted_at: Moment
    label: Any = Field(description="The true outcome, once feedback has brought it.")
