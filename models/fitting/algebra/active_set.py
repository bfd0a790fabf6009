"""The exact minimum of a quadratic under an L1 penalty, by an active-set method.

Once the signs of the weights are known the minimum is one linear solve, so the method searches for the signs.
Unlike coordinate descent it does not slow down on correlated columns, and its zeros and digits are exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from models.arrays import Floats, Integers
from models.fitting.algebra.cholesky import damped_inverse

_MOST_ROUNDS = 500


@dataclass(frozen=True)
class Gram:
    """The quadratic's matrix, written out."""

    matrix: Floats

    def times(self, vector: Floats) -> Floats:
        return self.matrix @ vector

    def restrict(self, columns: Integers) -> "Gram":
        return Gram(self.matrix.take(columns, 0).take(columns, 1))

    def solve(self, ridge: Floats, vector: Floats) -> Floats:
        return damped_inverse(self.matrix, ridge)(vector)


@dataclass(frozen=True)
class Wide:
    """The matrix AAᵀ, kept as A [columns, rows] because there are fewer rows than columns."""

    root: Floats

    def times(self, vector: Floats) -> Floats:
        used = np.flatnonzero(vector)
        return self.root @ (vector[used] @ self.root[used])

    def restrict(self, columns: Integers) -> "Quadratic":
        root = self.root[columns]
        return Wide(root) if len(root) > 2 * root.shape[1] else Gram(root @ root.T)

    def solve(self, ridge: Floats, vector: Floats) -> Floats:
        """By Woodbury's identity."""
        ridge = np.maximum(ridge, 1e-8 * np.einsum("ij,ij->i", self.root, self.root))
        scaled = self.root / ridge[:, None]
        inner = Gram(self.root.T @ scaled).solve(np.ones(self.root.shape[1]), vector @ scaled)
        return np.asarray(vector / ridge - scaled @ inner)


Quadratic: TypeAlias = Gram | Wide


def sparse_path(
    quadratic: Quadratic, linear: Floats, l1: Floats, l2: Floats, rates: Sequence[float], start: Floats
) -> tuple[Floats, list[bool]]:
    """`minimise` with the penalties times each rate in turn, and whether each minimum was reached."""
    thetas, reached = np.empty((len(rates), len(start))), []
    for index, rate in enumerate(rates):
        if index > 1:  # A path is straight until a weight enters or leaves, so its last stretch points ahead.
            ahead = (rate - rates[index - 1]) / (rates[index - 1] - rates[index - 2])
            guess = start + ahead * (start - thetas[index - 2])
            start = guess * (guess * start > 0)
        start, exact = minimise(quadratic, linear, rate * l1, rate * l2, start)
        thetas[index] = start
        reached.append(exact)
    return thetas, reached


def minimise(
    quadratic: Quadratic, linear: Floats, l1: Floats, l2: Floats, start: Floats
) -> tuple[Floats, bool]:
    """argmin θᵀQθ/2 - linear·θ + Σ l1·|θ| + Σ l2·θ²/2, and whether it was reached."""
    theta = start.copy()
    noise = 1e-13 * np.abs(linear).max(initial=0.0)
    for round_ in range(_MOST_ROUNDS):
        gradient = quadratic.times(theta) + l2 * theta - linear
        signs, unused = np.sign(theta), theta == 0
        excess = np.abs(gradient + l1 * signs) - l1 * unused
        if not (excess > noise).any():
            return theta, True
        if round_ > 10:  # Rounding grows with the weights, which collinear columns make large.
            noise = max(noise, 1e-15 * np.abs(theta).sum())
        (entering,) = (unused & (excess > noise)).nonzero()
        most = max(10, (len(theta) - int(np.count_nonzero(unused))) // 2)
        if len(entering) > most:
            entering = entering[np.argpartition(excess[entering], -most)[-most:]]
        signs[entering] = -np.sign(gradient[entering])
        (active,) = signs.nonzero()
        pull, local = (l1 * signs)[active], quadratic.restrict(active)
        theta[active] = _descend(local, l2[active], theta[active], gradient[active] + pull, np.sign(pull))
    return theta, False


def _descend(quadratic: Quadratic, l2: Floats, theta: Floats, slope: Floats, signs: Floats) -> Floats:
    """Minimise while no weight takes the sign opposite to its own; one that reaches 0 stays there."""
    result, columns = np.zeros_like(theta), np.arange(len(theta))
    while len(columns):
        step = -quadratic.solve(l2, slope)
        crossing = signs * (theta + step) < 0
        if not crossing.any():
            result[columns] = theta + step
            break
        leaving = crossing & (theta == 0)
        if not leaving.any():
            moved = _clipped_move(quadratic, l2, theta, slope, step, np.flatnonzero(crossing))
            slope = slope + quadratic.times(moved - theta) + l2 * (moved - theta)
            theta, leaving = moved, crossing & (moved == 0)
        stay = np.flatnonzero(~leaving)
        quadratic = quadratic.restrict(stay)
        columns, l2, theta, slope, signs = columns[stay], l2[stay], theta[stay], slope[stay], signs[stay]
    return result


def _clipped_move(
    quadratic: Quadratic, l2: Floats, theta: Floats, slope: Floats, step: Floats, crossing: Integers
) -> Floats:
    """Follow the step past as many zeros as still lowers the objective. The first zero always does."""
    reaches = -theta[crossing] / step[crossing]
    order = np.argsort(reaches)
    count = len(order)
    while True:
        moved: Floats = theta + reaches[order[count - 1]] * step
        moved[crossing[order[:count]]] = 0.0
        change = moved - theta
        if count == 1 or change @ (slope + 0.5 * (quadratic.times(change) + l2 * change)) < 0:
            return moved
        count //= 2
