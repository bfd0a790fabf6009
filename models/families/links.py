"""A link of the binomial family turns a score into a probability. A new one is a class and a row of LINKS."""

from abc import ABC, abstractmethod
from typing import ClassVar, TypeAlias

import numpy as np
from scipy.special import erfcx, expit, exprel, log_ndtr, logit, ndtr, ndtri

from models.arrays import Flags, Floats

LogLoss: TypeAlias = tuple[Floats, Floats, Floats]
"""These are a log loss and its first and second derivatives by the score, each shaped like the scores."""

_SIGNS = np.array([[-1.0, 1.0]])
_LARGEST_EXPONENT = 300.0  # Every probability is 0 or 1 long before this, and its square is still finite.


class Link(ABC):
    """A link gives each class's probability and log loss by itself, so that both tails keep their digits."""

    curvature_bound: ClassVar[float] = 1.0
    """Gradient descent takes this as the log loss's largest second derivative."""

    @abstractmethod
    def probability(self, scores: Floats) -> Floats:
        """The inverse link gives the probability of the positive class."""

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

    def probability(self, scores: Floats) -> Floats:
        return np.asarray(expit(scores))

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

    def probability(self, scores: Floats) -> Floats:
        return np.asarray(ndtr(scores))

    def score(self, probabilities: Floats) -> Floats:
        return np.asarray(ndtri(probabilities))

    def positive_loss(self, scores: Floats) -> LogLoss:
        hazard = np.sqrt(2 / np.pi) / erfcx(scores * -np.sqrt(0.5))
        return -log_ndtr(scores), -hazard, np.clip(hazard * (hazard + scores), 0.0, 1.0)


class Cloglog(Link):
    """The probability is 1 - exp(-exp(t))."""

    def probability(self, scores: Floats) -> Floats:
        return -np.expm1(-_exp(scores))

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

    _cloglog = Cloglog()

    def probability(self, scores: Floats) -> Floats:
        return self._cloglog.complement(-scores)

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


def _reflected(at_negated_scores: LogLoss) -> LogLoss:
    """The derivatives of f at -t give those of f(-t) at t."""
    loss, first, second = at_negated_scores
    return loss, -first, second


def _exp(exponents: Floats) -> Floats:
    return np.exp(np.minimum(exponents, _LARGEST_EXPONENT))
