"""A link of the binomial family turns a score into a probability. A new one is a class and a row of LINKS."""

import math
from abc import ABC, abstractmethod
from functools import reduce
from typing import Annotated, ClassVar, TypeAlias

import numpy as np
from scipy.special import erfcx, expit, exprel, log_ndtr, logit, ndtr, ndtri

from models import sql
from models.arrays import Flags, Floats
from models.validation import KeyOf

LogLoss: TypeAlias = tuple[Floats, Floats, Floats]
"""These are a log loss and its first and second derivatives by the score, each shaped like the scores."""

_SIGNS = np.array([[-1.0, 1.0]])
_LARGEST_EXPONENT = 300.0  # Every probability is 0 or 1 long before this, and its square is still finite.
_LARGEST_DOUBLE_EXPONENT = 6.5  # exp(6.5) is just below `sql.LARGEST_EXPONENT`.
_NORMAL_TAIL_DEGREE = 20  # A polynomial of this degree keeps the probit's SQL well within 1e-9.


class Link(ABC):
    """A link gives each class's probability and log loss by itself, so that both tails keep their digits."""

    curvature_bound: ClassVar[float] = 1.0
    """Gradient descent takes this as the log loss's largest second derivative."""
    gives_odds_ratios: ClassVar[bool] = False
    """The score is the log odds, so the exponential of a coefficient is an odds ratio."""
    sql_range: ClassVar[tuple[float, float]] = (-sql.LARGEST_EXPONENT, sql.LARGEST_EXPONENT)
    """Beyond these scores the SQL export gives 0 or 1, so that `probability_sql` cannot overflow."""

    @abstractmethod
    def probability(self, scores: Floats) -> Floats:
        """The inverse link gives the probability of the positive class."""

    @abstractmethod
    def probability_sql(self, score: str) -> str:
        """This is `probability` as an expression that SQLite and PostgreSQL both run."""

    @abstractmethod
    def complement(self, scores: Floats) -> Floats:
        """This is the probability of the negative class."""

    @abstractmethod
    def score(self, probabilities: Floats) -> Floats:
        """This is the link function itself, the inverse of `probability`."""

    @abstractmethod
    def positive_loss(self, scores: Floats) -> LogLoss:
        """The loss of a positive row is -log `probability`."""

    @abstractmethod
    def negative_loss(self, scores: Floats) -> LogLoss:
        """The loss of a negative row is -log `complement`."""

    def both_probabilities(self, scores: Floats) -> Floats:
        """The [rows, 1] scores become [rows, 2] probabilities, with the negative class first."""
        return np.concatenate((self.complement(scores), self.probability(scores)), axis=1)

    def log_loss(self, scores: Floats, positive: Flags) -> LogLoss:
        """Each row has the loss of its own class."""
        loss, first, second = np.where(positive, self.positive_loss(scores), self.negative_loss(scores))
        return loss, first, second


class SymmetricLink(Link):
    """A symmetric link has 1 - p(t) = p(-t), so one formula and one evaluation serve both classes."""

    def complement(self, scores: Floats) -> Floats:
        return self.probability(-scores)

    def negative_loss(self, scores: Floats) -> LogLoss:
        return _reflected(self.positive_loss(-scores))

    def both_probabilities(self, scores: Floats) -> Floats:
        return self.probability(scores.dot(_SIGNS))

    def log_loss(self, scores: Floats, positive: Flags) -> LogLoss:
        signs = positive * 2.0 - 1.0
        loss, first, second = self.positive_loss(scores * signs)
        first *= signs
        return loss, first, second


class Logit(SymmetricLink):
    """The probability is the sigmoid, 1 / (1 + exp(-t))."""

    curvature_bound = 0.25
    gives_odds_ratios = True

    def probability(self, scores: Floats) -> Floats:
        return np.asarray(expit(scores))

    def probability_sql(self, score: str) -> str:
        return f"1 / (1 + exp(-{score}))"

    def score(self, probabilities: Floats) -> Floats:
        return np.asarray(logit(probabilities))

    def positive_loss(self, scores: Floats) -> LogLoss:
        log_odds_against = -np.minimum(scores, _LARGEST_EXPONENT)
        capped = np.minimum(log_odds_against, _LARGEST_EXPONENT)
        odds_against = np.exp(capped)
        minus_probability = -1.0 / (1.0 + odds_against)
        first = odds_against * minus_probability
        return np.log1p(odds_against) + (log_odds_against - capped), first, first * minus_probability


class Probit(SymmetricLink):
    """The probability is the normal distribution function."""

    sql_range = (-8, 8)

    def probability(self, scores: Floats) -> Floats:
        return np.asarray(ndtr(scores))

    def probability_sql(self, score: str) -> str:
        """Neither database has erf. A tail is exp(-t²/2) times a smooth curve, which a polynomial matches."""
        # The variable u = 1 - 8 / (4 + |t|) maps every score into the interval from -1 to 1.
        curve = np.polynomial.Chebyshev.interpolate(
            lambda u: erfcx(4 * (1 + u) / (1 - u) / math.sqrt(2)) / 2, _NORMAL_TAIL_DEGREE
        )
        u = f"(1 - 8 / (4 + abs({score})))"
        coefficients = map(sql.literal, np.polynomial.chebyshev.cheb2poly(curve.coef)[::-1].tolist())
        polynomial = reduce(lambda inner, coefficient: f"({inner} * {u} + {coefficient})", coefficients)
        return f"0.5 + sign({score}) * (0.5 - exp(-{score} * {score} / 2) * {polynomial})"

    def score(self, probabilities: Floats) -> Floats:
        return np.asarray(ndtri(probabilities))

    def positive_loss(self, scores: Floats) -> LogLoss:
        hazard = np.sqrt(2 / np.pi) / erfcx(scores * -np.sqrt(0.5))
        return -log_ndtr(scores), -hazard, np.clip(hazard * (hazard + scores), 0.0, 1.0)


class Cloglog(Link):
    """The probability is 1 - exp(-exp(t))."""

    sql_range = (-sql.LARGEST_EXPONENT, _LARGEST_DOUBLE_EXPONENT)

    def probability(self, scores: Floats) -> Floats:
        return -np.expm1(-_exp(scores))

    def probability_sql(self, score: str) -> str:
        return f"1 - exp(-exp({score}))"

    def complement(self, scores: Floats) -> Floats:
        return np.exp(-_exp(scores))

    def score(self, probabilities: Floats) -> Floats:
        return np.log(-np.log1p(-probabilities))

    def positive_loss(self, scores: Floats) -> LogLoss:
        intensity = _exp(scores)
        ratio = exprel(-intensity)  # This is p / intensity, which stays near 1 where both vanish.
        complement = np.exp(-intensity)
        loss = np.where(scores < 0, -scores - np.log(ratio), -np.log1p(-np.minimum(complement, 0.5)))
        hazard = complement / ratio
        return loss, -hazard, hazard * np.maximum(hazard + intensity - 1.0, 0.0)

    def negative_loss(self, scores: Floats) -> LogLoss:
        intensity = _exp(scores)
        return intensity, intensity, intensity


class Gompertz(Link):
    """The probability is exp(-exp(-t)), which is cloglog's with the classes and the sign exchanged."""

    sql_range = (-_LARGEST_DOUBLE_EXPONENT, sql.LARGEST_EXPONENT)
    _cloglog = Cloglog()

    def probability(self, scores: Floats) -> Floats:
        return self._cloglog.complement(-scores)

    def probability_sql(self, score: str) -> str:
        return f"exp(-exp(-{score}))"

    def complement(self, scores: Floats) -> Floats:
        return self._cloglog.probability(-scores)

    def score(self, probabilities: Floats) -> Floats:
        return -np.log(-np.log(probabilities))

    def positive_loss(self, scores: Floats) -> LogLoss:
        return _reflected(self._cloglog.negative_loss(-scores))

    def negative_loss(self, scores: Floats) -> LogLoss:
        return _reflected(self._cloglog.positive_loss(-scores))


LINKS: dict[str, Link] = {
    "logit": Logit(),
    "probit": Probit(),
    "gompertz": Gompertz(),
    "cloglog": Cloglog(),
}
DEFAULT_LINK = "logit"
LinkName: TypeAlias = Annotated[str, KeyOf(LINKS)]


def _reflected(at_negated_scores: LogLoss) -> LogLoss:
    """The derivatives of f at -t give those of f(-t) at t."""
    loss, first, second = at_negated_scores
    return loss, -first, second


def _exp(exponents: Floats) -> Floats:
    return np.exp(np.minimum(exponents, _LARGEST_EXPONENT))
