"""Wins back the digits that the normal equations lose, by going back to the rows.

`sharpened` gives a factor as good as a QR decomposition's, and `refine` a solution as good as the data allow.
Extra precision comes from splitting each float in two so that BLAS multiplies the large parts without error.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from models.arrays import Floats
from models.fitting.algebra.cholesky import Factor
from models.fitting.objective.frame import Frame
from models.fitting.objective.problem import Problem, Split
from models.fitting.rows.passes import Chunk, Rows

DOUBTFUL = 1e-8
"""A Gram matrix gives too few digits of a column that the others explain to within this share."""


def sharpened(problem: Problem, split: Split, factor: Factor, ridge: Floats) -> Factor:
    """Measure what is left of each column that `factor` set aside, and keep those that are not noise."""
    free, null = split.free[0], factor.null_space()
    if not null.size:
        return factor
    relations = np.zeros((null.shape[1], len(free)))
    relations[:, free] = null.T
    cross, leftover = problem.rows.total(partial(_leftovers, relations, split))
    cross = cross[:, free].T / split.weight + ridge[:, None] * null
    explained = factor.divide(cross[factor.kept], transposed=True)
    leftover = leftover / split.weight + (null.T * ridge) @ null - explained.T @ explained
    rounding = np.finfo(float).eps * (1 + np.abs(problem.frame.centre / problem.frame.spread))
    rest = Factor.of(leftover, 1.0, np.maximum(2 * np.abs(relations) @ rounding, 1e-11))
    upper = np.zeros((factor.rank + rest.rank, len(factor.order)), order="F")
    upper[: factor.rank, : factor.rank] = factor.upper[:, : factor.rank]
    upper[: factor.rank, factor.rank :] = (factor.upper[:, factor.rank :] + explained)[:, rest.order]
    upper[factor.rank :, factor.rank :] = rest.upper
    return Factor(upper, np.concatenate((factor.kept, factor.order[factor.rank :][rest.order])))


def refine(
    raw: Rows, frame: Frame, split: Split, factor: Factor, ridge: Floats, theta: Floats
) -> tuple[Floats, Floats, float]:
    """θ [1 + columns], the correction that is too fine to add to it, and the sum of squared residuals."""
    free, step, previous = split.free[0], np.zeros_like(theta), np.inf
    for _ in range(8):
        theta = theta + step
        parts, squares = raw.total(partial(_residual_sums, frame, theta, split))
        pull = np.array([math.fsum(column) for column in np.concatenate(parts).T])[free] / split.weight
        step[free] = factor.least_norm(factor.solve(pull - ridge * theta[free]), split.units[free])
        size, explained = np.abs(step).max(), split.weight * float(pull @ step[free])
        if size > previous / 2 or (size <= 1e-11 * np.abs(theta).max() and explained <= 1e-3 * squares):
            break
        previous = size
    return theta, step, max(squares - explained, 0.0)


def _leftovers(relations: Floats, split: Split, chunk: Chunk) -> tuple[Floats, Floats]:
    design = chunk.design.centred()
    left = design.scores(relations)
    weighted = left * split.weights(chunk)
    return design.sums(weighted), weighted @ left.T


def _residual_sums(frame: Frame, theta: Floats, split: Split, chunk: Chunk) -> tuple[list[Floats], float]:
    """Zᵀwr as parts to be added exactly, and rᵀwr, for a chunk in the user's units."""
    dense, centre, spread = chunk.design.dense, frame.centre[frame.dense], frame.spread[frame.dense]
    bits = (53 - max(len(dense), len(theta)).bit_length()) // 2  # So that sums of products fit a float.
    reach = (np.maximum(dense.max(axis=0) - centre, centre - dense.min(axis=0)) / spread).max(initial=1.0)
    steps = np.ldexp(1.0, bits - np.frexp(reach)[1])
    # Each centred term, in this many steps to its spread, as a whole number and a fraction.
    fractions, centre = dense * (steps / spread), centre * (steps / spread)
    wholes = np.rint(fractions)
    fractions -= wholes
    fractions -= centre - np.rint(centre)
    wholes -= np.rint(centre)
    large = replace(chunk.design, dense=wholes, spread=np.full(len(spread), steps))

    rough = _coarse(theta, bits)
    exact, small = large.scores(np.array([rough, theta - rough]))
    target, target_error = _two_sum(chunk.target[0].astype(float), np.float64(-frame.offset))
    residuals, error = _two_sum(target, -exact)
    residuals, error = _two_sum(
        residuals, error + target_error - small - fractions @ theta[frame.dense] / steps
    )

    weights = split.weights(chunk)
    weighted = weights * residuals
    rough = _coarse(weighted, bits)
    parts = large.sums(np.array([rough, weighted - rough + weights * error]))
    parts[1, frame.dense] += weighted @ fractions / steps
    return [parts], float(weighted @ residuals)


def _coarse(values: Floats, bits: int) -> Floats:
    """Values rounded to a grid this many bits below the largest."""
    pivot = np.ldexp(1.5, np.frexp(np.abs(values).max())[1] + 52 - bits)
    rounded: Floats = values + pivot
    rounded -= pivot
    return rounded


def _two_sum(left: Floats, right: Floats | np.float64) -> tuple[Floats, Floats]:
    """A rounded sum and its exact error, by Knuth's method."""
    total = left + right
    part = total - left
    return total, (left - (total - part)) + (right - part)
