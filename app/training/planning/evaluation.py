"""An evaluation is checked against its model and its dataset's profile, before any row is read."""

from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from app.core.errors import Problem, invalid
from app.datasets import store as datasets
from app.datasets.schemas import Dataset
from app.registry import store as registry
from app.training.planning.columns import Columns
from app.training.schemas import EvaluationRequest
from models.decisions.policies.base import Policy
from models.features.number import Number
from models.kinds import Target, default_policy
from models.model import Model

_MOST_LEVELS = 1000
"""Each level of `by` adds a whole set of metrics to the job's result, which is stored in one row."""


@dataclass(frozen=True)
class EvaluationPlan:
    model: Model
    dataset: Dataset
    targets: tuple[str, ...]
    weight: str | None
    """This column weighted the training rows."""
    policy: Policy | None


def plan_evaluation(connection: Connection, id: str, request: EvaluationRequest) -> EvaluationPlan:
    model = _with_target_spelling(connection, id, registry.load(connection, id))
    columns = Columns(datasets.get(connection, request.dataset))
    columns.require_readable(model.encoder.inputs, "dataset")
    targets = _targets(model, request, columns.dataset)
    for name in targets:
        spelling = model.target_spelling or columns.find(name, "target").spelling
        if model.classes:
            columns.find(name, "target")
        else:
            columns.require_readable([Number(name, spelling=spelling)], "target")
    if request.by is not None and columns.find(request.by, "by").distinct > _MOST_LEVELS:
        detail = (
            f"{request.by!r} has more than {_MOST_LEVELS:,} values. For `by`, choose a column with fewer."
        )
        raise invalid("too_many_levels", detail)
    weight = registry.request_of(connection, id).get("sample_weight")
    return EvaluationPlan(model, columns.dataset, targets, weight, _policy(model, request.threshold))


def _with_target_spelling(connection: Connection, id: str, model: Model) -> Model:
    """A model of release 0.1.0 did not record how its target was written, but its dataset may still tell."""
    trained_on = registry.request_of(connection, id).get("dataset")
    if model.target_spelling is None and isinstance(trained_on, str) and isinstance(model.target, str):
        with suppress(Problem):
            column = Columns(datasets.get(connection, trained_on)).find(model.target, "target")
            return replace(model, target_spelling=column.spelling)
    return model


def _targets(model: Model, request: EvaluationRequest, dataset: Dataset) -> tuple[str, ...]:
    if model.traits.target is Target.MULTILABEL:
        if request.target is not None:
            raise invalid(
                "inapplicable_field", "A multi-label model takes no `target`: each label is a column."
            )
        return tuple(map(str, model.classes))
    target = model.target if request.target is None else request.target
    if isinstance(target, str):
        return (target,)
    taken = {request.by, *(input.name for input in model.encoder.inputs)}
    spare = tuple(c.name for c in dataset.columns if c.name not in taken and not c.identifier)
    if len(spare) != 1:
        raise invalid(
            "invalid_request", "This model was imported without a target. Name the column as `target`."
        )
    return spare


def _policy(model: Model, threshold: float | dict[str, float] | None) -> Policy | None:
    policy = default_policy(model.kind, model.classes)
    if threshold is None:
        return policy
    if policy is None:
        raise invalid("inapplicable_field", "A regression has no `threshold`.")
    return policy.with_threshold(threshold)
