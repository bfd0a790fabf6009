"""A calibration is checked against its model and its source of outcomes, before any row is read."""

from dataclasses import dataclass

from sqlalchemy import Connection

from app.calibration.schemas import CalibrationRequest
from app.core.errors import invalid
from app.deployments import store as deployments
from app.registry import store as registry
from app.training.planning.evaluation import EvaluationPlan, plan_evaluation
from app.training.schemas import EvaluationRequest
from models.kinds import KINDS


@dataclass(frozen=True)
class FeedbackPlan:
    deployment_id: str


def plan_calibration(
    connection: Connection, id: str, request: CalibrationRequest
) -> EvaluationPlan | FeedbackPlan:
    """A dataset is read as an evaluation reads it, so it has an evaluation's plan."""
    _require_two_classes(connection, id)
    if request.dataset is not None and request.deployment is None:
        evaluation = EvaluationRequest(dataset=request.dataset, target=request.target)
        return plan_evaluation(connection, id, evaluation)
    if request.deployment is not None and request.dataset is None:
        if request.target is not None:
            raise invalid("inapplicable_field", "`target` names a dataset's column, and feedback has none.")
        return FeedbackPlan(deployments.current(connection, request.deployment).id)
    raise invalid("invalid_request", "Give either a `dataset` or a `deployment` to take the outcomes from.")


def _require_two_classes(connection: Connection, id: str) -> None:
    model = registry.signature(connection, id)
    has_classes = KINDS[model.kind].target.is_class
    if not has_classes or len(model.classes) != 2:
        found = f"has {len(model.classes):,} classes" if has_classes else f"is a {model.kind} model"
        raise invalid("not_two_classes", f"Only a model of two classes can be calibrated, and {id} {found}.")
