"""Shifting all levels of a category, or all classes, changes no prediction. These rules pick the shift."""

from itertools import pairwise

import numpy as np

from models.arrays import Floats
from models.fitting.objective.problem import Problem, Split, reference_columns


def break_ties(problem: Problem, split: Split, theta: Floats) -> Floats:
    """θ, or a stack of them, shifted by rule, so that rounding does not choose among equal answers."""
    spec, theta = problem.spec, theta.copy()
    if len(split.pinned):  # A pinned reference goes back to 0, and the others move to make up for it.
        references = theta[..., reference_columns(spec, problem.frame.terms)]
        theta[..., split.head :] -= np.repeat(references, spec.levels, axis=-1)
        theta[..., 0] += references.sum(axis=-1)
        return theta - theta[..., [spec.reference_class], :] if spec.family == "softmax" else theta
    outputs = np.flatnonzero(split.free.any(axis=1))
    if not spec.penalised or not len(outputs):
        return theta
    # An elastic net's optimum is unique, and curved enough that the solvers find it.
    if spec.ridged:
        balance(split, theta)
    elif spec.l1_share == 1:
        theta[..., outputs, :] = _sparsest(split, theta[..., outputs, :])
    if spec.fit_intercept and spec.family == "softmax":  # Stored intercepts sum to 0, as scikit-learn's do.
        theta[..., outputs, 0] -= problem.frame.stored(theta)[..., outputs, 0].mean(axis=-1, keepdims=True)
    return theta


def balance(split: Split, theta: Floats) -> None:
    """Shift to the least L2 norm, at which each category's levels and each column's classes sum to 0."""
    if split.levels and split.free[:, 0].any():
        levels, free = theta[..., split.head :], split.free[:, split.head :]
        firsts = np.cumsum((0, *split.levels[:-1]))
        means = np.add.reduceat(levels, firsts, axis=-1) / np.maximum(
            np.add.reduceat(free, firsts, axis=1), 1
        )
        levels -= means.repeat(split.levels, axis=-1) * free
        theta[..., 0] += means.sum(axis=-1)
    if len(split.free) > 1:
        theta -= (
            split.free
            * (theta * split.free).sum(axis=-2, keepdims=True)
            / np.maximum(split.free.sum(axis=0), 1)
        )


def _sparsest(split: Split, theta: Floats) -> Floats:
    used = np.logical_or.reduce(split.free)
    for first, end in pairwise(split.head + np.cumsum((0, *split.levels))) if used[0] else ():
        levels = first + np.flatnonzero(used[first:end])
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
