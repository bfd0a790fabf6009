"""A training request is checked against its datasets' profiles, before any row is read.

The route plans a job so that it can refuse it at once. The job plans again, and goes on from there.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from app.core.errors import invalid
from app.core.settings import Settings
from app.datasets import store as datasets
from app.datasets.schemas import ColumnProfile, Dataset
from app.registry import store as registry
from app.training.planning import defaults
from app.training.planning.columns import Columns, describe, known_labels, refuse_stray
from app.training.planning.inputs import choose_inputs
from app.training.planning.limits import check_size, with_room_for_tokens
from app.training.planning.monotone import monotone_signs
from app.training.planning.targets import check_domain, check_targets, positive_class
from app.training.planning.union import union
from app.training.schemas import TrainingRequest
from models.errors import Notice
from models.families.base import Family
from models.families.links import DEFAULT_LINK, LINKS
from models.features import AnyFeature
from models.features.values import tidy
from models.fitting.penalties import Penalty, Strength
from models.fitting.specification import Specification
from models.kinds import KINDS, FamilyOptions, Kind, Target, Traits
from models.labels import position


@dataclass(frozen=True)
class Plan:
    request: TrainingRequest
    """The request is complete, so it gives the same plan again without `like`."""
    kind: Kind
    dataset: Dataset
    """Several datasets have one merged profile."""
    test_dataset: Dataset | None
    targets: tuple[str, ...]
    inputs: tuple[AnyFeature, ...]
    """The features have their names and types, and have learnt nothing yet."""
    signs: dict[int, int]
    """The inputs at these positions are monotone: 1 is increasing, and -1 decreasing."""
    dense_terms: int
    """The dataset's profile leads to this estimate of their number."""
    spec: Specification
    """The classes, levels and folds in it may change once the rows are read."""
    notices: tuple[Notice, ...]

    @property
    def traits(self) -> Traits:
        return KINDS[self.kind]


def resolve(connection: Connection, request: TrainingRequest) -> TrainingRequest:
    """The request is filled in with all that it inherits or takes by default."""
    if request.like is None:
        return defaults.complete(request, {})
    model = registry.load(connection, request.like)
    inherited = defaults.inheritance(model, registry.request_of(connection, request.like), request)
    completed = defaults.complete(request, inherited)
    columns = _columns(connection, completed)
    kept = set(completed.features or ()) - {*(completed.exclude or ()), *(completed.categorical or ())}
    columns.require_like(input for input in model.encoder.inputs if tidy(input.name) in kept)
    return completed


def plan_training(connection: Connection, settings: Settings, request: TrainingRequest) -> Plan:
    """The request must have been through `resolve`."""
    kind = request.kind
    assert kind is not None
    traits = KINDS[kind]
    columns = _columns(connection, request)
    targets = check_targets(request, traits.target, columns, settings.max_classes)
    names = tuple(target.name for target in targets)
    if traits.target is Target.BINARY or request.positive_class is not None:
        request = request.model_copy(update={"positive_class": positive_class(request, targets[0])})
    _check_weights(request, traits, columns, targets)
    _check_split(request, columns)
    spec = _specification(request, traits, targets)
    check_domain(request, spec.family, targets[0])
    inputs, notices = choose_inputs(request, columns, names)
    inputs = with_room_for_tokens(inputs, settings, spec)
    signs = monotone_signs(request, inputs, spec.family)
    if request.reference and spec.penalised:
        message = "`reference` had no effect, as a penalised fit keeps every level."
        notices.append(Notice("reference_ignored", message, tuple(request.reference)))
    _check_references(request, traits, columns, names)

    categories = columns.find_all((input.name for input in inputs if input.has_levels), "features")
    levels = {name: column.distinct + bool(column.missing) for name, column in categories.items()}
    dense_terms = check_size(settings, request, spec, inputs, levels, columns.dataset.rows)
    test = None if request.test_dataset is None else datasets.get(connection, request.test_dataset)
    if test:
        test_columns = Columns(test)
        test_columns.find_all(names, "target")
        test_columns.require_readable(inputs, "features")
    return Plan(request, kind, columns.dataset, test, names, inputs, signs, dense_terms, spec, tuple(notices))


def refit_request(plan: Plan, strength: float | None) -> TrainingRequest:
    """A refit has the same inputs and the penalty that was chosen, and holds no rows out."""
    request = plan.request
    return request.model_copy(
        update={
            "dataset": [*request.dataset_ids, request.test_dataset]
            if request.test_dataset
            else request.dataset,
            "features": [input.name for input in plan.inputs],
            "categorical": [input.name for input in plan.inputs if input.has_levels],
            "exclude": None,
            "alpha": strength if request.alpha else request.alpha,
            "C": strength if request.C else None,
            "test_dataset": None,
            "test_size": 0.0,
            "split": None,
            "folds": 0,
        }
    )


def family_of(request: TrainingRequest, classes: int) -> Family:
    assert request.kind is not None
    return KINDS[request.kind].family(
        FamilyOptions(classes, LINKS[request.link or DEFAULT_LINK], request.power)
    )


def _columns(connection: Connection, request: TrainingRequest) -> Columns:
    ids = request.dataset_ids
    if repeated := [id for id, count in Counter(ids).items() if count > 1]:
        detail = f"`dataset` lists {repeated[0]} twice, which would put copies of its rows in the test."
        raise invalid("invalid_request", detail)
    if request.test_dataset in ids:
        detail = (
            f"{request.test_dataset} is both trained on and the `test_dataset`, so the test would measure "
            "the model's memory. Leave `test_dataset` out, and a share of the rows is kept for the test."
        )
        raise invalid("invalid_split", detail)
    return Columns(union([datasets.get(connection, id) for id in ids], request))


def _check_weights(
    request: TrainingRequest, traits: Traits, columns: Columns, targets: Sequence[ColumnProfile]
) -> None:
    if request.sample_weight is not None:
        column = columns.number(request.sample_weight, "sample_weight")
        if column in targets:
            raise invalid(
                "invalid_weights", f"{column.name!r} cannot be both the target and `sample_weight`."
            )
    per_label = traits.target is Target.MULTILABEL
    labels = [target.name for target in targets] if per_label else known_labels(targets[0])
    if isinstance(request.class_weight, dict) and labels:
        for label in request.class_weight:
            position(label, labels, "class_weight", "target" if targets[1:] else targets[0].name)


def _check_split(request: TrainingRequest, columns: Columns) -> None:
    split = request.split
    if split and split.group is not None and split.time is not None:
        raise invalid("invalid_split", "`split` takes `group` or `time`, not both.")
    if split and split.group is not None:
        columns.find(split.group, "split.group")
    if split and split.time is not None:
        column = columns.find(split.time, "split.time")
        refuse_stray(column)
        if column.type not in ("datetime", "number"):
            raise invalid("invalid_split", f"`split.time` needs dates or numbers, and {describe(column)}.")
    if request.folds == 1:
        raise invalid(
            "invalid_split", "One fold leaves nothing to fit on. Set `folds` to 2 or more, or to 0."
        )


def _check_references(
    request: TrainingRequest, traits: Traits, columns: Columns, targets: Sequence[str]
) -> None:
    for name, level in (request.reference or {}).items():
        if name in targets and traits.target is not Target.MULTICLASS:
            raise invalid("not_a_category", f"`reference` may name the target {name!r} for softmax alone.")
        if labels := known_labels(columns.find(name, "reference")):
            base = labels[position(level, labels, "reference", name)]
            if name in targets and base == request.positive_class:
                detail = f"{base!r} cannot be both the `reference` class and the `positive_class`."
                raise invalid("invalid_request", detail)


def _specification(
    request: TrainingRequest, traits: Traits, targets: Sequence[ColumnProfile]
) -> Specification:
    asked = request.C if request.alpha is None else request.alpha
    strength: Strength = tuple(dict.fromkeys(asked)) if isinstance(asked, list) else asked or 0.0
    if isinstance(strength, tuple) and len(strength) == 1:
        strength = strength[0]
    if not isinstance(strength, float) and not request.folds:
        field = "C" if request.alpha is None else "alpha"
        detail = f"Choosing `{field}` takes cross-validation, and `folds` is 0. Give a number, or some folds."
        raise invalid("needs_folds", detail)
    classes = len(targets) if traits.target is Target.MULTILABEL else targets[0].distinct
    return Specification(
        family=family_of(request, classes),
        penalty=_penalty(request, traits, strength),
        standardize=request.standardize,
        fit_intercept=request.fit_intercept,
        folds=request.folds,
        chained=request.split is not None and request.split.time is not None,
        solver=request.solver,
        learning_rate=request.learning_rate,
        max_iter=request.max_iter,
    )


def _penalty(request: TrainingRequest, traits: Traits, strength: Strength) -> Penalty:
    if request.terms == "auto":
        return Penalty("learnt")
    name = traits.penalty or request.penalty or "none"
    if name == "none" or not strength:
        return Penalty()
    l1_ratio = {"l2": 0.0, "l1": 1.0}.get(name, request.l1_ratio or 0.0)
    if traits.penalty is None:
        return Penalty(strength, l1_ratio, "C")
    return Penalty(strength, l1_ratio, "ridge_alpha" if name == "l2" and not traits.has_log_link else "alpha")
