"""The penalty λ(ρ‖w‖₁ + (1 - ρ)‖w‖²/2), and scikit-learn's ways of writing λ."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Flags, Floats
from models.fitting.objective.problem import Split
from models.fitting.specification import Specification


@dataclass(frozen=True)
class Penalty:
    """Σ l1·|θ| + Σ l2·θ²/2, with a factor for each column."""

    l1: Floats
    l2: Floats

    @classmethod
    def of(cls, spec: Specification, rate: float, split: Split) -> "Penalty":
        return cls(rate * spec.l1_share * split.units, rate * (1 - spec.l1_share) * split.units**2)

    def value(self, theta: Floats) -> float:
        return float((np.abs(theta) @ self.l1).sum() + 0.5 * (theta**2 @ self.l2).sum())

    def slope(self, theta: Floats, gradient: Floats) -> Floats:
        """The objective's smallest subgradient, given the loss's gradient. It is 0 at the optimum alone."""
        smooth = gradient + self.l2 * theta
        return np.where(theta == 0, shrink(smooth, self.l1), smooth + self.l1 * np.sign(theta))

    def moves(self, theta: Floats, gradient: Floats) -> Flags:
        """Which cells of θ the objective still pushes."""
        return np.abs(self.slope(theta, gradient)) > 1e-8 * self.l1

    def gain(self, theta: Floats, gradient: Floats, step: Floats) -> float:
        """How far a step would lower the objective if its smooth part were linear."""
        kinked = self.l1 * (np.abs(theta + step) - np.abs(theta))
        return -float(((gradient + self.l2 * theta) * step + kinked).sum())


def shrink(values: Floats, amounts: Floats) -> Floats:
    """Soft thresholding."""
    return values - np.minimum(np.maximum(values, -amounts), amounts)


def rate_of(spec: Specification, strength: float, weight: float) -> float:
    """λ for an `alpha` or `C`. `weight` is that of all rows, so that folds are shrunk as the final fit is."""
    if not spec.penalised:
        return 0.0
    if spec.family != "squared":
        return 1 / (strength * weight)
    return strength / weight if spec.penalty == "l2" else strength
