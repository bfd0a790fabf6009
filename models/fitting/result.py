"""A fit gives back these records. Their *columns* are the terms, and then each category's levels in order."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from models.arrays import Floats

SolverName: TypeAlias = Literal[
    "least_squares", "wide_least_squares", "row_space", "newton", "lbfgs", "gradient_descent", "additive"
]
ColumnGroups: TypeAlias = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class PenaltyPath:
    """The path is the cross-validation of each candidate strength, from the strongest to the weakest."""

    strengths: Floats
    losses: Floats
    """The [candidates, folds] held-out losses are mean squared errors, or weighted mean log losses."""
    nonzero: tuple[int, ...]
    """Each candidate uses this many columns when it is fitted to all rows."""


@dataclass(frozen=True)
class Inference:
    """The arrays are [1 + columns, outputs] in the user's units, intercept first, and NaN if undefined."""

    std_errors: Floats
    p_values: Floats
    lower: Floats
    upper: Floats
    """The 95% confidence interval runs from `lower` to `upper`."""
    statistics: dict[str, float | None]
    """These are `deviance`, `null_deviance` and `df_residual`, with the family's own statistics."""


@dataclass(frozen=True)
class Diagnosis:
    """The user should be warned of these columns."""

    constant: tuple[int, ...] = ()
    """These terms never vary, and so weigh 0."""
    collinear: ColumnGroups = ()
    """Each group is linearly dependent, or nearly. Under a penalty, only terms are examined."""
    separating: tuple[int, ...] = ()
    """The unpenalised weights of these columns grow without end, so the fit has not converged."""
    is_imprecise: bool = False
    """Terms lie too far from 0 for a fit without an intercept, so it has not converged."""


@dataclass(frozen=True)
class Fit:
    """A row scores `intercept + ((dense - mean) / scale) @ weights[:terms]`, plus its levels' weights."""

    mean: Floats
    scale: Floats
    """The [terms] mean and scale are 0 and 1 for an indicator, and for all terms when not standardising."""
    weights: Floats
    intercept: Floats
    """The weights are [columns, outputs], and the intercept is [outputs]."""
    estimates: Floats
    """The [1 + columns, outputs] estimates are in the user's units, with the intercept first."""
    fold_weights: Floats
    fold_intercepts: Floats
    """The fits without each fold have one more axis in front, and use the same `mean` and `scale`."""

    solver: SolverName
    converged: bool
    iterations: int
    history: tuple[float, ...]
    """The history is the objective after each iteration. A closed form has none."""
    strength: float | None
    """This is the `alpha` or `C` that was used, or None with no penalty."""
    path: PenaltyPath | None
    class_weights: Floats | None
    """These are the class weights that were applied, in the form in which a user states them."""
    inference: Inference | None
    diagnosis: Diagnosis
