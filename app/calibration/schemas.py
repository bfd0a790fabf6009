"""This schema says what may be asked of a calibration."""

from pydantic import ConfigDict, Field

from app.core.schemas import Body, Words
from app.training.schemas import ColumnName


class CalibrationRequest(Body):
    """A request names either a `dataset` or a `deployment`."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"dataset": "ds_6540f1c2a8b3e4f7d91c0"}, {"deployment": "loans"}]}
    )

    dataset: Words | None = Field(None, description="Labelled rows, with the model's inputs.")
    deployment: Words | None = Field(None, description="Its feedback on the rows that this model answered.")
    target: ColumnName | None = Field(None, description="The dataset's outcomes, if not the model's target.")
    name: Words | None = Field(None, description="What to call the new model.")
