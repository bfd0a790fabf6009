"""What a fit gives back.

A *column* is a dense term or a level: the dense terms come first, then each category's levels in order.
There is one *output* for a regression or two classes, and otherwise one for each class or label.
"""

from dataclasses import dataclass

from models.arrays import Floats


@dataclass(frozen=True)
class Path:
    """Cross-validation of each candidate strength, from the strongest penalty to the weakest."""

    strengths: Floats
    """[candidates] as `alpha` or `C`."""
    losses: Floats
    """[candidates, folds]: mean squared error, or log loss under the fit's weights, on the held-out rows."""
    nonzero: tuple[int, ...]
    """How many columns each candidate uses when fitted to all rows."""


@dataclass(frozen=True)
class Inference:
    """Arrays are [1 + columns, outputs] in the user's units, intercept first, with NaN where undefined."""

    std_errors: Floats
    p_values: Floats
    lower: Floats
    upper: Floats
    """With `lower`, the 95% interval."""
    statistics: dict[str, float | None]
    """`deviance`, `null_deviance`, `log_likelihood`, `aic`, `bic`, `df_residual`; for a regression also
    `residual_std_error`, `r2`, `adjusted_r2`, `f_statistic` and `f_p_value`."""


@dataclass(frozen=True)
class Diagnosis:
    """What the user should be told, by column."""

    constant: tuple[int, ...] = ()
    """Dense terms that never vary, and so weigh 0."""
    collinear: tuple[tuple[int, ...], ...] = ()
    """Groups of columns that are linearly dependent, or nearly. Under a penalty, dense terms only."""
    separating: tuple[int, ...] = ()
    """Columns whose unpenalised weights grow without end. The fit has then not converged."""


@dataclass(frozen=True)
class Fit:
    """A row scores `intercept + ((dense - mean) / scale) @ weights[:terms]`, plus its levels' weights."""

    mean: Floats
    scale: Floats
    """[terms] each: 0 and 1 for an indicator, or for every term when not standardising."""
    weights: Floats
    """[columns, outputs]"""
    intercept: Floats
    """[outputs]"""
    estimates: Floats
    """[1 + columns, outputs] in the user's units, intercept first."""

    fold_weights: Floats
    """[folds, columns, outputs]: the fit without each fold, written for the same `mean` and `scale`."""
    fold_intercepts: Floats
    """[folds, outputs]"""

    converged: bool
    iterations: int
    history: tuple[float, ...]
    """The objective after each iteration; empty for a closed form."""
    strength: float | None
    """The `alpha` or `C` that was used, or None with no penalty."""
    path: Path | None
    class_weights: Floats | None
    """[classes] as they were applied, or [labels, 2] with the negative side first."""
    inference: Inference | None
    diagnosis: Diagnosis
