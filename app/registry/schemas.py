"""These schemas describe a model as clients see it, and the data behind its charts."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from app.core.schemas import Moment
from models.errors import Notice
from models.evaluation.curves import Bin, Point, Residual
from models.evaluation.effects import Effect
from models.evaluation.metrics import Metrics
from models.features.number import Transform
from models.kinds import HeadlineMetric, Kind
from models.labels import Label

Subset: TypeAlias = Literal["train", "cv", "test"]
"""Scores are of the training rows as fitted, of the same rows out of fold, or of the test rows."""


class Headline(BaseModel):
    """A list shows one metric: on the test rows if there were any, else out of fold, else in training."""

    metric: HeadlineMetric
    on: Subset
    value: float | None


class ModelSummary(BaseModel):
    id: str = Field(examples=["mdl_6540f1c3b07d1a52e6f08"])
    name: str | None
    kind: Kind
    target: str | list[str] | None = Field(examples=["default"])
    classes: list[Label] | None = Field(description="Of two, the positive is last.", examples=[["No", "Yes"]])
    link: str | None = Field(examples=["logit"])
    dataset: str | list[str] | None = Field(description="Null for an imported model.")
    score: Headline | None
    converged: bool
    created_by: str
    created_at: Moment


class InputDocument(BaseModel):
    """A category has `levels`, where null is the missing one. The other fields describe training."""

    model_config = ConfigDict(from_attributes=True)

    name: str = Field(examples=["balance"])
    type: Literal["number", "boolean", "category", "datetime", "text"]
    had_missing: bool = Field(description="Whether null is accepted by default.")
    levels: list[str | None] | None = None
    mean: float | None = None
    low: float | None = None
    high: float | None = None
    transform: Transform | None = None
    earliest: str | None = Field(None, description="Of a date.")
    latest: str | None = None


@dataclass(slots=True)
class Coefficient:
    """Standard errors are for unpenalised fits without class weights."""

    output: Annotated[Label | None, Field(examples=["Yes"])]
    term: Annotated[str, Field(examples=["balance", "(intercept)", "student=Yes", "a*b", "log(x)^2"])]
    estimate: Annotated[float, Field(description="In the user's units.", examples=[0.005737])]
    standardized: Annotated[
        float, Field(description="For one standard deviation of a number.", examples=[2.77])
    ]
    std_error: float | None = None
    p_value: float | None = None
    ci: Annotated[tuple[float, float] | None, Field(description="The 95% Wald interval.")] = None
    odds_ratio: Annotated[float | None, Field(description="For the logit link and softmax.")] = None
    odds_ratio_ci: tuple[float, float] | None = None
    standardized_odds_ratio: Annotated[float | None, Field(description="For one standard deviation.")] = None
    standardized_odds_ratio_ci: tuple[float, float] | None = None


@dataclass(slots=True)
class Importance:
    input: Annotated[str, Field(examples=["balance"])]
    importance: Annotated[float, Field(description="The mean absolute contribution on training rows.")]


@dataclass(slots=True)
class Scaling:
    term: Annotated[str, Field(examples=["balance"])]
    mean: Annotated[float, Field(examples=[835.4])]
    scale: Annotated[float, Field(examples=[483.7])]


class FitDocument(BaseModel):
    """An unpenalised fit also has `deviance`, `null_deviance`, `log_likelihood`, `aic`, `bic` and
    `df_residual`; a linear one `residual_std_error`, `r2`, `adjusted_r2`, `f_statistic` and `f_p_value`."""

    model_config = ConfigDict(extra="allow")

    converged: bool
    iterations: int | None = None
    alpha: float | None = None
    C: float | None = None
    rows: int | None = Field(None, description="Training rows.")
    test_rows: int | None = None
    folds: int | None = None
    reference: dict[str, Label | None] = Field({}, description="Base levels, which have no coefficients.")
    dropped: list[str] = Field([], description="The terms that an L1 penalty set to zero in every output.")
    history: list[float] = Field([], description="The objective after each iteration.")


class PathStep(BaseModel):
    strength: float = Field(description="A candidate `alpha` or `C`.")
    loss: float | None = Field(description="Mean squared error or log loss, averaged over the folds.")
    std_error: float | None
    nonzero: int
    chosen: bool


class MetricsBySubset(BaseModel):
    train: Metrics | None = None
    cv: Metrics | None = Field(None, description="Training rows, each scored by a fit without its fold.")
    test: Metrics | None = None


class Report(BaseModel):
    """A report holds what is known of a model beyond its parameters."""

    coefficients: list[Coefficient]
    importance: list[Importance] = Field([], description="Largest first. Empty if imported.")
    request: dict[str, Any] = Field({}, description="With its defaults filled in. Empty if imported.")
    fit: FitDocument
    path: list[PathStep] | None = Field(None, description="From the strongest penalty to the weakest.")
    metrics: MetricsBySubset = MetricsBySubset()
    warnings: list[Notice] = []


class Shape(BaseModel):
    inputs: list[InputDocument]
    scaler: list[Scaling]
    pairs: list[tuple[str, str]] = Field([], description="These inputs have an effect together.")
    power: float | None = None
    exposure: str | None = Field(None, description="This input, the last, multiplies the prediction.")


class ModelDocument(Report, Shape, ModelSummary):
    """A model never changes."""


class Effects(BaseModel):
    """A date has an effect for each of its parts."""

    outputs: list[Label | None]
    effects: list[Effect]


class Curve(BaseModel):
    """The points give the ROC and precision-recall curves, by rising threshold."""

    on: Subset
    label: Label | None
    points: list[Point]


class Calibration(BaseModel):
    on: Subset
    label: Label | None
    bins: list[Bin]


class Residuals(BaseModel):
    on: Subset
    rows: int = Field(description="How many rows the points were drawn from.")
    points: list[Residual]


class Dot(BaseModel):
    x: float
    y: float
    actual: Label | list[Label]


class Boundary(BaseModel):
    """A model of two numbers is drawn over their training range, with some training rows on top."""

    inputs: tuple[str, str]
    x: list[float]
    y: list[float]
    surfaces: list[list[list[float]]] = Field(
        description="[class][y][x] probabilities; a regression has one surface, of predictions."
    )
    points: list[Dot]
