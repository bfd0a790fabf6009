"""Where several answers reach the same objective, picks one by rule, so that rounding does not."""

from itertools import pairwise

import numpy as np

from models.arrays import Floats
from models.fitting.objective.problem import Problem, Split, reference_columns


def break_ties(problem: Problem, split: Split, theta: Floats) -> Floats:
    """θ, or a stack of them, after the shifts of levels and classes that no fitted row's prediction sees."""
    spec, theta = problem.spec, theta.copy()
    outputs = np.flatnonzero(split.free.any(axis=1))
    if len(split.pinned):  # A pinned reference goes back to 0, and the others move to make up for it.
        references = theta[..., reference_columns(spec, problem.frame.terms)]
        theta[..., 1 + problem.frame.terms :] -= np.repeat(references, spec.levels, axis=-1)
        theta[..., 0] += references.sum(axis=-1)
        return theta - theta[..., [spec.reference_class], :] if spec.family == "softmax" else theta
    if not spec.penalised or not len(outputs):
        return theta
    chosen, used = theta[..., outputs, :], split.free[outputs[0]]
    # An elastic net's optimum is unique, and curved enough that the solvers find it.
    best_shift = {0.0: _mean, 1.0: _sparsest_shift}.get(spec.l1_share)
    if best_shift and spec.fit_intercept:
        for first, end in pairwise(1 + problem.frame.terms + np.cumsum((0, *spec.levels))):
            levels = first + np.flatnonzero(used[first:end])
            shift = best_shift(chosen[..., levels])
            chosen[..., levels] -= shift[..., None]
            chosen[..., 0] += shift
    if best_shift and spec.family == "softmax":
        chosen[..., 1:] -= best_shift(chosen[..., 1:].swapaxes(-1, -2))[..., None, :]
    if spec.fit_intercept and spec.family == "softmax":  # Stored intercepts sum to 0, as scikit-learn's do.
        chosen[..., 0] -= problem.frame.stored(chosen)[..., 0].mean(axis=-1, keepdims=True)
    theta[..., outputs, :] = chosen
    return theta


def _mean(weights: Floats) -> Floats:
    return np.asarray(weights.mean(axis=-1))


def _sparsest_shift(weights: Floats) -> Floats:
    """Any shift between the two middle weights has the same L1 norm. This one zeroes the earlier of them."""
    count = weights.shape[-1]
    if count % 2:
        return np.zeros(weights.shape[:-1])
    middle = np.argsort(weights, axis=-1)[..., count // 2 - 1 : count // 2 + 1].min(axis=-1, keepdims=True)
    return np.take_along_axis(weights, middle, axis=-1)[..., 0]
