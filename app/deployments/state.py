"""A revision is a deployment's state at one time: its variants, its rule, and how it treats odd values."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from app.deployments.rule import RULES, Rules
from app.deployments.schemas import Deployment, Difference
from models.decisions.policies import AnyPolicy
from models.kinds import Kind
from models.labels import Label
from models.scoring import OnMissing, OnUnseen

SETTABLE = ("model", "threshold", "rule", "shadow", "on_missing", "on_unseen")
"""A client sets these fields, and the rest of a state follows from them."""


@dataclass(frozen=True)
class Variant:
    """A variant is a model with its policy. One whose share is 0 is a shadow: its answers are never sent."""

    model: str
    policy: Annotated[AnyPolicy, Field(discriminator="type")] | None
    share: float = 1.0
    """The variant answers this share of the requests."""


@dataclass(frozen=True, kw_only=True)
class State:
    """The state is all that a revision serves by, and so all that a rollback restores."""

    kind: Kind
    variants: tuple[Variant, ...]
    """The serving variant comes first."""
    rule: Rules | None = None
    on_missing: OnMissing = "reject"
    on_unseen: OnUnseen = "average"

    @property
    def serving(self) -> Variant:
        return self.variants[0]

    @property
    def shadow(self) -> Variant | None:
        return next((variant for variant in self.variants if not variant.share), None)

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.serving.policy.classes if self.serving.policy else ()

    def shown(self) -> dict[str, Any]:
        """Clients see the state as these `SETTABLE` fields."""
        return {
            "model": self.serving.model,
            "threshold": self.serving.policy and self.serving.policy.shown_threshold,
            "rule": RULES.dump_python(self.rule, exclude_none=True),
            "shadow": self.shadow and self.shadow.model,
            "on_missing": self.on_missing,
            "on_unseen": self.on_unseen,
        }

    def changes_from(self, before: "State") -> list[Difference]:
        old = before.shown()
        new = self.shown()
        return [
            Difference(field=name, before=old[name], after=new[name])
            for name in new
            if old[name] != new[name]
        ]


@dataclass(frozen=True, kw_only=True)
class StoredRevision(State):
    """A stored revision adds to its state whose it is, and who made it when and why."""

    id: str
    name: str
    revision: int
    changes: list[Difference]
    restores: int | None = None
    reason: str | None
    created_by: str
    created_at: float

    @property
    def etag(self) -> str:
        """The tag holds the id, so that it cannot match a later deployment of the same name."""
        return f'"{self.id}.{self.revision}"'

    @property
    def state(self) -> State:
        return State(**{name: getattr(self, name) for name in State.__dataclass_fields__})

    def describe(self, **more: object) -> Deployment:
        derived = {"etag": self.etag, "classes": self.classes}
        return Deployment.model_validate(vars(self) | self.shown() | derived | more)
