"""What a deployment serves by, and each revision of that."""

from dataclasses import dataclass
from typing import Any

from app.deployments.schemas import Deployment, Difference, Threshold
from models.decision import Decision
from models.model import Kind, Label
from models.scoring import OnMissing, OnUnseen

SETTABLE = ("model", "threshold", "rule", "shadow", "on_missing", "on_unseen")
"""What a client sets. The rest of a state follows from these."""


@dataclass(frozen=True, kw_only=True)
class State:
    """All that a revision serves by, and so all that a rollback restores."""

    model: str
    kind: Kind
    threshold: Threshold | None = None
    rule: dict[str, Any] | None = None
    shadow: str | None = None
    on_missing: OnMissing = "reject"
    on_unseen: OnUnseen = "average"
    decision: Decision | None = None
    shadow_decision: Decision | None = None

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.decision.classes if self.decision else ()

    def changes_from(self, before: "State") -> list[Difference]:
        pairs = ((name, getattr(before, name), getattr(self, name)) for name in SETTABLE)
        return [Difference(field=name, before=old, after=new) for name, old, new in pairs if old != new]


@dataclass(frozen=True, kw_only=True)
class StoredRevision(State):
    """One revision of one deployment."""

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
        """It holds the id, so that it cannot match a later deployment of the same name."""
        return f'"{self.id}.{self.revision}"'

    @property
    def state(self) -> State:
        return State(**{name: getattr(self, name) for name in State.__dataclass_fields__})

    def describe(self, **more: object) -> Deployment:
        return Deployment.model_validate(vars(self) | {"etag": self.etag, "classes": self.classes} | more)
