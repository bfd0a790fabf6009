"""An additive model is fitted with its penalties learnt from the rows, with no search over a grid."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from models.additive.learner import Learner
from models.additive.prior import Prior
from models.arrays import Floats
from models.fitting.data.blocks import BlockSource
from models.fitting.data.moments import fold_moments
from models.fitting.data.passes import training_data
from models.fitting.penalties import ColumnPenalty
from models.fitting.problem import FitProblem, Subproblem
from models.fitting.report import report
from models.fitting.result import Fit
from models.fitting.solvers.base import Solution, Solved
from models.fitting.solvers.evaluation import Evaluating, run_together
from models.fitting.specification import Specification

FOLDS_AT_ONCE = 5
"""This many folds share their passes over the rows. Each holds a factor of the Hessian meanwhile."""
_FOLD_UPDATES = 3
"""A fold starts its variances afresh, and this many updates bring them near enough to score it."""
# The log-likelihood is brought this near its best. Only the fit on all rows is stored.
_TOLERANCE = 1e-6
_FOLD_TOLERANCE = 1e-2


@dataclass(frozen=True)
class Learnt:
    """A fit of one label leaves this for the next fit to start from. Each array is by coordinate."""

    places: dict[Hashable, slice]
    coordinates: Floats
    factors: Floats
    penalty: ColumnPenalty
    degrees_of_freedom: float
    dispersion: float
    score_scale: float

    @classmethod
    def by(cls, learner: Learner) -> "Learnt":
        return cls(
            learner.prior.places,
            learner.current.theta,
            learner.factors,
            learner.penalty,
            learner.degrees_of_freedom,
            learner.dispersion,
            learner.problem.score_scale,
        )


def fit_additive(
    source: BlockSource,
    spec: Specification,
    prior: Prior,
    earlier: Sequence[Learnt] = (),
    on_pass: Callable[[], None] = lambda: None,
) -> tuple[Fit, list[Learnt]]:
    solutions = []
    learnt = []
    with training_data(source, spec, on_pass) as data:
        problem = FitProblem.of(data, fold_moments(data, products_up_to=0))
        for label, subproblem in enumerate(problem.full_fits):
            full = Learner(problem, subproblem, prior)
            solutions += run_together(problem, [_fit_all_rows(full, earlier[label] if earlier else None)])
            folds = [each for each in problem.subproblems if each.label == label and each is not subproblem]
            for first in range(0, len(folds), FOLDS_AT_ONCE):
                solutions += _fit_folds(full, folds[first : first + FOLDS_AT_ONCE])
            learnt.append(Learnt.by(full))
        return report(problem, Solved(solutions, collinear=()), None, None), learnt


def _fit_all_rows(learner: Learner, earlier: Learnt | None) -> Evaluating[Solution]:
    coordinates = np.zeros((len(learner.subproblem.free), learner.factors.shape[1]))
    if earlier:
        for key, there in earlier.places.items():
            here = learner.prior.places[key]
            coordinates[:, here] = earlier.coordinates[:, there]
            learner.factors[:, here] = earlier.factors[:, there]
    yield from learner.start(coordinates)
    if earlier and earlier.places == learner.prior.places:  # Only the folds are new, so the model stays.
        learner.adopt(earlier.penalty, earlier.degrees_of_freedom)
    else:
        yield from learner.learn()
    converged = yield from learner.converge(_TOLERANCE)
    return Solution("additive", learner.theta, 0.0, converged, tuple(learner.history))


def _fit_folds(full: Learner, folds: Sequence[Subproblem]) -> list[Solution]:
    """Each fold learns the variances again, or they would leak its held-out outcomes into its scores."""
    problem = full.problem
    learners = list(map(full.for_fold, folds))
    run_together(problem, [learner.start(full.current.theta) for learner in learners])
    problem.data.map_on_threads(lambda learner: learner.update_variances(_FOLD_UPDATES), learners)
    converged = run_together(problem, [learner.converge(_FOLD_TOLERANCE) for learner in learners])
    return [
        Solution("additive", each.theta, 0.0, flag) for each, flag in zip(learners, converged, strict=True)
    ]
