"""Shifting all levels of a category, or all classes, changes no prediction. These rules pick the shift."""

import numpy as np

from models.arrays import Floats
from models.fitting.problem import FitProblem, Subproblem


def identified(problem: FitProblem, subproblem: Subproblem, theta: Floats) -> Floats:
    """θ, or a stack of them, is shifted by rule, so that rounding does not choose among equal answers."""
    spec = problem.spec
    theta = theta.copy()
    if len(subproblem.pinned_levels):  # A pinned reference goes back to 0, and the others make up for it.
        references = theta[..., subproblem.first_level + spec.reference_places]
        theta[..., subproblem.first_level :] -= np.repeat(references, spec.levels, axis=-1)
        theta[..., 0] += references.sum(axis=-1)
        return theta - theta[..., [spec.reference_class], :] if spec.family.coupled_outputs else theta
    outputs = np.flatnonzero(subproblem.free.any(axis=1))
    if not spec.penalised or not len(outputs):
        return theta
    # An elastic net needs no rule: its optimum is unique, and curved enough that the solvers find it.
    if spec.is_ridge:
        shift_to_least_norm(subproblem, theta)
    elif spec.penalty.l1_ratio == 1:
        theta[..., outputs, :] = _sparsest(subproblem, theta[..., outputs, :])
    if spec.fit_intercept and spec.family.coupled_outputs:  # Intercepts sum to 0, as scikit-learn's do.
        intercepts = problem.standardisation.stored_weights(theta)[..., outputs, 0]
        theta[..., outputs, 0] -= intercepts.mean(axis=-1, keepdims=True)
    return theta


def shift_to_least_norm(subproblem: Subproblem, theta: Floats) -> None:
    """θ is changed in place, so that each category's levels and each column's classes sum to 0."""
    spec = subproblem.spec
    free = subproblem.free
    if spec.levels and free[:, 0].any():
        levels = theta[..., subproblem.first_level :]
        free_levels = free[:, subproblem.first_level :]
        counts = np.add.reduceat(free_levels, spec.category_starts, axis=1)
        means = np.add.reduceat(levels, spec.category_starts, axis=-1) / np.maximum(counts, 1)
        levels -= means.repeat(spec.levels, axis=-1) * free_levels
        theta[..., 0] += means.sum(axis=-1)
    if spec.family.coupled_outputs:
        theta -= free * ((theta * free).sum(axis=-2, keepdims=True) / np.maximum(free.sum(axis=0), 1))


def _sparsest(subproblem: Subproblem, theta: Floats) -> Floats:
    spec = subproblem.spec
    used = np.logical_or.reduce(subproblem.free)
    if used[0]:
        for first, count in zip(subproblem.first_level + spec.category_starts, spec.levels, strict=True):
            levels = first + np.flatnonzero(used[first : first + count])
            shift = _sparsest_shift(theta[..., levels])
            theta[..., levels] -= shift[..., None]
            theta[..., 0] += shift
    theta[..., 1:] -= _sparsest_shift(theta[..., 1:].swapaxes(-1, -2))[..., None, :]
    return theta


def _sparsest_shift(weights: Floats) -> Floats:
    """Any shift between the two middle weights has the same L1 norm. This one zeroes the earlier of them."""
    count = weights.shape[-1]
    if count % 2:
        return np.zeros(weights.shape[:-1])
    middle = np.argsort(weights, axis=-1)[..., count // 2 - 1 : count // 2 + 1].min(axis=-1, keepdims=True)
    return np.take_along_axis(weights, middle, axis=-1)[..., 0]
