"""An active-set method finds the exact minimum of a quadratic under an L1 penalty.

Once the signs of the weights are known the minimum is one linear solve, so the method searches for the signs.
Unlike coordinate descent it does not slow down on correlated columns, and its zeros and digits are exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from models.arrays import Floats, Integers
from models.fitting.solvers.cholesky import damped_inverse

_MOST_ROUNDS = 500
_GRADIENT_ROUNDING = 1e-13  # A gradient under this share of its size at 0 is rounding.
_USUAL_ROUNDS = 10  # After more rounds than this, the rounding that large weights cause is allowed for too:
_WEIGHT_ROUNDING = 1e-15  # this share of their L1 norm.
_FEWEST_ENTERING = 10  # A round admits this many columns, or half as many as are active if that is more.
_LEAST_RIDGE = 1e-8  # Woodbury's identity divides by the ridge, so it needs this share of the diagonal.


@dataclass(frozen=True)
class Gram:
    """The quadratic's matrix is written out."""

    matrix: Floats

    def times(self, vector: Floats) -> Floats:
        return self.matrix @ vector

    def restrict(self, columns: Integers) -> "Gram":
        return Gram(self.matrix.take(columns, 0).take(columns, 1))

    def solve(self, ridge: Floats, vector: Floats) -> Floats:
        return damped_inverse(self.matrix, ridge)(vector)


@dataclass(frozen=True)
class LowRankGram:
    """The quadratic's matrix AAᵀ is kept as A, [columns, rows], because there are fewer rows than columns."""

    root: Floats

    def times(self, vector: Floats) -> Floats:
        used = np.flatnonzero(vector)
        return self.root @ (vector[used] @ self.root[used])

    def restrict(self, columns: Integers) -> "Quadratic":
        root = self.root[columns]
        return LowRankGram(root) if len(root) > 2 * root.shape[1] else Gram(root @ root.T)

    def solve(self, ridge: Floats, vector: Floats) -> Floats:
        """Woodbury's identity leaves only a [rows, rows] system to solve."""
        ridge = np.maximum(ridge, _LEAST_RIDGE * np.vecdot(self.root, self.root))
        scaled = self.root / ridge[:, None]
        return np.asarray(
            vector / ridge - scaled @ damped_inverse(self.root.T @ scaled, 1.0)(vector @ scaled)
        )


Quadratic: TypeAlias = Gram | LowRankGram


def l1_path(
    quadratic: Quadratic, linear: Floats, l1: Floats, l2: Floats, factors: Sequence[float], start: Floats
) -> tuple[Floats, list[bool]]:
    """`minimise_l1` is run with the penalties times each factor in turn."""
    thetas = np.empty((len(factors), len(start)))
    converged = [False] * len(factors)
    for index, factor in enumerate(factors):
        if index > 1:  # A path is straight until a weight enters or leaves, so its last stretch points ahead.
            ahead = (factor - factors[index - 1]) / (factors[index - 1] - factors[index - 2])
            guess = start + ahead * (start - thetas[index - 2])
            start = guess * (guess * start > 0)
        start, converged[index] = minimise_l1(quadratic, linear, factor * l1, factor * l2, start)
        thetas[index] = start
    return thetas, converged


def minimise_l1(
    quadratic: Quadratic, linear: Floats, l1: Floats, l2: Floats, start: Floats
) -> tuple[Floats, bool]:
    """The result is the θ that minimises θᵀQθ/2 - linear·θ + Σ l1·|θ| + Σ l2·θ²/2, and whether it does."""
    theta = start.copy()
    noise = _GRADIENT_ROUNDING * np.abs(linear).max(initial=0.0)
    for round_ in range(_MOST_ROUNDS):
        gradient = quadratic.times(theta) + l2 * theta - linear
        signs = np.sign(theta)
        inactive = theta == 0
        violation = np.abs(gradient + l1 * signs) - l1 * inactive
        if not (violation > noise).any():
            return theta, True
        if round_ > _USUAL_ROUNDS:
            noise = max(noise, _WEIGHT_ROUNDING * np.abs(theta).sum())
        (entering,) = (inactive & (violation > noise)).nonzero()
        most = max(_FEWEST_ENTERING, int(np.count_nonzero(theta)) // 2)
        if len(entering) > most:
            entering = entering[np.argpartition(violation[entering], -most)[-most:]]
        signs[entering] = -np.sign(gradient[entering])
        (active,) = signs.nonzero()
        l1_gradient = (l1 * signs)[active]
        theta[active] = _minimise_within_signs(
            quadratic.restrict(active),
            l2[active],
            theta[active],
            gradient[active] + l1_gradient,
            np.sign(l1_gradient),
        )
    return theta, False


def _minimise_within_signs(
    quadratic: Quadratic, l2: Floats, theta: Floats, gradient: Floats, signs: Floats
) -> Floats:
    """No weight may take the sign opposite to its own, and one that reaches 0 stays there."""
    result = np.zeros_like(theta)
    columns = np.arange(len(theta))
    while len(columns):
        step = -quadratic.solve(l2, gradient)
        crossing = signs * (theta + step) < 0
        if not crossing.any():
            result[columns] = theta + step
            break
        leaving = crossing & (theta == 0)
        if not leaving.any():
            moved = _projected_step(quadratic, l2, theta, gradient, step, np.flatnonzero(crossing))
            gradient = gradient + quadratic.times(moved - theta) + l2 * (moved - theta)
            theta = moved
            leaving = crossing & (moved == 0)
        stay = np.flatnonzero(~leaving)
        quadratic = quadratic.restrict(stay)
        columns = columns[stay]
        l2 = l2[stay]
        theta = theta[stay]
        gradient = gradient[stay]
        signs = signs[stay]
    return result


def _projected_step(
    quadratic: Quadratic, l2: Floats, theta: Floats, gradient: Floats, step: Floats, crossing: Integers
) -> Floats:
    """θ follows the step past as many zeros as still lowers the objective. The first zero always does."""
    lengths = -theta[crossing] / step[crossing]
    order = np.argsort(lengths)
    count = len(order)
    while True:
        moved: Floats = theta + lengths[order[count - 1]] * step
        moved[crossing[order[:count]]] = 0.0
        change = moved - theta
        if count == 1 or change @ (gradient + 0.5 * (quadratic.times(change) + l2 * change)) < 0:
            return moved
        count //= 2
