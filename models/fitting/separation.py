"""Classes are separated if the loss keeps falling along some direction. No unpenalised optimum exists."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from models.arrays import Floats
from models.fitting.data.chunks import Chunk
from models.fitting.problem import FitProblem, Subproblem
from models.fitting.solvers.cholesky import PivotedCholesky

_CERTAIN_SCORE = 30.0  # Beyond this score a row has no loss left to lose.
_VISIBLE_MOVEMENT = 1e-4  # A direction counts if its squared changes of score sum to this much,
_ALIASED_MOVEMENT = 1e-9  # and to this share of what they would be if no columns cancelled.
_NAMED_GROWTH = 0.1  # A column is named if its weight grows at this share of the quickest one's pace.


def with_pure_levels_pinned(problem: FitProblem) -> FitProblem:
    """A level that lacks a class is separation known in advance, and often there are thousands of them."""
    spec = problem.spec
    if not (spec.may_separate and spec.family.classes and spec.levels and spec.fit_intercept):
        return problem
    totals = problem.data.total(partial(_class_totals_by_level, problem.subproblems))
    return replace(problem, subproblems=tuple(map(_pinned, problem.subproblems, totals)))


def flat_direction(
    subproblem: Subproblem, information: PivotedCholesky, gradient: Floats, gram: Floats
) -> Floats | None:
    """The result is a direction that still moves some rows' scores where the loss has gone flat, if any.

    A solver may take such a plateau for the optimum. The candidates are Newton's next step and the null space
    of the information.
    """
    candidates = np.vstack((information.solve(gradient[subproblem.free]), information.null_space().T))
    directions = subproblem.as_thetas(candidates)
    directions /= np.abs(directions).max(axis=(1, 2), keepdims=True, initial=1.0)  # Squares must be finite.
    movement = ((directions @ gram) * directions).sum(axis=(1, 2))
    least = np.maximum(
        _ALIASED_MOVEMENT * (directions**2 @ gram.diagonal()).sum(axis=1),
        _VISIBLE_MOVEMENT * subproblem.weight / subproblem.rows,
    )
    return directions[np.argmax(movement / least)] if (movement > least).any() else None


def separating_columns(problem: FitProblem, divergences: Sequence[Floats | None]) -> tuple[int, ...]:
    """These are the pinned levels, and the columns that lead any label's direction of divergence."""
    columns = {column for subproblem in problem.full_fits for column in subproblem.pinned_levels.tolist()}
    for direction in divergences:
        if direction is not None:
            growth = np.abs(direction[:, 1:]).max(axis=0)
            columns.update(np.flatnonzero(growth > _NAMED_GROWTH * growth.max(initial=0.0)).tolist())
    return tuple(sorted(columns))


def _class_totals_by_level(subproblems: Sequence[Subproblem], chunk: Chunk) -> tuple[Floats, ...]:
    members = chunk.target[:, None] == np.arange(subproblems[0].spec.family.classes)[:, None]
    sums = (chunk.design.sparse_sums(each.row_weights(chunk) * members[each.label]) for each in subproblems)
    return tuple(each[:, subproblems[0].spec.basis_terms :] for each in sums)


def _pinned(subproblem: Subproblem, totals: Floats) -> Subproblem:
    """`totals` are the weights of the [classes, levels]."""
    seen = totals > 0
    lacking = ~seen & seen.any(axis=0) & seen.any(axis=1, keepdims=True)
    levels = slice(subproblem.first_level, None)
    null_theta = subproblem.null_theta.copy()
    free = subproblem.free.copy()
    if subproblem.spec.family.coupled_outputs:
        null_theta[:, levels] -= _CERTAIN_SCORE * lacking
        free[:, levels] &= seen & (seen.sum(axis=0) > 1)
    else:
        null_theta[:, levels] += _CERTAIN_SCORE * (lacking[0] * 1.0 - lacking[1])
        free[:, levels] &= seen.all(axis=0)
    return replace(subproblem, null_theta=null_theta, free=free)
