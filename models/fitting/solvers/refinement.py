"""Iterative refinement wins back the digits that the normal equations lose, by going back to the rows.

Extra precision comes from splitting each float in two, so that BLAS multiplies the large parts without error.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from models.arrays import Floats
from models.fitting.data.chunks import Chunk
from models.fitting.data.passes import TrainingData
from models.fitting.problem import FitProblem, Subproblem
from models.fitting.solvers.cholesky import PivotedCholesky
from models.fitting.standardisation import Standardisation

_MANTISSA_BITS = 53
_LEAST_RESIDUAL = 1e-11  # A standardised column that the others explain more closely than this is aliased.
_MOST_ROUNDS = 8
_STEP_TOLERANCE = 1e-11  # A step under this share of θ leaves an error that is beyond θ's last digit.
_SQUARES_TOLERANCE = 1e-3  # A step that explains more of the squared residuals would blur their sum.


def remeasure_aliased(
    problem: FitProblem, subproblem: Subproblem, factor: PivotedCholesky, ridge: Floats
) -> PivotedCholesky:
    """One pass measures what is left of each aliased column, and keeps those that are more than rounding.

    The new factor is as good as that of a QR decomposition.
    """
    null = factor.null_space()
    if not null.size:
        return factor
    relations = subproblem.as_thetas(null.T)[:, 0]
    cross, residual_gram = problem.data.total(partial(_relation_sums, relations, subproblem))
    cross = cross[:, subproblem.free[0]].T / subproblem.weight + ridge[:, None] * null
    explained = factor.solve_triangle(cross[factor.kept], transposed=True)
    residual_gram = residual_gram / subproblem.weight + (null.T * ridge) @ null - explained.T @ explained
    standard = problem.standardisation
    rounding = np.finfo(float).eps * (1 + np.abs(standard.centre / standard.spread))
    noise = np.maximum(2 * np.abs(relations) @ rounding, _LEAST_RESIDUAL)
    rest = PivotedCholesky.of(residual_gram, tolerance=1.0, norms=noise)

    rank = factor.rank
    upper = np.zeros((rank + rest.rank, len(factor.order)), order="F")
    upper[:rank, :rank] = factor.upper[:, :rank]
    upper[:rank, rank:] = (factor.upper[:, rank:] + explained)[:, rest.order]
    upper[rank:, rank:] = rest.upper
    return PivotedCholesky(upper, np.concatenate((factor.kept, factor.order[rank:][rest.order])))


def refine(
    raw: TrainingData,
    standard: Standardisation,
    subproblem: Subproblem,
    factor: PivotedCholesky,
    ridge: Floats,
    theta: Floats,
) -> tuple[Floats, Floats, float]:
    """The results are the [width] θ, a correction too fine to add to it, and the sum of squared residuals."""
    free = subproblem.free[0]
    step = np.zeros_like(theta)
    previous_size = np.inf
    for _ in range(_MOST_ROUNDS):
        theta = theta + step
        parts, squares = raw.total(partial(_residual_sums, standard, theta, subproblem))
        descent = np.array([math.fsum(part) for part in np.concatenate(parts).T])[free] / subproblem.weight
        step[free] = factor.least_norm(factor.solve(descent - ridge * theta[free]), subproblem.units[free])
        size = np.abs(step).max()
        explained = subproblem.weight * float(descent @ step[free])
        is_exact = size <= _STEP_TOLERANCE * np.abs(theta).max() and explained <= _SQUARES_TOLERANCE * squares
        if is_exact or size > previous_size / 2:
            break
        previous_size = size
    return theta, step, max(squares - explained, 0.0)


def _relation_sums(relations: Floats, subproblem: Subproblem, chunk: Chunk) -> tuple[Floats, Floats]:
    design = chunk.design.centred()
    residuals = design.scores(relations)
    weighted = residuals * subproblem.row_weights(chunk)
    return design.sums(weighted), weighted @ residuals.T


def _residual_sums(
    standard: Standardisation, theta: Floats, subproblem: Subproblem, chunk: Chunk
) -> tuple[list[Floats], float]:
    """A chunk in the user's units gives Zᵀwr, as parts to be added exactly, and rᵀwr."""
    dense = chunk.design.dense
    centre = standard.centre[standard.dense]
    spread = standard.spread[standard.dense]
    bits = (_MANTISSA_BITS - max(len(dense), len(theta)).bit_length()) // 2  # Sums of products then fit.
    largest = (np.maximum(dense.max(axis=0) - centre, centre - dense.min(axis=0)) / spread).max(initial=1.0)
    grid = np.ldexp(1.0, bits - np.frexp(largest)[1])
    # Each centred term, counted in 1/grid of its spread, is split into a whole number and a fraction.
    fractions = dense * (grid / spread)
    centre = centre * (grid / spread)
    wholes = np.rint(fractions)
    fractions -= wholes
    fractions -= centre - np.rint(centre)
    wholes -= np.rint(centre)
    coarse_design = replace(chunk.design, dense=wholes, spread=np.full(len(spread), grid))

    coarse_theta = _round_to_bits(theta, bits)
    exact, small = coarse_design.scores(np.array([coarse_theta, theta - coarse_theta]))
    target, target_error = _two_sum(chunk.target[0].astype(float), np.float64(-standard.target_centre))
    residuals, error = _two_sum(target, -exact)
    correction = error + target_error - small - fractions @ theta[standard.dense] / grid
    residuals, error = _two_sum(residuals, correction)

    weights = subproblem.row_weights(chunk)
    weighted = weights * residuals
    coarse = _round_to_bits(weighted, bits)
    parts = coarse_design.sums(np.array([coarse, weighted - coarse + weights * error]))
    parts[1, standard.dense] += weighted @ fractions / grid
    return [parts], float(weighted @ residuals)


def _round_to_bits(values: Floats, bits: int) -> Floats:
    """The values are rounded to a grid this many bits below the largest of them."""
    pivot = np.ldexp(1.5, np.frexp(np.abs(values).max())[1] + _MANTISSA_BITS - 1 - bits)
    rounded: Floats = values + pivot
    rounded -= pivot
    return rounded


def _two_sum(left: Floats, right: Floats | np.float64) -> tuple[Floats, Floats]:
    """Knuth's method gives a rounded sum and its exact error."""
    total = left + right
    part = total - left
    return total, (left - (total - part)) + (right - part)
