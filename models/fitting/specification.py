"""A specification says what to fit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from models.arrays import Flags, Integers
from models.families.base import Family
from models.fitting.penalties import Penalty


@dataclass(frozen=True)
class Specification:
    family: Family
    penalty: Penalty = field(default_factory=Penalty)

    standardize: bool = True
    fit_intercept: bool = True
    indicators: tuple[int, ...] = ()
    """These terms stay 0/1 when the others are standardised."""
    offset: int | None = None
    """This term is the log of an exposure, and its coefficient is held at 1."""
    signs: Mapping[int, int] = field(default_factory=dict)
    """The coefficient of each of these terms is 0 or has this sign, 1 or -1."""
    basis_terms: int = 0
    basis_entries: int = 0
    """A row has about this many entries among the basis terms."""
    reference_basis_terms: tuple[int, ...] = ()
    """An unpenalised fit holds these basis terms at zero, as it does a reference level."""
    levels: tuple[int, ...] = ()
    """Each category has this many levels."""
    reference_levels: tuple[int, ...] = ()
    """An unpenalised fit holds this level of each category at zero, or the first if none are given."""
    reference_class: int = 0
    class_weights: tuple[float, ...] | Literal["balanced"] | None = None

    folds: int = 0
    """The blocks name this many folds. With 0 there is no cross-validation."""
    chained: bool = False
    """Folds are spans of time, from the latest back, and each is predicted from the earlier ones alone.
    The blocks then name one more, the earliest, which is never held out."""
    solver: Literal["auto", "newton", "gradient_descent"] = "auto"
    learning_rate: float | None = None
    max_iter: int | None = None

    def learns_from(self, held_out: int | Integers, folds: int | Integers) -> Flags:
        """The result says whether the fit that holds out one fold uses the rows of these folds."""
        return np.asarray(folds > held_out if self.chained else folds != held_out)

    @property
    def sparse_columns(self) -> int:
        return self.basis_terms + sum(self.levels)

    @property
    def sparse_entries(self) -> int:
        return self.basis_entries + len(self.levels)

    @cached_property
    def category_starts(self) -> Integers:
        """Each category starts at this place among all the levels."""
        return np.cumsum((0, *self.levels))[:-1]

    @property
    def reference_places(self) -> Integers:
        """Each category's reference level has this place among all the levels."""
        return np.asarray(self.category_starts + np.array(self.reference_levels or 0))

    @property
    def penalised(self) -> bool:
        return not self.penalty.is_zero

    @property
    def has_l1(self) -> bool:
        return self.penalised and self.penalty.l1_ratio > 0

    @property
    def is_ridge(self) -> bool:
        return self.penalised and not self.has_l1

    @property
    def may_separate(self) -> bool:
        return self.family.separable and not self.penalised

    @property
    def chooses_strength(self) -> bool:
        strength = self.penalty.strength
        return strength == "auto" or (isinstance(strength, tuple) and len(strength) > 1)
