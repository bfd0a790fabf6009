"""A plan's specification is completed with what only the training rows could tell."""

from dataclasses import replace

import numpy as np

from app.training.planning.training import Plan, family_of
from app.training.rows.splitting import TrainTestSplit
from models.features.encoder import Encoder
from models.fitting.specification import Specification
from models.kinds import Target
from models.labels import position


def complete_specification(plan: Plan, split: TrainTestSplit, encoder: Encoder) -> Specification:
    request = plan.request
    classes = split.classes
    target = plan.targets[0]
    spec = replace(
        plan.spec,
        family=family_of(request, len(classes)),
        indicators=encoder.indicators,
        offset=len(encoder.numbers) - 1 if request.exposure is not None else None,
        signs={term: plan.signs[at] for term, at in enumerate(encoder.numbers) if at in plan.signs},
        basis_terms=sum(encoder.basis_sizes),
        basis_entries=encoder.basis_entries,
        reference_basis_terms=tuple(np.cumsum([0, *encoder.basis_sizes])[: len(encoder.splines)].tolist()),
        levels=encoder.level_counts,
        reference_levels=tuple(reference_levels(plan, encoder).values()),
        folds=split.folds,
    )
    if plan.traits.target is Target.MULTICLASS and not spec.penalised:
        reference = (request.reference or {}).get(target, classes[0])
        spec = replace(spec, reference_class=position(reference, classes, "reference", target))
    asked = request.class_weight
    if not isinstance(asked, dict):
        return replace(spec, class_weights=asked)
    weights = {position(label, classes, "class_weight", target): weight for label, weight in asked.items()}
    return replace(spec, class_weights=tuple(weights.get(at, 1.0) for at in range(len(classes))))


def reference_levels(plan: Plan, encoder: Encoder) -> dict[str, int]:
    """An unpenalised fit holds one level of each category at zero. A penalised fit keeps them all."""
    if plan.spec.penalised:
        return {}
    chosen = plan.request.reference or {}
    return {
        category.name: position(chosen[category.name], category.levels, "reference", category.name)
        if category.name in chosen
        else 0
        for category in encoder.categories.values()
    }
