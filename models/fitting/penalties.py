"""The penalty is λ(ρ‖w‖₁ + (1 - ρ)‖w‖²/2), where ρ is `l1_ratio`. It is added to the mean loss."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from models.arrays import Floats

Strength: TypeAlias = float | tuple[float, ...] | Literal["auto", "learnt"]


@dataclass(frozen=True)
class Penalty:
    """This is the penalty as a user states it. The default is no penalty."""

    strength: Strength = 0.0
    """Cross-validation chooses among several strengths, or among its own under "auto".

    Under "learnt", `models.additive` finds a strength for each group of weights.
    """
    l1_ratio: float = 0.0
    convention: Literal["alpha", "ridge_alpha", "C"] = "alpha"
    """The strength is read as scikit-learn reads it in `ElasticNet`, `Ridge` or `LogisticRegression`."""

    @property
    def is_zero(self) -> bool:
        nothing = math.inf if self.convention == "C" else 0.0
        return self.strength in (nothing, (nothing,))

    def to_lambda(self, strength: float, total_weight: float) -> float:
        if self.convention == "C":
            return 1 / (strength * total_weight)
        return strength / total_weight if self.convention == "ridge_alpha" else strength

    def to_strength(self, lambda_: float, total_weight: float) -> float:
        if self.convention == "C":
            return 1 / (lambda_ * total_weight)
        return lambda_ * total_weight if self.convention == "ridge_alpha" else lambda_

    def by_column(self, lambda_: float, units: Floats) -> "ColumnPenalty":
        """The penalty falls on θ times these [width] units."""
        return ColumnPenalty(lambda_ * self.l1_ratio * units, lambda_ * (1 - self.l1_ratio) * units**2)


@dataclass(frozen=True)
class ColumnPenalty:
    """This is the penalty as a solver sees it: Σ l1·|θ| + Σ l2·θ²/2, where l1 and l2 are [width]."""

    l1: Floats
    l2: Floats

    def value(self, theta: Floats) -> float:
        return float((np.abs(theta) @ self.l1).sum() + 0.5 * (theta**2 @ self.l2).sum())

    def subgradient(self, theta: Floats, loss_gradient: Floats) -> Floats:
        """The objective's smallest subgradient is 0 at the optimum alone."""
        smooth = loss_gradient + self.l2 * theta
        if not self.l1.any():
            return smooth
        return np.where(theta == 0, soft_threshold(smooth, self.l1), smooth + self.l1 * np.sign(theta))

    def predicted_decrease(self, theta: Floats, loss_gradient: Floats, step: Floats) -> float:
        """A step would lower the objective by this much if the objective's smooth part were linear."""
        l1_change = ((np.abs(theta + step) - np.abs(theta)) @ self.l1).sum()
        return -float(np.vdot(loss_gradient + self.l2 * theta, step) + l1_change)


def soft_threshold(values: Floats, amounts: Floats) -> Floats:
    return values - np.minimum(np.maximum(values, -amounts), amounts)
