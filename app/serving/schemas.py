"""These schemas describe a prediction request and its answer."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, SkipValidation, StrictBool, model_validator

from app.core.schemas import Body
from app.monitoring.schemas import Id
from models.errors import Notice
from models.labels import Label

Value = str | float | bool | None


class PredictRequest(Body):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"instances": [{"balance": 1800, "student": "No"}], "ids": ["loan-17"]}]
        }
    )

    instances: list[SkipValidation[dict[str, Any] | list[Value]]] = Field(
        min_length=1, description="Objects keyed by input name, or arrays in the order of the model's inputs."
    )
    explain: StrictBool = False
    ids: list[Id] | None = Field(None, description="Your own id for each row, which feedback joins on.")

    @model_validator(mode="after")
    def _an_id_for_each_row(self) -> Self:
        if self.ids is not None and len(self.ids) != len(self.instances):
            raise ValueError(f"there are {len(self.ids)} ids for {len(self.instances)} instances")
        return self


class Explanation(BaseModel):
    output: Label | None
    base: float = Field(description="The linear score of the average training row.")
    contributions: dict[str, float] = Field(
        description="By input. With `base`, they sum to the linear score."
    )


class Answer(BaseModel):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "predictions": ["Yes"],
                    "probabilities": [[0.58, 0.42]],
                    "classes": ["No", "Yes"],
                    "threshold": 0.3,
                    "revision": 4,
                    "model": "mdl_65a1b2c3d4e5f0a1b2c3d",
                    "warnings": [],
                }
            ]
        }
    )

    predictions: list[Label | list[Label] | None] = Field([], description="Not from `predict_proba`.")
    probabilities: list[list[float]] = Field(
        [], description="In the order of `classes`. Not for a regression."
    )
    classes: list[Label] = []
    threshold: float | dict[str, float] | None = None
    revision: int | None = Field(description="Null when a model is asked directly.")
    model: str
    explanations: list[list[Explanation]] = Field([], description="For each row, one for each output.")
    warnings: list[Notice]
