"""With `"terms": "auto"`, a first fit has a curve for each input. Later ones add the pairs that it missed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations

from app.training.planning.training import Plan
from app.training.results.trained import Trained
from app.training.rows.encoding import TrainingRows
from app.training.rows.splitting import TrainTestSplit
from app.training.terms.specification import complete_specification
from models.additive.fit import Learnt, fit_additive
from models.additive.knots import coarsened, curves, informative_rows, pair_axes, room_for_curves
from models.additive.pairs import MOST_AXES, Pairs, PairSearch
from models.additive.prior import Prior
from models.additive.screening import telling_inputs
from models.evaluation.importance import importance
from models.features.axis import Axis, Spline
from models.features.encoder import Encoder
from models.features.number import Number
from models.fitting.data.passes import one_blas_thread
from models.fitting.fit import progress_by_passes

_MOST_SEARCHED_SCORES = 200_000
"""The search for pairs reads this many rows × outputs, which bounds its time and memory."""
_MOST_SEARCHES = 3
"""A search is repeated after strong pairs, which hid the weaker ones. Each repeat costs a fit."""
_USUAL_PASSES = 20
"""Progress is reported as one half after this many passes over the rows."""


def fit_auto(
    plan: Plan, split: TrainTestSplit, rows: TrainingRows, progress: Callable[[float], None]
) -> Trained:
    encoder = _with_curves(plan, rows, informative_rows(split.training.actual, plan.spec.family.separable))
    numbers = Encoder(rows.features).numbers.items()
    transforms = {at: each.transform for at, each in numbers if each.transform and each.low is not None}
    # A pair could turn a monotone input's effect round, so no such input is paired.
    axes = [axis for axis in pair_axes(encoder.inputs, encoder.splines) if axis.input not in plan.signs]
    named = _named_pairs(plan, axes)
    on_pass = progress_by_passes(progress, _USUAL_PASSES)

    def fit(pairs: Pairs, folds: int, earlier: Sequence[Learnt]) -> tuple[Trained, list[Learnt]]:
        paired = replace(encoder, splines=(*encoder.splines, *pairs.clear, *pairs.faint))
        encoded = rows.encode(paired)
        spec = replace(complete_specification(plan, split, paired), folds=folds)
        prior = Prior.of(paired, encoded.means, spec.offset, plan.signs, transforms, set(pairs.faint))
        fitted, learnt = fit_additive(encoded.source, spec, prior, earlier, on_pass)
        return Trained(replace(plan, spec=spec), split, encoded, rows.sample, fitted), learnt

    pairs = Pairs(named, [])
    learnt: Sequence[Learnt] = ()
    room = (plan.request.max_pairs or 0) if len(axes) > 1 else 0
    for _ in range(_MOST_SEARCHES if room else 0):
        trained, learnt = fit(pairs, 0, learnt)
        with one_blas_thread():
            search = _search(trained, learnt, axes, pairs.clear)
            found = search.best(room - len(pairs.clear) + len(named))
        has_found_any = bool(found.clear or found.faint)
        if not has_found_any and not split.folds:  # Nothing is left for a last fit to add.
            return trained
        del trained  # Its blocks may fill the memory that the next ones need.
        pairs = Pairs(pairs.clear + found.clear, [coarsened(pair, encoder.inputs) for pair in found.faint])
        if not search.is_stale:  # Only such a search looks for faint pairs.
            break
    return fit(pairs, split.folds, learnt)[0]


def _with_curves(plan: Plan, rows: TrainingRows, count: int) -> Encoder:
    """A curve needs no transform. It only starts from a line that is straight on the transformed scale."""
    splines = tuple(
        curves(rows.features, rows.sample.reading.cells, count, _curved_numbers(plan, rows, count))
    )
    lines = Encoder(rows.features, splines=splines).numbers
    features = tuple(
        replace(each, transform=None) if isinstance(each, Number) and at not in lines else each
        for at, each in enumerate(rows.features)
    )
    return Encoder(features, gaps=tuple(at for at in lines if lines[at].has_gaps), splines=splines)


def _curved_numbers(plan: Plan, rows: TrainingRows, count: int) -> set[int]:
    """The numbers at these positions get curves. Any other is a straight line, and is never paired."""
    numbers = Encoder(rows.features).numbers
    positions = [at for at in numbers if numbers[at].name != plan.request.exposure]
    room = room_for_curves(count)
    if len(positions) <= room:
        return set(positions)
    sample = rows.sample
    telling = telling_inputs(
        [numbers[at] for at in positions], sample.reading.cells[:, positions], sample.rows.actual
    )
    named = {name for group in plan.request.interactions or () for name in group}
    return {*(positions[at] for at in telling[:room]), *(at for at in positions if numbers[at].name in named)}


def _named_pairs(plan: Plan, axes: Sequence[Axis]) -> list[Spline]:
    """An interaction with a date pairs each of its parts."""
    named = set(map(frozenset, plan.request.interactions or ()))
    wanted = [axis for axis in axes if any(plan.inputs[axis.input].name in group for group in named)]
    pairs = combinations(wanted, 2)
    return [pair for pair in pairs if frozenset(plan.inputs[axis.input].name for axis in pair) in named]


def _search(
    first: Trained, learnt: Sequence[Learnt], axes: Sequence[Axis], taken: Sequence[Spline]
) -> PairSearch:
    model = first.model
    sample = first.sample.first(_MOST_SEARCHED_SCORES // len(model.intercept))
    if len(axes) > MOST_AXES:
        importances = importance(model, sample.reading, sample.rows.weights)
        kept = sorted(axes, key=lambda axis: -importances[axis.input])[:MOST_AXES]
        axes = [axis for axis in axes if axis in kept]
    gradients, curvatures = first.derivatives(sample)
    dispersions = [[each.dispersion] for each in learnt]
    scale = learnt[0].score_scale
    gradients *= scale
    curvatures *= scale**2
    return PairSearch(
        model.encoder.inputs,
        axes,
        taken,
        sample.reading.cells,
        gradients / dispersions,
        curvatures / dispersions,
    )
