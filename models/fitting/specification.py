"""What to fit."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from models.arrays import Flags, Integers

Family: TypeAlias = Literal["squared", "binary", "softmax", "multilabel"]
Strength: TypeAlias = float | tuple[float, ...] | Literal["auto"]


@dataclass(frozen=True)
class Specification:
    family: Family
    """Two classes are `binary`, never `softmax`."""
    classes: int = 2
    """How many classes a softmax has, or labels a multi-label fit."""
    link: str = "logit"

    penalty: Literal["none", "l2", "l1", "elasticnet"] = "none"
    strength: Strength = 1.0
    """scikit-learn's `alpha` for a regression (Ridge's under `l2`), else its `C`. Choices need folds."""
    l1_ratio: float = 0.5
    """Read under `elasticnet` alone."""

    standardize: bool = True
    fit_intercept: bool = True
    indicators: tuple[int, ...] = ()
    """The dense terms that stay 0/1."""
    levels: tuple[int, ...] = ()
    """How many levels each category has."""
    reference_levels: tuple[int, ...] = ()
    """The level of each category that an unpenalised fit holds at zero; the first, if none are given."""
    reference_class: int = 0
    class_weights: tuple[float, ...] | Literal["balanced"] | None = None
    """One for each class. In a multi-label fit, one for each label's positive rows."""

    folds: int = 0
    """How many folds the blocks name; 0 for no cross-validation."""
    chained: bool = False
    """Folds are spans of time, from the latest back, and each is predicted from the earlier ones alone.
    The blocks then name one more, the earliest, which is never held out."""
    solver: Literal["auto", "newton", "gradient_descent"] = "auto"
    learning_rate: float | None = None
    max_iter: int | None = None

    def learns_from(self, held: int | Integers, folds: Integers) -> Flags:
        """Whether the fit that holds out one fold uses the rows of these folds."""
        return folds > held if self.chained else folds != held

    @property
    def outputs(self) -> int:
        return self.classes if self.family in ("softmax", "multilabel") else 1

    @property
    def l1_share(self) -> float:
        return {"l1": 1.0, "elasticnet": self.l1_ratio}.get(self.penalty, 0.0)

    @property
    def penalised(self) -> bool:
        """False also for an `alpha` of 0 and an infinite `C`."""
        nothing = 0.0 if self.family == "squared" else float("inf")
        return self.penalty != "none" and self.strength not in (nothing, (nothing,))

    @property
    def sparse(self) -> bool:
        """Whether the penalty has an L1 part, which sets weights to 0."""
        return self.penalised and self.l1_share > 0

    @property
    def ridged(self) -> bool:
        """Whether the penalty is L2 alone."""
        return self.penalised and not self.l1_share
