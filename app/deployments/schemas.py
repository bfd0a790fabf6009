"""These schemas show deployments to clients."""

from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, ConfigDict, Discriminator, Field, StrictBool, StrictInt, Tag

from app.core.schemas import Body, Moment, Words
from app.deployments.rule import Rules
from app.monitoring.schemas import Recent
from models.decisions.effects import ClassOutcomes, LabelOutcomes, Outcomes, Prices
from models.decisions.policies.base import Threshold
from models.decisions.traffic_effect import TrafficEffect
from models.errors import Notice
from models.kinds import Kind
from models.labels import Label
from models.scoring import OnMissing, OnUnseen

Probability = Annotated[float, Field(strict=True, ge=0, le=1)]
Price = Annotated[float | None, Field(ge=0, le=1e15, description="What `effect` counts this mistake as.")]
NewThreshold: TypeAlias = Annotated[
    Annotated[Probability, Tag("[one]")] | Annotated[dict[str, Probability], Tag("[labels]")],
    Discriminator(lambda value: "[labels]" if isinstance(value, dict) else "[one]"),
]
"""The two forms are told apart by shape, so that a wrong number is not also told that it is no dictionary."""


class Change(Body):
    """What is left out stays as it is. Null removes a `rule` or a `shadow`."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"threshold": 0.3, "reason": "More reviewers this week"},
                {"rule": {"costs": {"false_positive": 1, "false_negative": 5}}},
                {"rule": {"min_recall": 0.95, "confidence": 0.95}},
            ]
        }
    )

    model: Words | None = None
    threshold: NewThreshold | None = Field(
        None, description="A softmax's least confidence. For multi-label, also `{label: number}`."
    )
    rule: Rules | None = None
    shadow: Words | None = Field(None, description="A model to score on live traffic, and never to serve.")
    on_missing: OnMissing | None = None
    on_unseen: OnUnseen | None = None
    reason: Words | None = None
    force: StrictBool = Field(False, description="Take a model that may break callers or did not converge.")


class Creation(Change):
    model_config = ConfigDict(json_schema_extra={"examples": [{"model": "mdl_6654f1c2a9b3e0d41c7aa"}]})

    model: Words


class Rollback(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"revision": 3, "reason": "Too many alerts"}]})

    revision: StrictInt
    reason: Words | None = None


class Trial(Body):
    """An unknown query option is an error, since a misspelt `dry_run` would otherwise make the change."""

    dry_run: bool = Field(False, description="Give the same answer, and change nothing.")


class Pricing(Body):
    false_positive_cost: Price = None
    false_negative_cost: Price = None

    @property
    def prices(self) -> Prices | None:
        given = self.false_positive_cost, self.false_negative_cost
        return None if given == (None, None) else Prices(*(1.0 if one is None else one for one in given))


class ChangeOptions(Trial, Pricing):
    pass


class ViewOptions(Pricing):
    effect: bool = Field(False, description="Add how it does on the test rows and on recent traffic.")


class Difference(BaseModel):
    field: str
    before: Any
    after: Any


class Revision(BaseModel):
    revision: int
    model: str
    threshold: Threshold | None
    rule: dict[str, Any] | None
    shadow: str | None
    on_missing: OnMissing
    on_unseen: OnUnseen
    changes: list[Difference] = Field(description="From the revision before.")
    restores: int | None = Field(description="The revision that this one rolled back to.")
    reason: str | None
    created_by: str
    created_at: Moment


class Side(BaseModel):
    model: str
    threshold: Threshold | None
    test: Outcomes | ClassOutcomes | LabelOutcomes | None = Field(
        description="For logistic, softmax and multi-label. Null for a regression, or with no test rows."
    )
    traffic: TrafficEffect | None = Field(
        description="Null unless the model served or shadowed in the last day."
    )
    warnings: list[Notice] = Field([], description="Why figures are missing. The change does not need them.")


class Effect(BaseModel):
    before: Side | None = Field(description="Null for a new deployment.")
    after: Side


class Deployment(Revision):
    """A deployment shows its current revision, or after a dry run the revision that the change would make."""

    name: str
    etag: str | None = Field(
        description="For `If-Match`. After a dry run it is still that of the current one."
    )
    kind: Kind
    classes: list[Label]
    recent: Recent | None = Field(None, description="Given by GET.")
    effect: Effect | None = Field(None, description="Given by a change, and by GET with `effect=true`.")
