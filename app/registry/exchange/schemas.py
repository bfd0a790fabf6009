"""Two forms of document can be imported. Both are plain data, so nothing in them is ever run."""

from typing import Any, Literal, TypeAlias

from pydantic import ConfigDict, Field, StrictFloat

from app.core.schemas import Body, Words
from models.families.links import DEFAULT_LINK, LinkName
from models.kinds import Kind
from models.labels import Label
from models.model import Model

Numbers: TypeAlias = list[StrictFloat]


class Check(Body):
    """A check has the model's answers from where it was fitted. It must answer the same to be imported."""

    instances: list[Any] = Field(min_length=1, description="Unscaled rows, as `predict` takes them.")
    probabilities: list[Numbers] | Numbers | None = Field(
        None, description="From `predict_proba`; of two classes, the last column alone will do."
    )
    predictions: list[Label | list[Label]] | None = Field(None, description="From `predict`.")


class Exported(Body):
    """`export?format=json` gives this document."""

    format: Literal["linserve"]
    version: Literal[1, 2]
    name: Words | None = None
    model: Model
    check: Check | None = None


class StandardScaler(Body):
    mean: Numbers | None = Field(description="`mean_`, or null for `with_mean=False`.")
    scale: Numbers | None = Field(description="`scale_`")


class Fitted(Body):
    """This document holds a scikit-learn estimator's attributes."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "kind": "linear",
                    "inputs": ["area", "age"],
                    "coefficients": [3.2, -1.1],
                    "intercept": 12,
                    "check": {"instances": [[30, 2]], "predictions": [105.8]},
                }
            ]
        }
    )

    kind: Kind
    inputs: list[Words] = Field(description="`feature_names_in_`")
    coefficients: list[Numbers] | Numbers = Field(description="`coef_`")
    intercept: Numbers | StrictFloat = Field(description="`intercept_`")
    classes: list[Label] | None = Field(None, description="`classes_`; the labels' names for `multilabel`.")
    scaler: StandardScaler | None = None
    link: LinkName = DEFAULT_LINK
    power: StrictFloat | None = Field(None, description="For `tweedie`, whose link must be the log.")
    class_weights: Numbers = Field([], description="As fitted, by class. A rule of costs allows for them.")
    target: Words | None = Field(None, description="The column of outcomes that an evaluation looks for.")
    name: Words | None = None
    check: Check | None = None
