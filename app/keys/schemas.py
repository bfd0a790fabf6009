"""These schemas describe keys to clients."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.core.schemas import Body, Moment, Words
from app.keys.roles import Right, Role


class KeyRequest(Body):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"name": "checkout", "role": "predict", "deployments": ["churn"]}]}
    )

    name: Annotated[
        Words, Field(min_length=1, max_length=200, description="Histories show this as who acted.")
    ]
    role: Role
    deployments: Annotated[list[Words], Field(min_length=1, max_length=10_000)] | None = None

    @model_validator(mode="after")
    def _only_predict_is_scoped(self) -> Self:
        if self.deployments is not None and self.role != "predict":
            raise ValueError("only a key with the role predict can be limited to deployments")
        return self


class Key(BaseModel):
    id: str
    name: str
    role: Role
    deployments: list[str] | None
    created_at: Moment


class NewKey(Key):
    key: str = Field(description="The secret is shown only this once, as only its hash is stored.")


class Identity(BaseModel):
    id: str
    name: str
    role: Role
    rights: list[Right]
    deployments: list[str] | None
