"""This module defines all that fitting and serving may ask of a family."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from models.arrays import Floats

SMALLEST_SHARE = 1e-12
"""A class with no rows is given this share, because its best score would be minus infinity."""


class Derivatives(NamedTuple):
    """These are each row's loss and its derivatives by the row's scores."""

    loss: Floats
    """The shape is [fits, rows]. That of the other arrays is [fits, outputs, rows]."""
    gradient: Floats
    hessian: Floats
    """This is the diagonal of each row's Hessian."""
    coupling: Floats | None = None
    """Where outputs are coupled, the Hessian's entry for outputs j and k is -coupling[j] · coupling[k]."""


@dataclass(frozen=True)
class FitTotals:
    """These totals of an unpenalised fit give its summary statistics. A weight of k counts as k rows."""

    sums: Mapping[str, float]
    """Each of `Family.row_statistics` is summed over the rows."""
    null_deviance: float
    rows: float
    rank: int
    residual_df: float
    has_intercept: bool


class Family(ABC):
    """A family owns the loss of a row, the inverse link, the null model and the summary statistics.

    The defaults describe one numeric target with one score and a dispersion of 1.
    """

    constant_hessian: ClassVar[bool] = False
    """The loss is half the squared error, so the target may be centred and moments determine the fit."""
    coupled_outputs: ClassVar[bool] = False
    """Each class has a score, and adding one number to all of a row's scores changes nothing."""
    has_t_tests: ClassVar[bool] = False
    """Tests and intervals use Student's t in place of the normal."""
    largest_score: ClassVar[float] = math.inf
    """A larger score has no finite prediction."""
    reported_loss_factor: ClassVar[float] = 1.0
    """Penalty paths report the loss times this factor, and gradient descent descends that multiple."""

    @property
    def separable(self) -> bool:
        """Without a penalty, the loss may keep falling as some weights grow without end."""
        return self.classes > 0

    @property
    def labels(self) -> int:
        """A row has this many targets, each of which is fitted by itself."""
        return 1

    @property
    def classes(self) -> int:
        """Each target has this many classes. A numeric target has none."""
        return 0

    @property
    def outputs(self) -> int:
        """A row has this many scores, over all its labels."""
        return self.labels

    @property
    def curvature_bound(self) -> float:
        """Gradient descent takes this as the loss's largest second derivative, to choose a learning rate."""
        return 1.0

    @abstractmethod
    def predict(self, scores: Floats) -> Floats:
        """The inverse link turns [rows, outputs] scores into [rows] means or [rows, classes] chances."""

    @abstractmethod
    def derivatives(self, scores: Floats, target: Floats) -> Derivatives:
        """The loss is the negative log-likelihood, less that of a perfect fit: half the unit deviance.

        `scores` are one label's [fits, outputs, rows], so that one call serves every fold. `target` is
        [fits, rows] or [1, rows]. The caller may overwrite the gradient.
        """

    @abstractmethod
    def null_scores(self, mean: Floats) -> Floats:
        """The best constant [outputs] scores follow from the [1] mean or the [classes] shares of a target."""

    def information(self, scores: Floats, target: Floats) -> Derivatives:
        """Standard errors use the expected Hessian. Under a canonical link it equals the observed one."""
        return self.derivatives(scores, target)

    def row_statistics(self, scores: Floats, target: Floats) -> dict[str, Floats]:
        """`dispersion` and `statistics` are given the weighted sum of each of these [fits, rows] arrays."""
        return {"deviance": 2 * self.derivatives(scores, target).loss}

    def dispersion(self, totals: FitTotals) -> float:
        return 1.0

    def statistics(self, totals: FitTotals) -> dict[str, float]:
        """The default holds where a perfect fit has a likelihood of 1, as it has for classes."""
        return information_criteria(-totals.sums["deviance"] / 2, totals.rank, totals.rows)

    def class_weight_table(self, stated: Floats) -> Floats:
        """Class weights as a user states them become a [labels, classes] table."""
        return stated[np.newaxis]

    def stated_class_weights(self, table: Floats) -> Floats:
        """This is the inverse of `class_weight_table`."""
        return table.ravel()


def information_criteria(log_likelihood: float, parameters: int, rows: float) -> dict[str, float]:
    return {
        "log_likelihood": log_likelihood,
        "aic": 2 * parameters - 2 * log_likelihood,
        "bic": math.log(rows) * parameters - 2 * log_likelihood,
    }
