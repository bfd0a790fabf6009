"""Separation: without a penalty, a direction that only ever improves the fit has no best weight."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from models.arrays import Floats, Integers
from models.fitting.algebra.cholesky import Factor
from models.fitting.objective.problem import Problem, Split
from models.fitting.rows.passes import Chunk

_CERTAIN = 30.0  # A score beyond which a row has no more loss to lose.


def with_pure_levels_pinned(problem: Problem) -> Problem:
    """A level that lacks a class is separation known in advance, and often there are thousands of them."""
    spec = problem.spec
    if spec.penalised or spec.family == "squared" or not (spec.levels and spec.fit_intercept):
        return problem
    totals = problem.rows.total(partial(_class_totals, problem.moments.classes.shape[1], problem.splits))
    splits = (_pinned(problem, *each) for each in zip(problem.splits, totals, strict=True))
    return replace(problem, splits=tuple(splits))


def escape_from(
    information: Factor, gradient: Floats, gram: Floats, split: Split, columns: Integers
) -> Floats | None:
    """A direction that moves some rows' scores while the loss, gone flat there, no longer tells.

    A solver that overshoots may land on such a plateau and take it for the optimum.
    """
    directions = np.zeros((1 + len(information.order) - information.rank, *split.free.shape))
    directions[:, split.free] = np.vstack(
        (information.solve(gradient[split.free]), information.null_space().T)
    )
    directions /= np.abs(directions).max(axis=(1, 2), keepdims=True, initial=1.0)  # Lest squares overflow.
    used = directions[..., columns]
    movement = ((used @ gram) * used).sum(axis=(1, 2))
    least = np.maximum(1e-9 * (used**2 @ gram.diagonal()).sum(axis=1), 1e-4 * split.weight / split.rows)
    return directions[np.argmax(movement / least)] if (movement > least).any() else None


def _class_totals(classes: int, splits: Sequence[Split], chunk: Chunk) -> tuple[Floats, ...]:
    levels = chunk.design.select(np.r_[0, chunk.design.head : chunk.design.width])
    members = chunk.target[:, None] == np.arange(classes)[:, None]
    return tuple(levels.sums(split.weights(chunk) * members[split.label]) for split in splits)


def _pinned(problem: Problem, split: Split, totals: Floats) -> Split:
    seen, head = totals[:, 1:] > 0, split.head
    lacking = ~seen & seen.any(axis=0) & (totals[:, :1] > 0)
    start, free = split.start.copy(), split.free.copy()
    if problem.spec.family == "softmax":
        start[:, head:] -= _CERTAIN * lacking
        free[:, head:] &= seen & (seen.sum(axis=0) > 1)
    else:
        start[:, head:] += _CERTAIN * (lacking[0] * 1.0 - lacking[1])
        free[:, head:] &= seen.all(axis=0)
    return replace(split, start=start, free=free)
